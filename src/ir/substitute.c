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
    const Variable *variable;
    Expr *value;
} Replacement;

static Expr *replace_node(Expr *expr, void *context)
{
    const Replacement *replacement = context;
    bool matches = expr->kind == EXPR_VARIABLE && expr->variable == replacement->variable;
    return matches ? replacement->value : expr;
}

Expr *expr_replace(Expr *expr, Variable *variable, Expr *value)
{
    return expr_rewrite(expr, replace_node, &(Replacement){variable, value});
}

Stmt *stmt_replace(Stmt *stmt, Variable *variable, Expr *value)
{
    return stmt_rewrite_exprs(stmt, replace_node, &(Replacement){variable, value});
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
