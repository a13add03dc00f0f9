// Replacing variables and arrays throughout a tree.
#include "ir/walk.h"

static Expr *substitute_node(Expr *expr, void *replacements)
{
    if (expr->kind == EXPR_VARIABLE) {
        Expr *replacement = g_hash_table_lookup(replacements, expr->variable);
        return replacement ? replacement : expr;
    }
    Array *array = expr->kind == EXPR_LOAD ? g_hash_table_lookup(replacements, expr->array) : NULL;
    if (!array)
        return expr;
    Expr *load = arena_copy(expr, sizeof *expr);
    load->array = array;
    return load;
}

Expr *expr_substitute(Expr *expr, GHashTable *replacements)
{
    return expr_rewrite(expr, substitute_node, replacements);
}

Stmt *stmt_substitute(Stmt *stmt, GHashTable *replacements)
{
    return stmt_rewrite_exprs(stmt, substitute_node, replacements);
}

typedef struct {
    Expr *from, *to;
} Replacement;

static Expr *replace_node(Expr *expr, void *context)
{
    const Replacement *replacement = context;
    return expr_equal(expr, replacement->from) ? replacement->to : expr;
}

Expr *expr_replace_expr(Expr *expr, Expr *from, Expr *to)
{
    return expr_rewrite(expr, replace_node, &(Replacement){from, to});
}

Stmt *stmt_replace_expr(Stmt *stmt, Expr *from, Expr *to)
{
    return stmt_rewrite_exprs(stmt, replace_node, &(Replacement){from, to});
}

Expr *expr_replace(Expr *expr, Variable *variable, Expr *value)
{
    return expr_replace_expr(expr, expr_variable(variable), value);
}

Stmt *stmt_replace(Stmt *stmt, Variable *variable, Expr *value)
{
    return stmt_replace_expr(stmt, expr_variable(variable), value);
}

static void renew_variable(Variable **variable, GHashTable *replacements)
{
    Expr *known = g_hash_table_lookup(replacements, *variable);
    if (!known) {
        known = expr_variable(arena_copy(*variable, sizeof(Variable)));
        g_hash_table_insert(replacements, *variable, known);
    }
    *variable = known->variable;
}

static Stmt *renew_declaration(Stmt *stmt, void *replacements)
{
    if (stmt->kind == STMT_DECLARE)
        renew_variable(&stmt->declare.variable, replacements);
    if (stmt->kind == STMT_FOR)
        renew_variable(&stmt->loop.counter, replacements);
    if (stmt->kind == STMT_DECLARE_ARRAY) {
        if (!g_hash_table_contains(replacements, stmt->array))
            g_hash_table_insert(replacements, stmt->array, arena_copy(stmt->array, sizeof(Array)));
        stmt->array = g_hash_table_lookup(replacements, stmt->array);
    }
    return stmt;
}

Stmt *stmt_clone(Stmt *stmt)
{
    GHashTable *replacements = table_new();
    Stmt *renewed = stmt_rewrite(stmt, renew_declaration, replacements);
    return stmt_substitute(renewed, replacements);
}

static Stmt *spell_out_winner(Stmt *stmt, void *context)
{
    (void)context;
    return stmt->kind == STMT_UPDATE && stmt->update.on_win ? update_spelled_out(stmt) : stmt;
}

Stmt *stmt_spell_out_winners(Stmt *stmt)
{
    return stmt_rewrite(stmt, spell_out_winner, NULL);
}
