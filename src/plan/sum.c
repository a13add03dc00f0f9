// Divides the work of one point into what comes before a sum, the sum, and what comes after, and
// gives the kernel its shape.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/bounds.h"
#include "model/dependence.h"

enum {
    SHORTEST_SUM = 48,
    FEWEST_STENCIL_READS = 3
};

// The place of the only child with loops in it, if that child is a loop; or -1.
static int find_only_loop(const Stmt *block)
{
    return list_find(block->children, only_nest(block));
}

static Stmt *block_of_range(const List *children, int first, int end)
{
    Stmt *block = stmt_block(NULL);
    for (int index = first; index < end; index++)
        stmt_append(block, list_at(children, index));
    return block;
}

static List *declared_in(const Stmt *block)
{
    List *declared = list_new();
    FOR_EACH (const Stmt, child, block->children)
        if (stmt_declared(child))
            list_add(declared, stmt_declared(child));
    return declared;
}

// The outer loops of a band that only updates tie together, each with its axis.
static List *summable_loops(Scope scope, Kernel *kernel, Stmt *loop, const Stmt *before)
{
    const List *accesses = model_accesses(scope, loop), *locals = declared_in(before);
    List *loops = list_new();
    FOR_EACH (const Stmt, inner, perfect_band(loop)) {
        List *earlier = kernel_all_axes(kernel);
        if (!loop_has_host_bounds(inner) || loop_bounds_mention(inner, locals) ||
            list_count(earlier) == MAX_KERNEL_AXES)
            break;
        Carried carried = model_carried(scope.model, accesses, inner, band_counters(loops));
        Axis *axis = axis_new(inner->loop.counter, inner->loop.lower, inner->loop.upper);
        if (carried.blocker || !model_set_hull(scope, earlier, axis))
            break;
        kernel->is_ordered |= carried.is_ordered;
        list_add(kernel->sum_axes, axis);
        list_add(loops, inner);
    }
    return loops;
}

static Accumulator *find_accumulator(const Kernel *kernel, const void *variable)
{
    FOR_EACH (Accumulator, accumulator, kernel->accumulators)
        if (accumulator->total == variable)
            return accumulator;
    return NULL;
}

// Whether the sum shares nothing between its iterations but accumulators and scattered arrays.
static bool only_accumulates(Scope scope, const Kernel *kernel, Stmt *loop)
{
    FOR_EACH (const Variable, variable, stmt_uses(loop).variables_written)
        if (!find_accumulator(kernel, variable))
            return false;
    const List *accesses = model_accesses(scope, loop), *band = perfect_band(loop);
    List *outer = list_new();
    for (int index = 0; index < list_count(kernel->sum_axes); index++) {
        const Stmt *inner = list_at(band, index);
        FOR_EACH (const void, object, model_carried(scope.model, accesses, inner, outer).updated)
            if (!find_accumulator(kernel, object) && !list_has(kernel->scattered, object))
                return false;
        list_add(outer, inner->loop.counter);
    }
    return list_count(kernel->accumulators) > 0;
}

// The totals are declared last before the sum. Scalars that only feed them are folded in too.
static void take_initial_values(Kernel *kernel, const Stmt *rest)
{
    List *children = kernel->before->children;
    while (list_count(children) > 0) {
        const Stmt *last = list_last(children);
        if (last->kind != STMT_DECLARE || !last->declare.value)
            return;
        Variable *variable = last->declare.variable;
        Accumulator *own = find_accumulator(kernel, variable);
        if (!own && stmt_mentions((Stmt *)rest, variable))
            return;
        if (own)
            own->initial = last->declare.value;
        FOR_EACH (Accumulator, accumulator, own ? NULL : kernel->accumulators)
            accumulator->initial =
                expr_replace(accumulator->initial, variable, last->declare.value);
        g_ptr_array_set_size(children, list_count(children) - 1);
    }
}

static void split_at_sum(Kernel *kernel, const Stmt *point)
{
    const List *children = point->children;
    int at = find_only_loop(point);
    List *band = perfect_band(list_at(children, at));
    g_ptr_array_set_size(band, list_count(kernel->sum_axes));
    kernel->before = block_of_range(children, 0, at);
    kernel->body = forward_stores(band_body(band));
    kernel->after = block_of_range(children, at + 1, list_count(children));
    take_initial_values(kernel, block_of_range(children, at, list_count(children)));
}

// The splits of an interval do, unlike the taps of a filter.
static bool walks_own_results(Stmt *point, const Stmt *loop)
{
    const List *written = stmt_uses(point).arrays_written;
    FOR_EACH (Expr, load, stmt_find_exprs(loop->loop.body, EXPR_LOAD))
        if (list_has(written, load->array) && expr_mentions(load, loop->loop.counter))
            return true;
    return false;
}

// Whether some subscript adds an inner counter to an axis, as a filter's window does.
static bool slides_a_window(const Kernel *kernel, Stmt *point)
{
    List *axes = list_new(), *inner = band_counters(stmt_find(point, STMT_FOR));
    FOR_EACH (const Axis, axis, kernel->axes)
        list_add(axes, axis->counter);
    FOR_EACH (const Stmt, loop, stmt_find(point, STMT_FOR)) {
        bool starts_at_axis = expr_mentions_any(loop->loop.lower, axes);
        Expr *width = expr_simplify(expr_subtract(loop->loop.upper, loop->loop.lower));
        if (starts_at_axis && !expr_mentions_any(width, axes) &&
            (width->kind == EXPR_INTEGER || !walks_own_results(point, loop)))
            return true;
    }
    FOR_EACH (const Expr, load, stmt_find_exprs(point, EXPR_LOAD))
        for (int dimension = 0; dimension < load->count; dimension++)
            if (expr_mentions_any(load->operands[dimension], axes) &&
                expr_mentions_any(load->operands[dimension], inner))
                return true;
    return false;
}

static bool reads_neighbours(Stmt *point)
{
    const List *written = stmt_uses(point).arrays_written,
               *loads = stmt_find_exprs(point, EXPR_LOAD);
    FOR_EACH (const Expr, load, loads) {
        if (load->array->storage == STORAGE_PRIVATE || list_has(written, load->array))
            continue;
        List *distinct = list_new();
        FOR_EACH (const Expr, other, loads) {
            if (other->array == load->array && !exprs_have(distinct, other))
                list_add(distinct, other);
            if (list_count(distinct) == FEWEST_STENCIL_READS)
                return true;
        }
    }
    return false;
}

static bool try_sum(const Planner *planner, Scope scope, Piece *piece, Stmt *point)
{
    Kernel *kernel = piece->kernel;
    const List *children = point->children;
    int at = find_only_loop(point);
    if (at < 0)
        return false;
    Stmt *before = block_of_range(children, 0, at);
    List *loops = summable_loops(scope, kernel, list_at(children, at), before);
    if (list_count(loops) == 0)
        return false;
    Stmt *summed = accumulate_targets(scope, piece, loops, before, list_count(children) == 1);
    stmt_splice(summed, block_of_range(children, at + 1, list_count(children)));
    if (!only_accumulates(scope, kernel, only_nest(summed)))
        return false;
    split_at_sum(kernel, forward_stores(summed));
    kernel->shape = SHAPE_REDUCE;
    if (planner_allows(planner, "contract") && kernel_match_contraction(scope, kernel))
        kernel->shape = SHAPE_CONTRACT;
    if (kernel->shape == SHAPE_CONTRACT || list_count(kernel->axes) == 0)
        return true;
    int64_t terms = band_constant_size(loops);
    return (terms < 0 || terms >= SHORTEST_SUM) && !slides_a_window(kernel, point);
}

// A window's sum is no axis, but it need not go through memory either. The kernel is as try_sum
// left it.
static Stmt *with_totals_in_scalars(const Piece *piece, Stmt *point)
{
    const Kernel *kernel = piece->kernel;
    if (kernel->shape != SHAPE_REDUCE || piece->condition || list_count(kernel->scattered) > 0)
        return point;
    Stmt *block = stmt_block(NULL);
    FOR_EACH (const Accumulator, accumulator,
              list_count(point->children) == 1 ? kernel->accumulators : NULL)
        if (accumulator->initial->kind == EXPR_LOAD)
            stmt_append(block, stmt_assign(accumulator->initial, accumulator->initial));
    stmt_splice(block, point);
    return keep_in_scalars(block);
}

void piece_set_point(const Planner *planner, Scope scope, Piece *piece, Stmt *point)
{
    Kernel *kernel = piece->kernel;
    Kernel plain = *kernel;
    kernel->sum_axes = list_new();
    kernel->accumulators = list_new();
    if (try_sum(planner, scope, piece, point))
        return;
    point = with_totals_in_scalars(piece, point);
    *kernel = plain;
    piece->condition = NULL;
    kernel->body = forward_stores(point);
    if (list_count(kernel->scattered) > 0)
        kernel->shape = SHAPE_REDUCE;
    else if (slides_a_window(kernel, point) || reads_neighbours(kernel->body))
        kernel->shape = SHAPE_STENCIL;
    else
        kernel->shape = SHAPE_MAP;
}
