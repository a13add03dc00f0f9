// Needs a region's routines; gives the multiplications that must be rounded by themselves. A fused
// multiply-add moves a result by its last bit, which may then change a subscript or a loop's count.
#include "emit/device.h"

#include "ir/walk.h"

typedef struct {
    GHashTable *exact;
    bool has_grown;
} Search;

static const void *place_of(const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return expr->variable;
    return expr->kind == EXPR_LOAD ? expr->array : NULL;
}

static bool is_step_function(const Expr *expr)
{
    static const char *const NAMES[] = {"floor",     "ceil", "trunc",     "round", "rint",
                                        "nearbyint", "fmod", "remainder", NULL};
    return expr->kind == EXPR_MATH && g_strv_contains(NAMES, expr->name);
}

// Whether the least change of a float operand can make this node jump.
static bool is_discontinuous(const Expr *expr)
{
    return expr->count > 0 && expr->kind != EXPR_INTRINSIC &&
           type_is_float(expr->operands[0]->type) &&
           (!type_is_float(expr->type) || is_step_function(expr));
}

static bool needs_exact_value(const Stmt *stmt, GHashTable *exact)
{
    if (stmt->kind == STMT_UPDATE)
        return stmt->update.is_ordered || stmt->update.on_win;
    if (stmt->kind == STMT_ASSIGN)
        return g_hash_table_contains(exact, place_of(stmt->assign.target));
    return stmt->kind == STMT_DECLARE && g_hash_table_contains(exact, stmt->declare.variable);
}

static void mark(Search *search, const Expr *expr, bool is_exact)
{
    if (is_exact && type_is_float(type_lane(expr->type)) && place_of(expr))
        search->has_grown |= g_hash_table_add(search->exact, (void *)place_of(expr));
    for (int index = 0; index < expr->count; index++)
        mark(search, expr->operands[index], is_exact || is_discontinuous(expr));
}

static bool mark_stmt(Stmt *stmt, void *context)
{
    Search *search = context;
    FOR_EACH (const Expr, expr, stmt_own_exprs(stmt))
        mark(search, expr, needs_exact_value(stmt, search->exact));
    return true;
}

GHashTable *exact_values_find(const List *routines)
{
    Search search = {table_new(), true};
    while (search.has_grown) {
        search.has_grown = false;
        FOR_EACH (const Routine, routine, routines)
            stmt_visit(routine->body, mark_stmt, &search);
    }
    return search.exact;
}

static Expr *round_product(Expr *expr, void *context)
{
    (void)context;
    if (expr->kind == EXPR_BINARY && expr->op == OP_MULTIPLY && type_is_float(expr->type))
        return expr_intrinsic("rounded_product", expr->type, 2, expr->operands);
    return expr;
}

static Expr *round_all(Expr *expr, void *context)
{
    return expr_rewrite(expr, round_product, context);
}

static Expr *round_before_jumps(Expr *expr, void *context)
{
    return expr_map(expr, is_discontinuous(expr) ? round_all : round_before_jumps, context);
}

static Stmt *keep_stmt(Stmt *stmt, void *exact)
{
    if (exact && !needs_exact_value(stmt, exact))
        return stmt_map_exprs(stmt, round_before_jumps, NULL);
    const Update *update = stmt->kind == STMT_UPDATE ? &stmt->update : NULL;
    if (update && update->op == OP_MULTIPLY && !update->is_atomic)
        stmt = update_spelled_out(stmt);
    return stmt_map_exprs(stmt, round_all, NULL);
}

Stmt *exact_values_keep(Stmt *body, GHashTable *exact)
{
    return stmt_rewrite(body, keep_stmt, exact);
}
