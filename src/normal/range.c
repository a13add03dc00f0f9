// Needs an expression from propagate; says what it depends on and between which values it lies.
#include "normal/symbolic.h"

static const Range ANYTHING = {INT64_MIN, INT64_MAX};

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

Range type_range(const Type *type)
{
    return (Range){type_lowest(type), type_highest(type)};
}

bool range_is_within(Range inner, Range outer)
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

static Range range_product(Range left, Range right)
{
    int64_t corners[] = {saturated_product(left.lowest, right.lowest),
                         saturated_product(left.lowest, right.highest),
                         saturated_product(left.highest, right.lowest),
                         saturated_product(left.highest, right.highest)};
    Range product = {INT64_MAX, INT64_MIN};
    for (size_t corner = 0; corner < G_N_ELEMENTS(corners); corner++)
        product =
            (Range){MIN(product.lowest, corners[corner]), MAX(product.highest, corners[corner])};
    return product;
}

static Range range_sum(Range left, Range right)
{
    return (Range){saturated_sum(left.lowest, right.lowest, INT64_MIN),
                   saturated_sum(left.highest, right.highest, INT64_MAX)};
}

static Range range_negated(Range range)
{
    return range_product(range, (Range){-1, -1});
}

static Range binary_range(Operator op, Range left, Range right)
{
    Range towards_zero = {MIN(left.lowest, 0), MAX(left.highest, 0)};
    switch (op) {
    case OP_ADD:
        return range_sum(left, right);
    case OP_SUBTRACT:
        return range_sum(left, range_negated(right));
    case OP_MULTIPLY:
        return range_product(left, right);
    case OP_MINIMUM:
        return (Range){MIN(left.lowest, right.lowest), MIN(left.highest, right.highest)};
    case OP_MAXIMUM:
        return (Range){MAX(left.lowest, right.lowest), MAX(left.highest, right.highest)};
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
        return right.lowest >= 0 ? towards_zero : ANYTHING;
    case OP_REMAINDER:
        return towards_zero;
    case OP_BIT_AND:
        return right.lowest >= 0 ? (Range){0, right.highest} : ANYTHING;
    default:
        return ANYTHING;
    }
}

Range symbolic_range(const Symbolic *symbolic, const Expr *expr)
{
    if (expr->kind == EXPR_INTEGER)
        return (Range){expr->integer, expr->integer};
    if (expr->kind == EXPR_VARIABLE) {
        const Range *known = g_hash_table_lookup(symbolic->counters, expr->variable);
        return known ? *known : ANYTHING;
    }
    if (expr->kind == EXPR_CAST) {
        const Type *from = expr->operands[0]->type;
        return type_is_integral(from) && from->size < type_index->size ? type_range(from)
                                                                       : ANYTHING;
    }
    if (expr->kind == EXPR_SELECT) {
        Range first = symbolic_range(symbolic, expr->operands[1]);
        Range second = symbolic_range(symbolic, expr->operands[2]);
        return (Range){MIN(first.lowest, second.lowest), MAX(first.highest, second.highest)};
    }
    if (expr_is_operation(expr, OP_NEGATE))
        return range_negated(symbolic_range(symbolic, expr->operands[0]));
    if (expr->kind != EXPR_BINARY)
        return ANYTHING;
    return binary_range(expr->op, symbolic_range(symbolic, expr->operands[0]),
                        symbolic_range(symbolic, expr->operands[1]));
}
