// Needs a branch that ends the program, such as an assertion's; gives a check for the guard. If the
// check might fail the original runs, and stops just where it always did.
#include "normal/lower.h"

// A CUDA kernel has no original to fall back on.
bool lower_expr_stops(const Lowering *lowering, const Expr *expr)
{
    expr = expr_without_casts((Expr *)expr);
    return !lowering->draft->lower_special &&
           (call_is_among(expr, "__assert_fail abort exit _exit _Exit trap unreachable "
                                "std::terminate std::__throw_out_of_range_fmt") ||
            (expr->kind == EXPR_OPAQUE && g_str_equal(expr->name, "a throw")));
}

// What comes first in a block, such as a message, does not matter: no kernel gets that far.
bool lower_stmt_stops(const Lowering *lowering, Stmt *stmt)
{
    if (stmt && stmt->kind == STMT_BLOCK)
        return list_count(stmt->children) > 0 &&
               lower_stmt_stops(lowering, list_last(stmt->children)) && !stmt_has_way_in(stmt);
    return stmt && stmt->kind == STMT_EVALUATE && lower_expr_stops(lowering, stmt->expr);
}

void lower_check(Lowering *lowering, Expr *condition)
{
    lower_emit(lowering,
               stmt_marker("check", 2, (Expr *[]){condition, expr_index(lowering->line)}));
}
