// Needs a thread's part of a kernel's axes; walks transposes and three-dimensional stencils in
// blocks.
#include "cpu/nest.h"

#include "cpu/team.h"

enum {
    NEAR_ELEMENTS = 16,
    TRANSPOSE_BLOCK = 256,
    // An output this large has left the cache before anything reads it. Its stores need no lines
    // fetched, so blocks can follow the input's rows for longer.
    BYPASSED_BYTES = 32 << 20,
    BYPASS_BLOCK_ROWS = 1024,
    BYPASS_BLOCK_COLUMNS = 32,
};

// Whether some access runs along the last axis but one, and crosses rows along the last.
static bool transposes(const Kernel *kernel)
{
    int count = list_count(kernel->axes);
    if (count < 2 || stmt_has_loops(kernel_point(kernel)))
        return false;
    const Axis *outer = list_at(kernel->axes, count - 2), *inner = list_last(kernel->axes);
    FOR_EACH (Expr, load, stmt_find_exprs(kernel->body, EXPR_LOAD)) {
        int64_t slope;
        if (load_constant_slope(load, outer->counter, &slope) && slope == 1 &&
            !(load_constant_slope(load, inner->counter, &slope) && ABS(slope) < NEAR_ELEMENTS))
            return true;
    }
    return false;
}

// How many rows of a plane to take at once, for a stencil's planes to stay in the cache.
static Expr *rows_in_cache(const Lowering *lowering, Range row)
{
    enum {
        PLANES_PER_ARRAY = 3,
        FEWEST_ROWS = 8
    };
    Uses uses = stmt_uses(lowering->kernel->body);
    int64_t bytes = 1;
    FOR_EACH (const Array, array, uses.arrays_read)
        bytes += PLANES_PER_ARRAY * array->element->size;
    FOR_EACH (const Array, array, uses.arrays_written)
        bytes += array->element->size;
    Expr *rows = expr_binary(OP_DIVIDE, expr_index(lowering->machine->cache_bytes / bytes),
                             expr_maximum(range_extent(row), expr_index(1)));
    return expr_maximum(rows, expr_index(FEWEST_ROWS));
}

// Adds a loop over blocks of an axis, and gives its body.
static Stmt *add_block_loop(Stmt *block, const Axis *axis, Range *range, Expr *size)
{
    Variable *start = variable_new(arena_printf("%s_block", axis->counter->name), type_index);
    Stmt *body = stmt_block(NULL);
    stmt_append(block, stmt_for_step(start, range->lower, range->upper, size, body));
    *range = range_let(body, start->name, range_piece(expr_variable(start), size, range->upper));
    return body;
}

// The element of a kernel that only ever stores, along its last axis, to one array; or NULL.
static Expr *only_store(const Kernel *kernel)
{
    Uses uses = stmt_uses(kernel_point(kernel));
    const Axis *last = list_last(kernel->axes);
    Expr *store =
        stmt_is_empty(kernel->body) ? NULL : stmt_target(list_last(stmt_children(kernel->body)));
    int64_t slope;
    if (!store || store->kind != EXPR_LOAD || list_count(uses.arrays_written) != 1 ||
        arrays_may_meet(uses.arrays_read, uses.arrays_written))
        return NULL;
    bool is_plain = store->array->storage == STORAGE_USER && !store->array->table_depth &&
                    list_count(expr_find(store, EXPR_LOAD)) == 1 &&
                    expr_without_traps(store) == store &&
                    !expr_mentions_any(store, declared_variables(kernel_point(kernel)));
    return is_plain && load_constant_slope(store, last->counter, &slope) && slope == 1 ? store
                                                                                       : NULL;
}

static Expr *launched_bytes(const Kernel *kernel, const Type *element)
{
    Expr *bytes = expr_real(type_double, (double)element->size);
    FOR_EACH (const Axis, axis, kernel->axes)
        bytes =
            expr_multiply(bytes, expr_cast(type_double, range_extent(axis_launched(kernel, axis))));
    return bytes;
}

// The store at the start of the ranges, some rows down.
static Expr *steps_past_line(const Kernel *kernel, const Range *ranges, Expr *store, int rows)
{
    int count = list_count(kernel->axes);
    for (int index = 0; index < count; index++)
        store = expr_replace(store, ((const Axis *)list_at(kernel->axes, index))->counter,
                             expr_offset(ranges[index].lower, index == count - 2 ? rows : 0));
    Expr *operands[] = {store, expr_index(CACHE_LINE_BYTES / store->type->size)};
    return expr_intrinsic("steps_past_boundary", type_index, 2, operands);
}

// Only whole lines can bypass the cache, so all rows must start alike, and blocks on a line.
static Stmt *add_bypass_blocks(Lowering *lowering, Stmt *block, Range *ranges, Expr *store)
{
    const Kernel *kernel = lowering->kernel;
    int last = list_count(kernel->axes) - 1;
    lowering_note(lowering, TACTIC_BYPASS);
    Expr *excess = stmt_let(block, "excess", steps_past_line(kernel, ranges, store, 0));
    Expr *is_large =
        expr_less(expr_real(type_double, BYPASSED_BYTES), launched_bytes(kernel, store->type));
    Expr *start_alike = expr_binary(OP_EQUAL, excess, steps_past_line(kernel, ranges, store, 1));
    Expr *bypasses = stmt_let(block, "bypasses", expr_and(is_large, start_alike));
    lowering->bypassed = store->array;
    lowering->bypasses = bypasses;
    Expr *usual = expr_index(TRANSPOSE_BLOCK);
    block = add_block_loop(block, list_at(kernel->axes, last - 1), &ranges[last - 1],
                           expr_select(bypasses, expr_index(BYPASS_BLOCK_ROWS), usual));
    Expr *first = ranges[last].lower;
    ranges[last].lower = expr_subtract(first, expr_select(bypasses, excess, expr_index(0)));
    block = add_block_loop(block, list_last(kernel->axes), &ranges[last],
                           expr_select(bypasses, expr_index(BYPASS_BLOCK_COLUMNS), usual));
    ranges[last].lower = stmt_let(block, "block_first", expr_maximum(ranges[last].lower, first));
    return block;
}

static Stmt *add_transpose_blocks(Lowering *lowering, Stmt *block, Range *ranges)
{
    const Kernel *kernel = lowering->kernel;
    Expr *store = lowering->machine->level >= 3 && lowering_allows(lowering, TACTIC_BYPASS) &&
                          lowering_allows(lowering, TACTIC_TRANSPOSE)
                      ? only_store(kernel)
                      : NULL;
    if (store && store->type->size >= 4)
        return add_bypass_blocks(lowering, block, ranges, store);
    for (int index = list_count(kernel->axes) - 2; index < list_count(kernel->axes); index++)
        block = add_block_loop(block, list_at(kernel->axes, index), &ranges[index],
                               expr_index(TRANSPOSE_BLOCK));
    return block;
}

Stmt *add_cache_blocks(Lowering *lowering, Stmt *block, Range *ranges)
{
    const Kernel *kernel = lowering->kernel;
    int last = list_count(kernel->axes) - 1;
    int64_t extent;
    if (!lowering_allows(lowering, TACTIC_CACHE_BLOCKS))
        return block;
    if (transposes(kernel)) {
        lowering_note(lowering, TACTIC_CACHE_BLOCKS);
        return add_transpose_blocks(lowering, block, ranges);
    }
    if (kernel->shape != SHAPE_STENCIL || last < 2 || range_is_constant(ranges[last], &extent) ||
        range_is_constant(ranges[last - 1], &extent))
        return block;
    lowering_note(lowering, TACTIC_CACHE_BLOCKS);
    Expr *rows = stmt_let(block, "block_rows", rows_in_cache(lowering, ranges[last]));
    return add_block_loop(block, list_at(kernel->axes, last - 1), &ranges[last - 1], rows);
}
