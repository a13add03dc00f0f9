// Needs a kernel; tells along which axes it can be cut. Its parallel axes always can be. Its sum
// axes can be if each total only ends up in an array, in one of three ways:
//
//     total = x[i];     ...; x[i] = total;
//     total = identity; ...; x[i] += total;
//     total = start;    ...; x = total;        with no parallel axes
#include "emit/host_split.h"

#include "emit/host.h"
#include "ir/walk.h"

enum {
    SHORT_AXIS = 16 // CPU routines may ignore the box along a constant axis up to this long
};

uint64_t kernel_hash(const Kernel *kernel)
{
    return host_hash(stmt_text(kernel_as_loops(kernel)));
}

static int count_accesses(Stmt *stmt, const Array *array)
{
    int count = 0;
    FOR_EACH (Expr, load, stmt_find_exprs(stmt, EXPR_LOAD))
        count += load->array == array;
    return count;
}

static bool may_count_twice(Operator op)
{
    return op == OP_MINIMUM || op == OP_MAXIMUM || op == OP_BIT_AND || op == OP_BIT_OR;
}

// Whether the total starts from a value of the launch that nothing else in the kernel reads.
static bool has_own_start(const Kernel *kernel, const Accumulator *accumulator)
{
    Expr *start = accumulator->initial;
    int mentions = 0;
    FOR_EACH (const Expr, use, stmt_find_exprs(kernel_as_loops(kernel), EXPR_VARIABLE))
        mentions += expr_equal(use, start);
    return mentions == 1 && !list_has(declared_variables(kernel->before), start->variable);
}

// Whether the value is the total, or else holds it in a way that every part may repeat.
static bool is_result(const Kernel *kernel, Expr *value, const Accumulator *accumulator)
{
    Expr *total = expr_variable(accumulator->total), *start = accumulator->initial;
    if (!may_count_twice(accumulator->op)) {
        bool is_neutral =
            expr_equal(start, accumulator->identity) ||
            (accumulator->op == OP_ADD && expr_equal(start, expr_number(start->type, 0)));
        return expr_equal(value, total) && (is_neutral || has_own_start(kernel, accumulator));
    }
    if (!expr_is_operation(value, accumulator->op))
        return expr_equal(value, total);
    FOR_EACH (const Accumulator, any, kernel->accumulators)
        if (expr_mentions(value->operands[0], any->total))
            return false;
    return expr_equal(value->operands[1], total);
}

// The element into which this statement of `after` folds the total, or NULL.
static const Expr *fold_target(const Kernel *kernel, const Stmt *stmt,
                               const Accumulator *accumulator)
{
    Expr *total = expr_variable(accumulator->total);
    if (stmt->kind == STMT_ASSIGN && expr_equal(stmt->assign.value, total) &&
        expr_equal(stmt->assign.target, accumulator->initial))
        return stmt->assign.target;
    if (stmt->kind == STMT_UPDATE && expr_equal(stmt->update.value, total) &&
        stmt->update.op == accumulator->op && stmt->update.on_win == NULL &&
        expr_equal(accumulator->initial, accumulator->identity))
        return stmt->update.target;
    if (stmt->kind == STMT_ASSIGN && list_count(kernel->axes) == 0 &&
        is_result(kernel, stmt->assign.value, accumulator) &&
        !list_has(expr_uses(accumulator->initial).arrays_read, place_object(stmt->assign.target)))
        return stmt->assign.target;
    return NULL;
}

// The array into which the kernel folds this total and which it otherwise leaves alone, or NULL.
static const Array *folded_array(const Kernel *kernel, const Accumulator *accumulator)
{
    FOR_EACH (Stmt, stmt, stmt_children(kernel->after)) {
        const Expr *target =
            accumulator->op != OP_NONE ? fold_target(kernel, stmt, accumulator) : NULL;
        if (target == NULL || target->kind != EXPR_LOAD || target->array->may_coincide)
            continue;
        const Array *array = target->array;
        int accesses = count_accesses(kernel->before, array) + count_accesses(kernel->body, array) +
                       count_accesses(kernel->after, array);
        FOR_EACH (Accumulator, other, kernel->accumulators)
            accesses +=
                other != accumulator && list_has(expr_uses(other->initial).arrays_read, array);
        return accesses == 1 ? array : NULL;
    }
    return NULL;
}

static bool sums_are_divisible(const Kernel *kernel)
{
    if (kernel->is_ordered || list_count(stmt_uses(kernel->before).arrays_written) > 0 ||
        list_count(stmt_children(kernel->after)) != list_count(kernel->accumulators))
        return false;
    FOR_EACH (Accumulator, accumulator, kernel->accumulators)
        if (folded_array(kernel, accumulator) == NULL)
            return false;
    return true;
}

static bool is_short(const Axis *axis)
{
    return axis->lower->kind == EXPR_INTEGER && axis->upper->kind == EXPR_INTEGER &&
           axis->upper->integer - axis->lower->integer <= SHORT_AXIS;
}

uint32_t kernel_divisible_axes(const Kernel *kernel)
{
    List *axes = sums_are_divisible(kernel) ? kernel_all_axes(kernel) : kernel->axes;
    uint32_t divisible = 0;
    for (int i = 0; i < MIN(list_count(axes), 32); i++)
        if (i == 0 || !is_short(list_at(axes, i)))
            divisible |= 1U << i;
    return divisible;
}

List *kernel_started_sums(const Kernel *kernel)
{
    List *sums = list_new();
    FOR_EACH (Accumulator, accumulator, sums_are_divisible(kernel) ? kernel->accumulators : NULL)
        if (!may_count_twice(accumulator->op) && accumulator->initial->kind == EXPR_VARIABLE)
            list_add(sums, accumulator);
    return sums;
}

Operator kernel_fold_operator(const Kernel *kernel, const Footprint *footprint)
{
    if (footprint->scatter != OP_NONE)
        return footprint->scatter;
    FOR_EACH (Accumulator, accumulator, kernel->is_ordered ? NULL : kernel->accumulators)
        if (folded_array(kernel, accumulator) == footprint->array)
            return accumulator->op;
    return OP_NONE;
}
