// Whether an expression is safe to evaluate where the source would not have, and making it so.
#include "ir/walk.h"

// The lowest number over -1 traps too. Arithmetic in type_index never gives that number.
static Expr *overflows(const Expr *division)
{
    const Type *type = division->type;
    Expr *dividend = division->operands[0];
    if (type != type_int && (type != type_index || dividend->kind != EXPR_VARIABLE))
        return expr_bool(false);
    return expr_and(expr_binary(OP_EQUAL, division->operands[1], expr_integer(type, -1)),
                    expr_binary(OP_EQUAL, dividend, expr_integer(type, type_lowest(type))));
}

static Expr *guard_division(Expr *expr, void *context)
{
    (void)context;
    if (expr->kind != EXPR_BINARY || (expr->op != OP_DIVIDE && expr->op != OP_REMAINDER) ||
        !type_is_integral(expr->type))
        return expr;
    Expr *zero = expr_integer(expr->type, 0);
    Expr *traps = expr_or(expr_binary(OP_EQUAL, expr->operands[1], zero), overflows(expr));
    return expr_select(traps, zero, expr);
}

Expr *expr_without_traps(Expr *expr)
{
    return expr_rewrite(expr, guard_division, NULL);
}

bool expr_may_trap(const Expr *expr)
{
    if (expr->kind == EXPR_DEREFERENCE || expr->kind == EXPR_LOAD)
        return true;
    if (expr_is_division(expr) && type_is_integral(expr->type) &&
        (expr->operands[1]->kind != EXPR_INTEGER || expr->operands[1]->integer <= 0))
        return true;
    for (int index = 0; index < expr->count; index++)
        if (expr_may_trap(expr->operands[index]))
            return true;
    return false;
}
