// Needs a kernel; tells along which axes it can be cut. Its parallel axes always can be. Its sum
// axes can be if each total only ends up folded into an array, in one of two ways:
//
//     total = x[i];     ...; x[i] = total;
//     total = identity; ...; x[i] += total;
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

// The element into which this statement of `after` folds the total, or NULL.
static const Expr *fold_target(const Stmt *stmt, const Accumulator *accumulator)
{
    Expr *total = expr_variable(accumulator->total);
    if (stmt->kind == STMT_ASSIGN && expr_equal(stmt->assign.value, total) &&
        expr_equal(stmt->assign.target, accumulator->initial))
        return stmt->assign.target;
    if (stmt->kind == STMT_UPDATE && expr_equal(stmt->update.value, total) &&
        stmt->update.op == accumulator->op && stmt->update.on_win == NULL &&
        expr_equal(accumulator->initial, accumulator->identity))
        return stmt->update.target;
    return NULL;
}

// The array into which the kernel folds this total and which it otherwise leaves alone, or NULL.
static const Array *folded_array(const Kernel *kernel, const Accumulator *accumulator)
{
    FOR_EACH (Stmt, stmt, stmt_children(kernel->after)) {
        const Expr *target = accumulator->op != OP_NONE ? fold_target(stmt, accumulator) : NULL;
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

Operator kernel_fold_operator(const Kernel *kernel, const Footprint *footprint)
{
    if (footprint->scatter != OP_NONE)
        return footprint->scatter;
    FOR_EACH (Accumulator, accumulator, kernel->accumulators)
        if (folded_array(kernel, accumulator) == footprint->array)
            return accumulator->op;
    return OP_NONE;
}
