// Needs a kernel's axes; gives their bounds within the box, and numbers the box's elements.
#include "gpu/range.h"

// What to plan for when data decides a sum's length: of the only sum, and of one among many.
enum {
    GUESSED_ONLY_LENGTH = 1 << 22,
    GUESSED_ROW_LENGTH = 8,
};

static bool depends_on_data(const Kernel *kernel, Expr *bound)
{
    return has_loads(bound) || expr_mentions_any(bound, declared_variables(kernel->before));
}

static Range *range_of(Lowering *lowering, const Axis *axis)
{
    const Kernel *kernel = lowering->kernel;
    Range *range = ARENA_NEW(Range);
    *range = (Range){.axis = axis, .counter = axis->counter};
    range->start = axis->box_lower ? expr_variable(axis->box_lower) : axis->lower;
    range->end = axis->box_upper ? expr_variable(axis->box_upper) : axis->upper;
    range->lower = expr_equal(axis->lower, axis->hull_lower) ? NULL : axis->lower;
    range->upper = expr_equal(axis->upper, axis->hull_upper) ? NULL : axis->upper;
    range->is_irregular =
        depends_on_data(kernel, axis->lower) || depends_on_data(kernel, axis->upper);
    if (range->is_irregular) {
        bool is_only = list_find(kernel_all_axes(kernel), axis) == 0;
        range->extent = expr_index(is_only ? GUESSED_ONLY_LENGTH : GUESSED_ROW_LENGTH);
        return range;
    }
    Expr *extent = expr_maximum(expr_subtract(range->end, range->start), expr_index(0));
    range->extent = host_value(lowering, arena_printf("%s_count", axis->counter->name), extent);
    return range;
}

List *ranges_of(Lowering *lowering, const List *axes)
{
    List *ranges = list_new();
    FOR_EACH (const Axis, axis, axes)
        list_add(ranges, range_of(lowering, axis));
    return ranges;
}

List *range_counters(const List *ranges)
{
    List *counters = list_new();
    FOR_EACH (const Range, range, ranges)
        list_add(counters, range->counter);
    return counters;
}

Expr *ranges_volume(Lowering *lowering, const List *ranges, const char *name)
{
    Expr *volume = expr_index(1);
    FOR_EACH (const Range, range, ranges)
        volume = expr_multiply(volume, range->extent);
    return host_value(lowering, name, volume);
}

List *ranges_between(const List *ranges, int first, int last)
{
    List *part = list_new();
    for (int index = first; index < last; index++)
        list_add(part, arena_copy(list_at(ranges, index), sizeof(Range)));
    return part;
}

Expr *range_lower(const Range *range)
{
    return range->lower ? expr_maximum(range->start, range->lower) : range->start;
}

Expr *range_upper(const Range *range)
{
    return range->upper ? expr_minimum(range->end, range->upper) : range->end;
}

Expr *ranges_hold(const List *ranges)
{
    Expr *holds = expr_bool(true);
    FOR_EACH (const Range, range, ranges) {
        Expr *counter = expr_variable(range->counter);
        if (range->lower)
            holds = expr_and(holds, at_least(counter, range->lower));
        if (range->upper)
            holds = expr_and(holds, expr_less(counter, range->upper));
    }
    return holds;
}

void ranges_decode(Stmt *block, const List *ranges, Expr *position)
{
    for (int index = list_count(ranges) - 1; index >= 0; index--) {
        const Range *range = list_at(ranges, index);
        Expr *extent = expr_cast(position->type, range->extent);
        Expr *offset = index > 0 ? modulo(position, extent) : position;
        stmt_append(block, stmt_declare(range->counter, expr_add(range->start, widen(offset))));
        position = divide(position, extent);
    }
}

Expr *ranges_position(const List *ranges)
{
    Expr *position = expr_index(0);
    FOR_EACH (const Range, range, ranges)
        position = expr_add(expr_multiply(position, range->extent),
                            expr_subtract(expr_variable(range->counter), range->start));
    return position;
}

Stmt *ranges_as_loops(const List *ranges, Stmt *body)
{
    for (int index = list_count(ranges) - 1; index >= 0; index--) {
        const Range *range = list_at(ranges, index);
        body = stmt_for(range->counter, range_lower(range), range_upper(range), body);
    }
    return body;
}

Stmt *boxed_point(Lowering *lowering)
{
    Kernel boxed = *lowering->kernel;
    boxed.body = ranges_as_loops(ranges_of(lowering, boxed.sum_axes), boxed.body);
    Stmt *loop = boxed.body;
    for (int depth = 0; depth < list_count(boxed.sum_axes); depth++, loop = loop->loop.body)
        loop->loop.is_reorderable = !boxed.is_ordered;
    boxed.sum_axes = NULL;
    return stmt_clone(kernel_point(&boxed));
}
