// A kernel as plain loops, and questions about it; see kernel.h.
#include "ir/kernel.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

Axis *axis_new(Variable *counter, Expr *lower, Expr *upper)
{
    Axis *axis = ARENA_NEW(Axis);
    axis->counter = counter;
    axis->lower = axis->hull_lower = lower;
    axis->upper = axis->hull_upper = upper;
    axis->box_lower = variable_new(arena_printf("%s_begin", counter->name), type_index);
    axis->box_upper = variable_new(arena_printf("%s_end", counter->name), type_index);
    return axis;
}

List *kernel_all_axes(const Kernel *kernel)
{
    List *axes = list_copy(kernel->axes);
    list_add_all(axes, kernel->sum_axes);
    return axes;
}

Stmt *axes_as_loops(const List *axes, Stmt *body)
{
    for (int index = list_count(axes) - 1; index >= 0; index--) {
        const Axis *axis = list_at(axes, index);
        body = stmt_for(axis->counter, axis->lower, axis->upper, body);
    }
    return body;
}

Stmt *kernel_point(const Kernel *kernel)
{
    Stmt *point = stmt_block(NULL);
    stmt_splice(point, kernel->before);
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators)
        stmt_append(point, stmt_declare(accumulator->total, accumulator->initial));
    stmt_splice(point, axes_as_loops(kernel->sum_axes, kernel->body));
    stmt_splice(point, kernel->after);
    return point;
}

Stmt *kernel_as_loops(const Kernel *kernel)
{
    return axes_as_loops(kernel->axes, kernel_point(kernel));
}

Footprint *kernel_footprint(const Kernel *kernel, const Array *array)
{
    FOR_EACH (Footprint, footprint, kernel->footprints)
        if (footprint->array == array)
            return footprint;
    return NULL;
}

bool kernel_rounds_to_integer(const Kernel *kernel)
{
    FOR_EACH (const Expr, cast, stmt_find_exprs(kernel_as_loops(kernel), EXPR_CAST))
        if (cast->type->kind == TYPE_INTEGER && type_is_float(cast->operands[0]->type))
            return true;
    return false;
}

const char *shape_name(Shape shape)
{
    static const char *const NAMES[] = {
        [SHAPE_SERIAL] = "serial",     [SHAPE_MAP] = "map",         [SHAPE_REDUCE] = "reduce",
        [SHAPE_CONTRACT] = "contract", [SHAPE_STENCIL] = "stencil", [SHAPE_GENERAL] = "general",
        [SHAPE_PIPELINE] = "pipeline",
    };
    return NAMES[shape];
}

Stmt *accumulators_fold(const List *accumulators, const List *values, Stmt *combine)
{
    Stmt *block = stmt_block(NULL);
    for (int index = 0; index < list_count(values); index++) {
        const Accumulator *accumulator = list_at(accumulators, index);
        stmt_append(block, stmt_declare(accumulator->other, list_at(values, index)));
    }
    stmt_splice(block, combine);
    return stmt_clone(block);
}

Box *box_union(const Box *first, const Box *second, int rank)
{
    if (!first || !second)
        return arena_copy(first ? first : second, sizeof(Box));
    Box *both = ARENA_NEW(Box);
    both->is_touched = expr_or(first->is_touched, second->is_touched);
    for (int axis = 0; axis < rank; axis++) {
        both->lower[axis] = expr_simplify(expr_minimum(first->lower[axis], second->lower[axis]));
        both->upper[axis] = expr_simplify(expr_maximum(first->upper[axis], second->upper[axis]));
        if (!expr_equal(first->is_touched, second->is_touched)) {
            const Box *parts[] = {first, second};
            for (int part = 0; part < 2; part++) {
                Expr *is_there = parts[part]->is_touched;
                both->lower[axis] =
                    expr_select(is_there, both->lower[axis], parts[1 - part]->lower[axis]);
                both->upper[axis] =
                    expr_select(is_there, both->upper[axis], parts[1 - part]->upper[axis]);
            }
        }
    }
    return both;
}
