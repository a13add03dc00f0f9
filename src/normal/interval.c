// Needs an expression from propagate; says what it depends on and between which values it lies.
#include "normal/symbolic.h"

static const Interval ANYTHING = {INT64_MIN, INT64_MAX};

Grade symbolic_grade(Symbolic *symbolic, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE) {
        if (g_hash_table_contains(symbolic->draft->entry_values, expr->variable))
            return GRADE_FIXED;
        return g_hash_table_contains(symbolic->counters, expr->variable) ? GRADE_COUNTED
                                                                         : GRADE_DATA;
    }
    Grade grade = GRADE_FIXED;
    if (expr->kind == EXPR_INTRINSIC)
        return GRADE_UNSTABLE;
    if (expr->kind == EXPR_DEREFERENCE) {
        if (symbolic_is_written(symbolic, expr))
            return GRADE_UNSTABLE;
        grade = GRADE_DATA;
    }
    for (int index = 0; index < expr->count; index++) {
        Grade inner = symbolic_grade(symbolic, expr->operands[index]);
        grade = MAX(grade, inner);
    }
    return grade;
}

Interval type_interval(const Type *type)
{
    return (Interval){type_lowest(type), type_highest(type)};
}

bool interval_is_within(Interval inner, Interval outer)
{
    return inner.lowest >= outer.lowest && inner.highest <= outer.highest;
}

// The two extreme values stand for the infinities.
static bool is_infinite(int64_t value)
{
    return value == INT64_MIN || value == INT64_MAX;
}

static int64_t saturated_sum(int64_t left, int64_t right, int64_t infinity)
{
    int64_t sum;
    return left == infinity || right == infinity || __builtin_add_overflow(left, right, &sum)
               ? infinity
               : sum;
}

static int64_t saturated_product(int64_t left, int64_t right)
{
    int64_t product;
    if (left == 0 || right == 0)
        return 0;
    if (is_infinite(left) || is_infinite(right) || __builtin_mul_overflow(left, right, &product))
        return (left < 0) == (right < 0) ? INT64_MAX : INT64_MIN;
    return product;
}

static Interval interval_product(Interval left, Interval right)
{
    int64_t corners[] = {saturated_product(left.lowest, right.lowest),
                         saturated_product(left.lowest, right.highest),
                         saturated_product(left.highest, right.lowest),
                         saturated_product(left.highest, right.highest)};
    Interval product = {INT64_MAX, INT64_MIN};
    for (size_t corner = 0; corner < G_N_ELEMENTS(corners); corner++)
        product =
            (Interval){MIN(product.lowest, corners[corner]), MAX(product.highest, corners[corner])};
    return product;
}

static Interval interval_sum(Interval left, Interval right)
{
    return (Interval){saturated_sum(left.lowest, right.lowest, INT64_MIN),
                      saturated_sum(left.highest, right.highest, INT64_MAX)};
}

static Interval interval_negated(Interval range)
{
    return interval_product(range, (Interval){-1, -1});
}

static Interval binary_interval(Operator op, Interval left, Interval right)
{
    Interval towards_zero = {MIN(left.lowest, 0), MAX(left.highest, 0)};
    switch (op) {
    case OP_ADD:
        return interval_sum(left, right);
    case OP_SUBTRACT:
        return interval_sum(left, interval_negated(right));
    case OP_MULTIPLY:
        return interval_product(left, right);
    case OP_MINIMUM:
        return (Interval){MIN(left.lowest, right.lowest), MIN(left.highest, right.highest)};
    case OP_MAXIMUM:
        return (Interval){MAX(left.lowest, right.lowest), MAX(left.highest, right.highest)};
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
        return right.lowest >= 0 ? towards_zero : ANYTHING;
    case OP_REMAINDER:
        return towards_zero;
    case OP_BIT_AND:
        return right.lowest >= 0 ? (Interval){0, right.highest} : ANYTHING;
    default:
        return ANYTHING;
    }
}

Interval symbolic_interval(const Symbolic *symbolic, const Expr *expr)
{
    if (expr->kind == EXPR_INTEGER)
        return (Interval){expr->integer, expr->integer};
    if (expr->kind == EXPR_VARIABLE) {
        const Interval *known = g_hash_table_lookup(symbolic->counters, expr->variable);
        return known ? *known : ANYTHING;
    }
    if (expr->kind == EXPR_CAST) {
        const Type *from = expr->operands[0]->type;
        return type_is_integral(from) && from->size < type_index->size ? type_interval(from)
                                                                       : ANYTHING;
    }
    if (expr->kind == EXPR_SELECT) {
        Interval first = symbolic_interval(symbolic, expr->operands[1]);
        Interval second = symbolic_interval(symbolic, expr->operands[2]);
        return (Interval){MIN(first.lowest, second.lowest), MAX(first.highest, second.highest)};
    }
    if (expr_is_operation(expr, OP_NEGATE))
        return interval_negated(symbolic_interval(symbolic, expr->operands[0]));
    if (expr->kind != EXPR_BINARY)
        return ANYTHING;
    return binary_interval(expr->op, symbolic_interval(symbolic, expr->operands[0]),
                           symbolic_interval(symbolic, expr->operands[1]));
}
