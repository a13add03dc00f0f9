// The recipe for a contraction: whether it suits, its sizes, and its loops. See product.h.
#include "cpu/product.h"

#include "cpu/cost.h"
#include "cpu/loops.h"
#include "cpu/team.h"

enum {
    // A side or depth that is a constant below this does not repay packing.
    SHORTEST_SIDE = 5,
    MOST_OPERANDS = 3,
    // Of the packed row operands of one strip.
    STRIP_BYTES = 16 << 10,
    // Row operands that lie across the depth are packed for so many strips at once.
    STRIPS_ACROSS = 8,
    MOST_SCRATCH_ROWS = 480,
    MOST_TASKS_PER_THREAD = 8,
};

static bool is_short(Range range)
{
    int64_t extent;
    return range_is_constant(range, &extent) && extent < SHORTEST_SIDE;
}

// Whether `after` needs something that `before` declares.
static bool after_needs_before(const Kernel *kernel)
{
    Uses uses = stmt_uses(kernel->after);
    FOR_EACH (const Stmt, child, stmt_children(kernel->before))
        if (stmt_declared(child) && (list_has(uses.variables_read, stmt_declared(child)) ||
                                     list_has(uses.variables_written, stmt_declared(child)) ||
                                     list_has(uses.arrays_read, stmt_declared(child)) ||
                                     list_has(uses.arrays_written, stmt_declared(child))))
            return true;
    return false;
}

static bool suits(const Kernel *kernel)
{
    const Contraction *contraction = kernel->contraction;
    const Accumulator *accumulator = list_at(kernel->accumulators, 0);
    List *locals = declared_variables(kernel->before),
         *operands = list_copy(contraction->row_operands);
    list_add_all(operands, contraction->column_operands);
    FOR_EACH (const Operand, operand, operands)
        if (expr_mentions_any(operand->value, locals) || operand->value->type == type_bool)
            return false;
    FOR_EACH (const Axis, axis, kernel_all_axes(kernel)) {
        Expr *bounds = expr_add(axis->lower, axis->upper);
        if (expr_mentions_any(bounds, locals) || list_count(expr_find(bounds, EXPR_LOAD)) > 0)
            return false;
    }
    bool can_repeat_before = list_count(stmt_uses(kernel->before).arrays_written) == 0;
    return accumulator->op != OP_NONE && accumulator->total->type != type_bool &&
           list_count(kernel->scattered) == 0 &&
           expr_without_traps(contraction->term) == contraction->term &&
           !expr_mentions_any(contraction->term, locals) &&
           list_count(contraction->row_operands) <= MOST_OPERANDS &&
           list_count(contraction->column_operands) <= MOST_OPERANDS &&
           !is_short(axis_launched(kernel, contraction->row)) &&
           !is_short(axis_launched(kernel, contraction->column)) &&
           (can_repeat_before || !after_needs_before(kernel));
}

// What an axis's bounds add to those of the launch.
static Expr *own_bounds(const Axis *axis)
{
    Expr *counter = expr_variable(axis->counter), *condition = expr_bool(true);
    if (!expr_equal(axis->lower, axis->hull_lower))
        condition = expr_binary(OP_GREATER_EQUAL, counter, axis->lower);
    if (!expr_equal(axis->upper, axis->hull_upper))
        condition = expr_and(condition, expr_less(counter, axis->upper));
    return condition;
}

// Several sum axes become one depth. `counters` takes each one's value from it.
static bool set_depth(Product *product, GHashTable *counters)
{
    const Kernel *kernel = product->kernel;
    if (list_count(kernel->sum_axes) == 1) {
        const Axis *axis = list_at(kernel->sum_axes, 0);
        product->depth = axis->counter;
        product->sum = axis_launched(kernel, axis);
        product->is_term = own_bounds(axis);
        return true;
    }
    product->depth = variable_new("depth", type_index);
    product->is_term = expr_bool(true);
    Expr *count = expr_index(1);
    for (int index = list_count(kernel->sum_axes) - 1; index >= 0; index--) {
        const Axis *axis = list_at(kernel->sum_axes, index);
        if (!expr_is_integer(own_bounds(axis), 1))
            return false;
        Range range = axis_launched(kernel, axis);
        Expr *extent = expr_maximum(range_extent(range), expr_index(0));
        Expr *place = expr_binary(OP_DIVIDE, expr_variable(product->depth), count);
        if (index > 0)
            place = expr_binary(OP_REMAINDER, place, extent);
        g_hash_table_insert(counters, axis->counter, expr_add(range.lower, place));
        count = expr_multiply(count, extent);
    }
    product->sum = (Range){expr_index(0), count};
    return true;
}

static List *packed_operands(const Product *product, const List *operands, Variable *side,
                             GHashTable *counters)
{
    List *all = list_new();
    FOR_EACH (const Operand, operand, operands) {
        Packed *packed = ARENA_NEW(Packed);
        *packed = (Packed){operand, expr_substitute(operand->value, counters), false, NULL};
        int votes = 0;
        FOR_EACH (Expr, load, expr_find(packed->value, EXPR_LOAD)) {
            int64_t slope;
            if (expr_mentions(load, side) && expr_mentions(load, product->depth))
                votes += (load_constant_slope(load, product->depth, &slope) && ABS(slope) == 1) -
                         (load_constant_slope(load, side, &slope) && ABS(slope) == 1);
        }
        packed->is_along_depth = votes > 0;
        list_add(all, packed);
    }
    return all;
}

static bool note_size(Expr *expr, void *size)
{
    *(int64_t *)size = MAX(*(int64_t *)size, expr->type->size);
    return true;
}

static int operand_bytes(const List *operands)
{
    int bytes = 0;
    FOR_EACH (const Packed, packed, operands)
        bytes += (int)packed->value->type->size;
    return MAX(bytes, 4);
}

// The tile takes all the registers that the operands and the term leave.
static void choose_sizes(Product *product)
{
    const Machine *machine = product->lowering->machine;
    Expr *term = product->kernel->contraction->term;
    int64_t widest = MAX(product->accumulator->total->type->size, 4);
    expr_visit(term, note_size, &widest);
    product->lanes = machine->vector_bytes / (int)widest;
    int columns = list_count(product->column_operands), rows = list_count(product->row_operands);
    bool fuses = machine->level >= 3 && type_is_float(term->type) &&
                 product->accumulator->op == OP_ADD && !product->lowering->is_exact;
    product->tile_vectors = machine->vector_registers > 16 && columns == 1 ? 3 : 2;
    int spare = machine->vector_registers - columns * product->tile_vectors - rows - !fuses;
    product->tile_rows =
        CLAMP(spare / product->tile_vectors, 2, product->lowering->is_compact ? 4 : 8);
    product->tile_columns = product->tile_vectors * product->lanes;

    int row_bytes = operand_bytes(product->row_operands);
    product->most_depth = CLAMP(STRIP_BYTES / (8 * row_bytes), 128, 384) / 16 * 16;
    int panel_bytes =
        product->most_depth * product->tile_columns * operand_bytes(product->column_operands);
    product->most_columns = MAX(machine->cache_bytes / panel_bytes, 1) * product->tile_columns;
    product->group_rows = product->tile_rows;
    FOR_EACH (const Packed, packed, product->row_operands)
        if (!packed->is_along_depth)
            product->group_rows = STRIPS_ACROSS * product->tile_rows;
}

static bool reads_array(Stmt *stmt, const Array *array)
{
    return arrays_may_meet(stmt_uses(stmt).arrays_read, list_of(array));
}

// An element that `after` surely stores to can hold the total until then, if nothing reads it.
static Expr *output_for_totals(const Product *product)
{
    const Kernel *kernel = product->kernel;
    List *locals = declared_variables(kernel_point(kernel));
    FOR_EACH (const Stmt, child, stmt_children(kernel->after)) {
        Expr *target = child->kind == STMT_ASSIGN ? child->assign.target : NULL;
        int64_t slope;
        if (target && target->kind == EXPR_LOAD &&
            target->type == product->accumulator->total->type &&
            target->array->storage != STORAGE_PRIVATE && !expr_mentions_any(target, locals) &&
            list_count(expr_find(target, EXPR_LOAD)) == 1 &&
            load_constant_slope(target, product->column, &slope) && slope == 1 &&
            !reads_array(kernel->after, target->array) &&
            !(after_needs_before(kernel) && reads_array(kernel->before, target->array)))
            return target;
    }
    return NULL;
}

// Runs `body` at each output of a strip.
static Stmt *for_each_output(const Product *product, Expr *first_row, Stmt *body)
{
    Range rows = range_piece(first_row, expr_index(product->tile_rows), product->rows.upper);
    Stmt *line = independent_loop(product->column, product->columns,
                                  stmt_if(product->is_output, body, NULL));
    bool was_compact = product->lowering->is_compact;
    product->lowering->is_compact = true;
    Stmt *loops = loops_optimise(product->lowering, range_loop(product->row, rows, 1, line)).code;
    product->lowering->is_compact = was_compact;
    return loops;
}

// The value of a variable that a block does nothing but declare, or the expression itself.
static Expr *see_through(const Stmt *block, Expr *expr)
{
    List *children = stmt_children(block);
    const Stmt *only = list_count(children) == 1 ? list_at(children, 0) : NULL;
    bool declares_it = only && only->kind == STMT_DECLARE && expr->kind == EXPR_VARIABLE &&
                       only->declare.variable == expr->variable;
    return declares_it ? only->declare.value : stmt_is_empty(block) ? expr : NULL;
}

static Stmt *start_totals(const Product *product, Expr *first_row)
{
    const Kernel *kernel = product->kernel;
    if (expr_equal(see_through(kernel->before, product->accumulator->initial), product->total))
        return NULL;
    Stmt *body = stmt_block(NULL);
    stmt_splice(body, kernel->before);
    stmt_append(body, stmt_assign(product->total, product->accumulator->initial));
    return for_each_output(product, first_row, body);
}

static Stmt *finish_totals(const Product *product, Expr *first_row)
{
    const Kernel *kernel = product->kernel;
    Variable *total = product->accumulator->total;
    List *after = stmt_children(kernel->after);
    const Stmt *only = list_count(after) == 1 ? list_at(after, 0) : NULL;
    if (only && only->kind == STMT_ASSIGN && expr_equal(only->assign.target, product->total) &&
        expr_equal(only->assign.value, expr_variable(total)))
        return NULL;
    Stmt *body = stmt_block(NULL);
    if (after_needs_before(kernel))
        stmt_splice(body, kernel->before);
    stmt_append(body, stmt_declare(total, product->total));
    stmt_splice(body, kernel->after);
    return for_each_output(product, first_row, body);
}

static void append_if(Stmt *block, Expr *condition, Stmt *stmt)
{
    if (stmt)
        stmt_append(block, stmt_if(condition, stmt, NULL));
}

static Stmt *run_rows(Product *product, Expr *is_first, Expr *is_last)
{
    Variable *start = variable_new(arena_printf("%s_group", product->row->name), type_index);
    Variable *strip = variable_new("strip", type_index);
    Stmt *body = stmt_block(NULL), *one = stmt_block(NULL);
    Range group = range_let(
        body, start->name,
        range_piece(expr_variable(start), expr_index(product->group_rows), product->rows.upper));
    bool is_single = product->group_rows == product->tile_rows;
    Expr *number = is_single ? expr_index(0) : expr_variable(strip), *first_row = group.lower;
    if (!is_single)
        first_row = stmt_let(one, arena_printf("%s_tile", product->row->name),
                             expr_add(group.lower, expr_scale(number, product->tile_rows)));
    append_if(one, is_first, start_totals(product, first_row));
    stmt_splice(one, product_run_strip(product, number, first_row));
    append_if(one, is_last, finish_totals(product, first_row));
    stmt_splice(body, product_pack_rows(product, group));
    Expr *strips = expr_divide_up(range_extent(group), product->tile_rows);
    stmt_splice(body, is_single ? one : stmt_for(strip, expr_index(0), strips, one));
    return range_loop(start, product->rows, product->group_rows, body);
}

// The part of `range` in which a condition holds for something in the task.
static Range narrowed(Stmt *block, Range range, Expr *condition, Variable *counter)
{
    Expr *rest;
    if (!condition || !range_narrow(&range, condition, counter, &rest))
        return range;
    range.upper = expr_select(rest, range.upper, range.lower);
    return range_let(block, counter->name, range);
}

// Blocks of the depth are of equal size, and there is one even if the sum is empty.
static Stmt *run_depth(Product *product)
{
    Stmt *block = stmt_block(NULL), *body = stmt_block(NULL);
    Expr *has_term =
        condition_for_some(condition_for_some(product->is_term, product->row, product->rows),
                           product->column, product->columns);
    Range sum = narrowed(block, product->sum, has_term, product->depth);
    Expr *extent = stmt_let(block, "depth_count", expr_maximum(range_extent(sum), expr_index(1)));
    Expr *blocks = stmt_let(block, "depth_blocks", expr_divide_up(extent, product->most_depth));
    Expr *size = expr_scale(expr_divide_up(quotient_up(extent, blocks), 16), 16);
    size = stmt_let(block, "block_depth", size);
    Variable *number = variable_new("depth_block", type_index);
    Expr *first = stmt_let(body, arena_printf("%s_block", product->depth->name),
                           expr_add(sum.lower, expr_multiply(expr_variable(number), size)));
    product->depths = range_let(body, first->variable->name, range_piece(first, size, sum.upper));
    stmt_splice(body, product_pack_columns(product));
    Expr *is_first = expr_binary(OP_EQUAL, expr_variable(number), expr_index(0));
    Expr *is_last = expr_binary(OP_EQUAL, expr_variable(number), expr_offset(blocks, -1));
    stmt_append(body, run_rows(product, is_first, is_last));
    stmt_append(block, stmt_for(number, expr_index(0), blocks, body));
    return block;
}

static Stmt *run_task(Product *product, Array *scratch_totals)
{
    Stmt *block = stmt_block(NULL);
    product->columns = narrowed(block, product->columns,
                                condition_for_some(product->is_output, product->row, product->rows),
                                product->column);
    product->rows = narrowed(
        block, product->rows,
        condition_for_some(product->is_output, product->column, product->columns), product->row);
    if (scratch_totals) {
        Expr *subscripts[] = {
            team_thread(), expr_subtract(expr_variable(product->row), product->rows.lower),
            expr_subtract(expr_variable(product->column), product->columns.lower)};
        product->total = expr_load(scratch_totals, subscripts);
    }
    Expr *has_work = expr_and(expr_less(product->rows.lower, product->rows.upper),
                              expr_less(product->columns.lower, product->columns.upper));
    stmt_append(block, stmt_if(has_work, run_depth(product), NULL));
    return block;
}

// Cuts the longer side of the blocks until every thread gets as many, or there are plenty.
static Stmt *balance_tasks(const Product *product, Expr *const blocks[2], Expr *batches)
{
    Expr *tasks = expr_multiply(batches, expr_multiply(blocks[0], blocks[1]));
    Expr *is_uneven = expr_less(expr_index(1), team_size());
    if (expr_is_integer(expr_and(product->is_output, product->is_term), 1))
        is_uneven =
            expr_binary(OP_NOT_EQUAL, expr_binary(OP_REMAINDER, tasks, team_size()), expr_index(0));
    Expr *are_few = expr_less(tasks, expr_scale(team_size(), MOST_TASKS_PER_THREAD));
    Expr *is_tall =
        expr_binary(OP_GREATER_EQUAL, expr_multiply(range_extent(product->rows), blocks[1]),
                    expr_multiply(range_extent(product->columns), blocks[0]));
    Stmt *cut = stmt_if(is_tall, stmt_update(blocks[0], OP_ADD, expr_index(1)),
                        stmt_update(blocks[1], OP_ADD, expr_index(1)));
    return stmt_while(expr_and(expr_and(expr_less(expr_index(0), tasks), are_few), is_uneven), cut);
}

// Declares the counters of one batch, and gives the number of batches.
static Expr *take_batch(const Product *product, Stmt *block, Expr *batch)
{
    const Kernel *kernel = product->kernel;
    Expr *count = expr_index(1);
    for (int index = list_count(kernel->axes) - 1; index >= 0; index--) {
        const Axis *axis = list_at(kernel->axes, index);
        if (axis->counter == product->row || axis->counter == product->column)
            continue;
        Range range = axis_launched(kernel, axis);
        Expr *extent = expr_maximum(range_extent(range), expr_index(0));
        Expr *place = expr_binary(OP_REMAINDER, expr_binary(OP_DIVIDE, batch, count), extent);
        stmt_append(block, stmt_declare(axis->counter, expr_add(range.lower, place)));
        count = expr_multiply(count, extent);
    }
    return count;
}

static Stmt *run_tasks(Product *product)
{
    Array *scratch_totals = NULL;
    Expr *heights = expr_maximum(range_extent(product->rows), expr_index(0));
    Expr *widths = expr_maximum(range_extent(product->columns), expr_index(0));
    Expr *row_blocks = expr_minimum(heights, expr_index(1));
    product->total = output_for_totals(product);
    if (!product->total) {
        int rows = MOST_SCRATCH_ROWS / product->tile_rows * product->tile_rows;
        Expr *extents[] = {expr_index(rows), expr_index(product->most_columns + product->lanes)};
        scratch_totals = lowering_scratch(product->lowering, "totals",
                                          product->accumulator->total->type, 2, extents);
        row_blocks = expr_divide_up(heights, rows);
    }
    Stmt *block = stmt_block(NULL), *body = stmt_block(NULL);
    Expr *blocks[] = {
        stmt_let(block, "row_blocks", row_blocks),
        stmt_let(block, "column_blocks", expr_divide_up(widths, product->most_columns))};
    Variable *task = variable_new("task", type_index);
    Expr *per_batch = expr_multiply(blocks[0], blocks[1]);
    Expr *batches =
        take_batch(product, body, expr_binary(OP_DIVIDE, expr_variable(task), per_batch));
    stmt_append(block, balance_tasks(product, blocks, batches));
    Expr *row_block = expr_binary(OP_REMAINDER, expr_variable(task), blocks[0]);
    Expr *column_block = expr_binary(
        OP_REMAINDER, expr_binary(OP_DIVIDE, expr_variable(task), blocks[0]), blocks[1]);
    product->rows =
        team_share(body, product->row->name, product->rows, stmt_let(body, "row_block", row_block),
                   blocks[0], expr_index(product->tile_rows));
    product->columns = team_share(body, product->column->name, product->columns,
                                  stmt_let(body, "column_block", column_block), blocks[1],
                                  expr_index(product->tile_columns));
    stmt_splice(body, run_task(product, scratch_totals));
    stmt_splice(block, team_take_tasks(task, expr_multiply(batches, per_batch), body));
    return block;
}

static Expr *work_of(const Product *product)
{
    double each = MAX(stmt_cost(stmt_evaluate(product->kernel->contraction->term)), 1);
    Expr *work = expr_real(type_double, each / product->lanes);
    FOR_EACH (const Axis, axis, kernel_all_axes(product->kernel))
        work = expr_multiply(
            work, expr_cast(type_double, range_extent(axis_launched(product->kernel, axis))));
    return work;
}

Stmt *lower_contraction(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    const Contraction *contraction = kernel->contraction;
    if (kernel->shape != SHAPE_CONTRACT || !lowering_allows(lowering, TACTIC_PANELS) ||
        !suits(kernel))
        return NULL;
    Product product = {.lowering = lowering,
                       .kernel = kernel,
                       .accumulator = list_at(kernel->accumulators, 0),
                       .row = contraction->row->counter,
                       .column = contraction->column->counter,
                       .is_output = expr_bool(true),
                       .rows = axis_launched(kernel, contraction->row),
                       .columns = axis_launched(kernel, contraction->column)};
    FOR_EACH (const Axis, axis, kernel->axes)
        product.is_output = expr_and(product.is_output, own_bounds(axis));
    GHashTable *counters = table_new();
    if (!set_depth(&product, counters) || is_short(product.sum) || !product_can_pack(&product))
        return NULL;
    product.row_operands =
        packed_operands(&product, contraction->row_operands, product.row, counters);
    product.column_operands =
        packed_operands(&product, contraction->column_operands, product.column, counters);
    choose_sizes(&product);
    product_make_buffers(&product);
    lowering_note(lowering, TACTIC_PANELS);
    Stmt *block = stmt_block(NULL);
    stmt_append(block, team_start(lowering, team_is_worthwhile(lowering, work_of(&product))));
    stmt_splice(block, run_tasks(&product));
    return block;
}
