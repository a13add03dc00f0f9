// Makes an expression safe to evaluate where the source would not have.
#include "ir/walk.h"

static Expr *guard_division(Expr *expr, void *context)
{
    (void)context;
    if (expr->kind != EXPR_BINARY || (expr->op != OP_DIVIDE && expr->op != OP_REMAINDER) ||
        !type_is_integral(expr->type) || expr->operands[1]->kind == EXPR_INTEGER)
        return expr;
    Expr *zero = expr_integer(expr->type, 0);
    return expr_select(expr_binary(OP_EQUAL, expr->operands[1], zero), zero, expr);
}

Expr *expr_without_traps(Expr *expr)
{
    return expr_rewrite(expr, guard_division, NULL);
}
