// Builds source trees, and answers small questions about them; see source.h.
#include "ir/source.h"

#include "ir/walk.h"

Source *source_unplaced(Location location, const char *doubt)
{
    Source source = {location,          .begin = -1,     .end = -1,
                     .whole_begin = -1, .whole_end = -1, .doubt = doubt};
    return arena_copy(&source, sizeof source);
}

Expr *expr_call(const Function *function, const Type *type, int count, Expr *const *arguments)
{
    Expr *call = expr_new(EXPR_CALL, type, count, arguments);
    call->function = (Function *)function;
    return call;
}

Expr *expr_null(const Type *pointer)
{
    return expr_new(EXPR_CAST, pointer, 1, (Expr *[]){expr_index(0)});
}

bool expr_is_object(const Expr *expr)
{
    return expr->kind == EXPR_VARIABLE || expr->kind == EXPR_DEREFERENCE ||
           expr->kind == EXPR_MEMBER;
}

bool expr_is_constant_table(const Expr *expr)
{
    for (int index = 0; index < expr->count; index++)
        if (!expr_is_constant_table(expr->operands[index]))
            return false;
    return expr->kind == EXPR_LIST || expr_is_constant(expr);
}

const Pragma *stmt_pragma(const Stmt *stmt, PragmaKind kind)
{
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        if (pragma->kind == kind)
            return pragma;
    return NULL;
}

const Pragma *stmt_team_pragma(const Stmt *stmt, TeamRole role)
{
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        if (pragma->role == role)
            return pragma;
    return NULL;
}

bool stmt_has_way_in(Stmt *stmt)
{
    return list_count(stmt_find(stmt, STMT_LABEL)) > 0 ||
           list_count(stmt_find(stmt, STMT_CASE)) > 0;
}
