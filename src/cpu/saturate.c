// Needs a loop's body; gives minima and maxima for the choices that only limit a value, since each
// is one vector instruction.
//
//     v < 0 ? 0 : v > 255 ? 255 : (int)(v + 0.5f)    =>    (int)(min(max(v, 0), 255) + 0.5f)
#include "cpu/loops.h"

#include <math.h>

// Folds those operations on reals that no fused multiply-add can change.
static Expr *fold_real(Expr *expr, void *context)
{
    (void)context;
    if (expr->count == 0 || expr->operands[0]->kind != EXPR_REAL)
        return expr;
    double left = expr->operands[0]->real;
    if (expr->kind == EXPR_CAST && expr->type->kind == TYPE_INTEGER) {
        bool fits = left > (double)type_lowest(expr->type) - 1 &&
                    left < (double)type_highest(expr->type) + 1;
        return fits ? expr_integer(expr->type, (int64_t)left) : expr;
    }
    if (expr->kind != EXPR_BINARY || expr->operands[1]->kind != EXPR_REAL)
        return expr;
    double right = expr->operands[1]->real;
    if (expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM)
        return expr->operands[expr->op == OP_MINIMUM ? right < left : right > left];
    if (expr->op == OP_ADD || expr->op == OP_SUBTRACT)
        return expr_real(expr->type, expr->op == OP_ADD ? left + right : left - right);
    return expr;
}

// Whether an expression may be evaluated wherever its part `value` may.
static bool needs_only(Expr *expr, Expr *value)
{
    Expr *rest = expr_replace_expr(expr, value, expr_variable(variable_new("value", value->type)));
    return list_count(expr_find(rest, EXPR_LOAD)) == 0 && expr_without_traps(rest) == rest;
}

// Whether `other` comes to `chosen` where `value` is at its limit.
static bool meet_at_limit(Expr *value, Expr *limit, Expr *chosen, Expr *other)
{
    if (expr_is_constant(value) || !expr_is_constant(limit) || !expr_is_constant(chosen) ||
        !needs_only(other, value))
        return false;
    const Expr *there = expr_rewrite(expr_replace_expr(other, value, limit), fold_real, NULL);
    return expr_equal(there, chosen) &&
           (there->kind != EXPR_REAL || signbit(there->real) == signbit(chosen->real));
}

static Expr *use_extreme(Expr *expr, void *context)
{
    (void)context;
    const Expr *test = expr->kind == EXPR_SELECT ? expr->operands[0] : NULL;
    if (!test || test->kind != EXPR_BINARY || !operator_is_comparison(test->op) ||
        test->op == OP_EQUAL || test->op == OP_NOT_EQUAL)
        return expr;
    const Type *type = test->operands[0]->type;
    bool is_less = test->op == OP_LESS || test->op == OP_LESS_EQUAL;
    bool is_strict = test->op == OP_LESS || test->op == OP_GREATER;
    // Reals that are equal may be zeros of different signs.
    if (type == type_index || (type->kind != TYPE_INTEGER && !(type_is_float(type) && is_strict)))
        return expr;
    for (int side = 0; side < 2; side++) {
        Expr *value = test->operands[side], *limit = test->operands[1 - side];
        Expr *limited = expr_binary(is_less == (side == 0) ? OP_MAXIMUM : OP_MINIMUM, value, limit);
        if (expr_equal(value, expr_cast(type, expr->operands[2])) &&
            expr_equal(limit, expr_cast(type, expr->operands[1])) &&
            (expr->type == type || type_promoted(expr->type) == type))
            return expr_cast(expr->type, limited);
        if (meet_at_limit(value, limit, expr->operands[1], expr->operands[2]))
            return expr_replace_expr(expr->operands[2], value, limited);
    }
    return expr;
}

Stmt *body_saturate(Stmt *body)
{
    return stmt_rewrite_exprs(body, use_extreme, NULL);
}
