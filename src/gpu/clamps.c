// Needs code; gives it with each clamped index worked out once, before the first statement of its
// block that needs it. A read through a window would otherwise spell it three times.
//
//     s += a[min(x + 1, w - 1)];    =>    x_clamped = min(x + 1, w - 1);  s += a[x_clamped];
#include "gpu/clamps.h"

typedef struct {
    const List *assigned; // Anywhere in the code
    Stmt *block;
} Namer;

static bool is_clamp(const Namer *namer, Expr *expr)
{
    bool chooses = expr->kind == EXPR_SELECT || expr_is_operation(expr, OP_MINIMUM) ||
                   expr_is_operation(expr, OP_MAXIMUM);
    return chooses && expr->type == type_index && !has_loads(expr) &&
           list_count(expr_uses(expr).variables_read) > 0 &&
           !expr_mentions_any(expr, namer->assigned) && expr_without_traps(expr) == expr;
}

static Expr *name_clamp(Expr *expr, void *context)
{
    const Namer *namer = context;
    if (!is_clamp(namer, expr))
        return expr_map(expr, name_clamp, context);
    FOR_EACH (const Stmt, earlier, namer->block->children)
        if (earlier->kind == STMT_DECLARE && earlier->declare.value &&
            expr_equal(earlier->declare.value, expr) &&
            !list_has(namer->assigned, earlier->declare.variable))
            return expr_variable(earlier->declare.variable);
    const Variable *first = list_at(expr_uses(expr).variables_read, 0);
    return stmt_let(namer->block, arena_printf("%s_clamped", first->name), expr);
}

static Stmt *name_in_block(Stmt *code, void *assigned)
{
    Namer namer = {assigned, stmt_block(NULL)};
    FOR_EACH (Stmt, child, stmt_children(code)) {
        Stmt *renamed = child->kind == STMT_BLOCK ? name_in_block(child, assigned)
                                                  : stmt_map_parts(child, name_in_block, assigned);
        bool is_named = child->kind == STMT_DECLARE && child->declare.value &&
                        is_clamp(&namer, child->declare.value);
        if (!is_named && list_count(stmt_parts(child)) == 0)
            renamed = stmt_map_exprs(child, name_clamp, &namer);
        stmt_append(namer.block, renamed);
    }
    return namer.block;
}

Stmt *with_clamps_named(Stmt *code)
{
    return name_in_block(code, stmt_assigned(code));
}
