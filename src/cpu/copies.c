// The recipe for a kernel with scattered arrays. Each thread updates a copy of its own, as large as
// the kernel's footprint, and the copies are then folded into the array in the order of threads.
#include "cpu/loops.h"
#include "cpu/nest.h"
#include "cpu/team.h"

enum {
    // Clearing and folding one element of one copy, in instructions.
    COPY_COST = 2,
    PAGE_BYTES = 4096,
    MOST_COPY_BYTES = 1 << 30,
    // A bound stands in every access to its copy, and the host compiler must read them all.
    LARGEST_BOUND = 200,
};

typedef struct {
    Array *array, *copy;
    Operator op;
    Range ranges[MAX_RANK];
} Copy;

static Copy *copy_new(Lowering *lowering, Array *array)
{
    const Footprint *footprint = kernel_footprint(lowering->kernel, array);
    if (!footprint || footprint->is_unbounded || !footprint->written || array->rank == MAX_RANK ||
        footprint->scatter == OP_NONE)
        return NULL;
    Copy *copy = ARENA_NEW(Copy);
    *copy = (Copy){.array = array, .op = footprint->scatter};
    const Box *box = footprint->written;
    Expr *extents[MAX_RANK];
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Range range = {box->lower[dimension], box->upper[dimension]};
        if (expr_size_exceeds(range_extent(range), LARGEST_BOUND) ||
            expr_size_exceeds(box->is_touched, LARGEST_BOUND))
            return NULL;
        extents[dimension] = expr_select(
            box->is_touched, expr_maximum(range_extent(range), expr_index(0)), expr_index(0));
        copy->ranges[dimension] = (Range){range.lower, expr_add(range.lower, extents[dimension])};
    }
    copy->copy = lowering_scratch(lowering, arena_printf("%s_copies", array->name), array->element,
                                  array->rank, extents);
    // The processor fetches ahead within a page, and would take lines of the next thread's copy.
    copy->copy->strides[0] = expr_offset(copy->copy->strides[0], PAGE_BYTES / array->element->size);
    lowering->scratch_bytes =
        expr_add(lowering->scratch_bytes, expr_scale(team_limit(), PAGE_BYTES));
    return copy;
}

static Expr *copy_element(const Copy *copy, Expr *thread, Expr *const *subscripts)
{
    Expr *places[MAX_RANK] = {thread};
    for (int dimension = 0; dimension < copy->array->rank; dimension++)
        places[dimension + 1] = expr_subtract(subscripts[dimension], copy->ranges[dimension].lower);
    return expr_load(copy->copy, places);
}

static Expr *use_copy(Expr *expr, void *copies)
{
    FOR_EACH (const Copy, copy, copies)
        if (expr->kind == EXPR_LOAD && expr->array == copy->array)
            return copy_element(copy, team_thread(), expr->operands);
    return expr;
}

static Expr **new_subscripts(const Copy *copy)
{
    Expr **subscripts = ARENA_ARRAY(Expr *, MAX_RANK);
    for (int dimension = 0; dimension < copy->array->rank; dimension++)
        subscripts[dimension] = expr_variable(variable_new("place", type_index));
    return subscripts;
}

static Stmt *element_loops(const Copy *copy, const Range *ranges, Expr *const *subscripts,
                           Stmt *body)
{
    for (int dimension = copy->array->rank - 1; dimension >= 0; dimension--)
        body = independent_loop(subscripts[dimension]->variable, ranges[dimension], body);
    return body;
}

static Stmt *clear_copy(const Copy *copy)
{
    Expr **subscripts = new_subscripts(copy);
    Stmt *clear = stmt_assign(copy_element(copy, team_thread(), subscripts),
                              operator_identity(copy->op, copy->array->element));
    return element_loops(copy, copy->ranges, subscripts, clear);
}

// An element that no thread changed is not stored to, since the source may never touch it.
static Stmt *fold_copies(const Copy *copy)
{
    Stmt *block = stmt_block(NULL), *body = stmt_block(NULL);
    Expr **subscripts = new_subscripts(copy);
    Variable *other = variable_new("other", type_index);
    Expr *total = stmt_let(body, "total", copy_element(copy, expr_index(0), subscripts));
    Expr *part = copy_element(copy, expr_variable(other), subscripts);
    stmt_append(body,
                stmt_for(other, expr_index(1), team_size(), stmt_update(total, copy->op, part)));
    Expr *is_changed = expr_binary(OP_NOT_EQUAL, total, operator_identity(copy->op, total->type));
    stmt_append(body,
                stmt_if(is_changed,
                        stmt_update(expr_load(copy->array, subscripts), copy->op, total), NULL));
    if (copy->array->rank == 0)
        return stmt_if(expr_binary(OP_EQUAL, team_thread(), expr_index(0)), body, NULL);
    Range *ranges = arena_copy(copy->ranges, sizeof copy->ranges);
    ranges[0] = team_share(block, "place", ranges[0], team_thread(), team_size(),
                           expr_index(copy->array->rank == 1 ? CACHE_LINE_BYTES : 1));
    stmt_append(block, element_loops(copy, ranges, subscripts, body));
    return block;
}

static Stmt *optimise_briefly(Lowering *lowering, Stmt *stmt)
{
    Lowering brief = *lowering;
    brief.is_compact = true;
    brief.colliding = NULL;
    return loops_optimise(&brief, stmt).code;
}

static bool has_ordered_update(const Kernel *kernel)
{
    FOR_EACH (const Stmt, update, stmt_find(kernel_point(kernel), STMT_UPDATE))
        if (update->update.is_ordered && update->update.target->kind == EXPR_LOAD &&
            list_has(kernel->scattered, update->update.target->array))
            return true;
    return false;
}

// The same kernel, on the copies.
static Kernel *kernel_on_copies(const Kernel *kernel, List *copies)
{
    Kernel *changed = arena_copy(kernel, sizeof *kernel);
    changed->before = stmt_rewrite_exprs(kernel->before, use_copy, copies);
    changed->body = stmt_rewrite_exprs(kernel->body, use_copy, copies);
    changed->after = stmt_rewrite_exprs(kernel->after, use_copy, copies);
    return changed;
}

Stmt *lower_with_copies(Lowering *lowering, Expr **condition)
{
    const Kernel *kernel = lowering->kernel;
    if (list_count(kernel->scattered) == 0 || !lowering_allows(lowering, TACTIC_COPIES) ||
        has_ordered_update(kernel))
        return NULL;
    Expr *work = nest_work(lowering), *bytes = expr_real(type_double, 0);
    List *copies = list_new();
    Stmt *clears = stmt_block(NULL), *folds = stmt_block(NULL);
    lowering->colliding = list_new();
    FOR_EACH (Array, array, kernel->scattered) {
        Copy *copy = copy_new(lowering, array);
        if (!copy)
            return NULL;
        Expr *size = expr_real(type_double, (double)array->element->size);
        for (int dimension = 0; dimension < array->rank; dimension++)
            size =
                expr_multiply(size, expr_cast(type_double, range_extent(copy->ranges[dimension])));
        bytes = list_count(copies) > 0 ? expr_add(bytes, size) : size;
        list_add(copies, copy);
        list_add(lowering->colliding, copy->copy);
        stmt_append(clears, clear_copy(copy));
        stmt_append(folds, fold_copies(copy));
    }
    lowering->kernel = kernel_on_copies(kernel, copies);
    Stmt *share = nest_share(lowering, true);
    if (!share)
        return NULL;
    lowering_note(lowering, TACTIC_COPIES);
    bytes = expr_multiply(bytes, expr_cast(type_double, team_limit()));
    Expr *overhead = expr_multiply(expr_real(type_double, COPY_COST / 8.0), bytes);
    *condition = expr_and(expr_and(expr_less(expr_index(1), team_limit()),
                                   expr_less(bytes, expr_real(type_double, MOST_COPY_BYTES))),
                          team_is_worthwhile(lowering, expr_subtract(work, overhead)));
    Stmt *block = stmt_block(list_of(team_start(lowering, expr_bool(true))));
    stmt_append(block, optimise_briefly(lowering, clears));
    stmt_append(block, share);
    stmt_append(block, team_barrier());
    stmt_append(block, optimise_briefly(lowering, folds));
    return block;
}
