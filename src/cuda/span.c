// Needs the spans of operands; gives that of the result, as declarations for the host.
#include "cuda/span.h"

#include "ir/walk.h"

#include <math.h>

static const double BEYOND = 0x1p64;
static const double MOST_EXACT = 0x1p52; // Larger values count as unknown

Expr *span_number(double value)
{
    return expr_real(type_double, value);
}

// The builders leave arithmetic on reals alone.
static Expr *fold_constants(Expr *expr, void *context)
{
    (void)context;
    if (expr->kind != EXPR_BINARY || expr->operands[1]->kind != EXPR_REAL)
        return expr;
    Operator op = expr->op;
    double right = expr->operands[1]->real;
    if ((op == OP_ADD || op == OP_SUBTRACT) ? right == 0
                                            : (op == OP_MULTIPLY || op == OP_DIVIDE) && right == 1)
        return expr->operands[0];
    if (expr->operands[0]->kind != EXPR_REAL)
        return expr;
    double left = expr->operands[0]->real;
    if (op == OP_LESS_EQUAL || op == OP_GREATER_EQUAL)
        return expr_bool(op == OP_LESS_EQUAL ? left <= right : left >= right);
    if (op == OP_MINIMUM || op == OP_MAXIMUM)
        return span_number(op == OP_MINIMUM ? fmin(left, right) : fmax(left, right));
    if (op == OP_ADD || op == OP_SUBTRACT)
        return span_number(op == OP_ADD ? left + right : left - right);
    return op == OP_MULTIPLY && isfinite(left * right) ? span_number(left * right) : expr;
}

Expr *span_let(Stmt *lets, Expr *value)
{
    value = expr_rewrite(value, fold_constants, NULL);
    if (value->count == 0)
        return value;
    FOR_EACH (const Stmt, known, lets->children)
        if (expr_equal(known->declare.value, value))
            return expr_variable(known->declare.variable);
    return stmt_let(lets, value->type == type_bool ? "holds" : "bound", value);
}

static void add_variables(GHashTable *set, Expr *expr)
{
    FOR_EACH (const Expr, use, expr_find(expr, EXPR_VARIABLE))
        g_hash_table_add(set, use->variable);
}

Stmt *span_needed_lets(const Stmt *lets, const List *results)
{
    GHashTable *needed = table_new();
    FOR_EACH (Expr, result, results)
        add_variables(needed, result);
    for (int index = list_count(lets->children) - 1; index >= 0; index--) {
        const Stmt *let = list_at(lets->children, index);
        if (g_hash_table_contains(needed, let->declare.variable))
            add_variables(needed, let->declare.value);
    }
    Stmt *kept = stmt_block(NULL);
    FOR_EACH (Stmt, let, lets->children)
        if (g_hash_table_contains(needed, let->declare.variable))
            stmt_append(kept, let);
    return kept;
}

static Span between(Stmt *lets, Expr *lower, Expr *upper)
{
    return (Span){span_let(lets, lower), span_let(lets, upper)};
}

static Span chosen(Stmt *lets, Expr *condition, Span if_true, Span if_false)
{
    condition = span_let(lets, condition);
    return between(lets, expr_select(condition, if_true.lower, if_false.lower),
                   expr_select(condition, if_true.upper, if_false.upper));
}

static Expr *is_at_least(Expr *value, double least)
{
    return expr_binary(OP_GREATER_EQUAL, value, span_number(least));
}

Span span_point(Expr *value)
{
    return (Span){value, value};
}

Span span_of_type(const Type *type)
{
    if (type->size == 8 || !type_is_integral(type)) {
        bool is_unsigned = type->kind == TYPE_INTEGER && !type->is_signed;
        return (Span){span_number(is_unsigned ? 0 : -BEYOND), span_number(BEYOND)};
    }
    return (Span){span_number((double)type_lowest(type)), span_number((double)type_highest(type))};
}

Expr *span_fits(Span span, const Type *type)
{
    Span all = span_of_type(type);
    return expr_and(
        is_at_least(span.lower, fmax(all.lower->real, -MOST_EXACT)),
        expr_binary(OP_LESS_EQUAL, span.upper, span_number(fmin(all.upper->real, MOST_EXACT))));
}

Span span_wrapped(Stmt *lets, Span span, const Type *type)
{
    return chosen(lets, span_fits(span, type), span, span_of_type(type));
}

Span span_join(Stmt *lets, Span first, Span second)
{
    return between(lets, expr_minimum(first.lower, second.lower),
                   expr_maximum(first.upper, second.upper));
}

Span span_meet(Stmt *lets, Span first, Span second)
{
    return between(lets, expr_maximum(first.lower, second.lower),
                   expr_minimum(first.upper, second.upper));
}

Span span_where(Stmt *lets, Span span, Expr *condition)
{
    return chosen(lets, condition, span, (Span){span_number(BEYOND), span_number(-BEYOND)});
}

// For an operator that only rises or only falls with each operand.
static Span over_corners(Stmt *lets, Operator op, Span left, Span right)
{
    if (right.lower == right.upper && right.lower->kind == EXPR_REAL && right.lower->real >= 0)
        return between(lets, expr_binary(op, left.lower, right.lower),
                       expr_binary(op, left.upper, right.lower));
    Span whole = {0};
    for (int corner = 0; corner < 4; corner++) {
        Span one = span_point(span_let(lets, expr_binary(op, corner & 1 ? left.upper : left.lower,
                                                         corner & 2 ? right.upper : right.lower)));
        whole = corner > 0 ? span_join(lets, whole, one) : one;
    }
    return whole;
}

static Span through(Stmt *lets, const char *function, Span span)
{
    return between(lets, expr_math(function, type_double, 1, &span.lower),
                   expr_math(function, type_double, 1, &span.upper));
}

static Span quotient(Stmt *lets, const char *rounding, Span left, Span right, const Type *type)
{
    Span divisor = span_meet(lets, right, (Span){span_number(1), span_number(BEYOND)});
    Span exact = through(lets, rounding, over_corners(lets, OP_DIVIDE, left, divisor));
    return chosen(lets, is_at_least(right.lower, 1), exact, span_of_type(type));
}

// It is exact where all the dividends have one quotient.
static Span remainder_of(Stmt *lets, Span left, Span right, const Type *type)
{
    Span turns = quotient(lets, "trunc", left, right, type);
    Span rest =
        span_apply(lets, OP_SUBTRACT, left, over_corners(lets, OP_MULTIPLY, turns, right), type);
    Expr *most = expr_subtract(right.upper, span_number(1));
    Span any = between(
        lets, expr_select(is_at_least(left.lower, 0), span_number(0), expr_unary(OP_NEGATE, most)),
        most);
    Span narrow = chosen(lets, span_fits(left, type), span_meet(lets, rest, any), any);
    return chosen(lets, is_at_least(right.lower, 1), narrow, span_of_type(type));
}

static Span power_of_two(Stmt *lets, Span count)
{
    if (count.lower == count.upper && count.lower->kind == EXPR_REAL)
        return span_point(span_number(exp2(count.lower->real)));
    return through(lets, "exp2", count);
}

static Span shifted(Stmt *lets, Operator op, Span left, Span count, const Type *type)
{
    Expr *is_defined = expr_and(is_at_least(count.lower, 0),
                                expr_less(count.upper, span_number(8 * (double)type->size)));
    Span factor = power_of_two(lets, count);
    Span result = op == OP_SHIFT_LEFT
                      ? span_wrapped(lets, over_corners(lets, OP_MULTIPLY, left, factor), type)
                      : through(lets, "floor", over_corners(lets, OP_DIVIDE, left, factor));
    return chosen(lets, is_defined, result, span_of_type(type));
}

static Span bitwise(Stmt *lets, Operator op, Span left, Span right, const Type *type)
{
    Span result = span_of_type(type);
    if (op == OP_BIT_AND) {
        result =
            chosen(lets, is_at_least(left.lower, 0), (Span){span_number(0), left.upper}, result);
        Span masked = between(lets, span_number(0), expr_minimum(result.upper, right.upper));
        return chosen(lets, is_at_least(right.lower, 0), masked, result);
    }
    // Each operand changes the other by no more than its own value.
    Expr *lower = op == OP_BIT_OR
                      ? expr_maximum(left.lower, right.lower)
                      : expr_maximum(span_number(0), expr_subtract(left.lower, right.upper));
    Span near = between(lets, lower, expr_add(left.upper, right.upper));
    return chosen(lets, expr_and(is_at_least(left.lower, 0), is_at_least(right.lower, 0)),
                  span_wrapped(lets, near, type), result);
}

Span span_apply(Stmt *lets, Operator op, Span left, Span right, const Type *type)
{
    if (op == OP_ADD || op == OP_MINIMUM || op == OP_MAXIMUM)
        return between(lets, expr_binary(op, left.lower, right.lower),
                       expr_binary(op, left.upper, right.upper));
    if (op == OP_SUBTRACT)
        return between(lets, expr_subtract(left.lower, right.upper),
                       expr_subtract(left.upper, right.lower));
    if (op == OP_MULTIPLY)
        return left.lower->kind == EXPR_REAL ? over_corners(lets, op, right, left)
                                             : over_corners(lets, op, left, right);
    if (op == OP_DIVIDE)
        return quotient(lets, "trunc", left, right, type);
    if (op == OP_REMAINDER)
        return remainder_of(lets, left, right, type);
    if (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT)
        return shifted(lets, op, left, right, type);
    if (op == OP_BIT_AND || op == OP_BIT_OR || op == OP_BIT_XOR)
        return bitwise(lets, op, left, right, type);
    return span_of_type(type);
}
