// Needs a tree whose variables have no scopes; gives the assignments that reach each use.
#include "normal/reaching.h"

typedef struct {
    Reaching result;
    GHashTable *current; // Variable to Definition
    List *exits;         // Definition: after the innermost STMT_WHILE
    Site *site;
} Search;

static Definition *definition_new(Variable *variable, Stmt *stmt)
{
    Definition *definition = ARENA_NEW(Definition);
    *definition = (Definition){.variable = variable, .stmt = stmt};
    definition->sources = stmt ? NULL : list_new();
    return definition;
}

static bool note_use(Expr *expr, void *context)
{
    Search *search = context;
    Definition *reaching =
        expr->kind == EXPR_VARIABLE ? g_hash_table_lookup(search->current, expr->variable) : NULL;
    if (reaching)
        list_add_once(search->site->used, reaching);
    return true;
}

static List *new_joins(Stmt *stmt)
{
    List *joins = list_new();
    FOR_EACH (Variable, variable, stmt_variables_set(stmt))
        list_add(joins, definition_new(variable, NULL));
    return joins;
}

static void add_sources(const Search *search, const List *joins)
{
    FOR_EACH (Definition, join, joins) {
        Definition *source = g_hash_table_lookup(search->current, join->variable);
        if (source)
            list_add_once(join->sources, source);
    }
}

static void make_current(Search *search, const List *joins)
{
    FOR_EACH (Definition, join, joins)
        g_hash_table_insert(search->current, join->variable, join);
}

static void search_statement(Search *search, Stmt *stmt, Site *parent);

static void search_arms(Search *search, Site *site, Stmt *then, Stmt *otherwise)
{
    List *before = new_joins(site->stmt), *after = new_joins(site->stmt);
    add_sources(search, before);
    search_statement(search, then, site);
    add_sources(search, after);
    make_current(search, before);
    search_statement(search, otherwise, site);
    add_sources(search, after);
    make_current(search, after);
}

static void search_loop(Search *search, Site *site)
{
    Stmt *stmt = site->stmt;
    List *exits = search->exits;
    site->joins = new_joins(stmt);
    search->exits = stmt->kind == STMT_WHILE ? new_joins(stmt) : exits;
    add_sources(search, site->joins);
    make_current(search, site->joins);
    search_statement(search, stmt->kind == STMT_WHILE ? stmt->repeat.body : stmt->loop.body, site);
    add_sources(search, site->joins);
    make_current(search, stmt->kind == STMT_WHILE ? search->exits : site->joins);
    search->exits = exits;
}

static void search_statement(Search *search, Stmt *stmt, Site *parent)
{
    if (!stmt)
        return;
    Site *site = search->site = ARENA_NEW(Site);
    *site = (Site){stmt, parent, parent ? parent->depth + 1 : 0, .used = list_new()};
    g_hash_table_insert(search->result.by_statement, stmt, site);
    list_add(search->result.sites, site);
    Variable *variable = stmt_variable_set(stmt);
    if (stmt->kind == STMT_ASSIGN && variable)
        expr_visit(stmt->assign.value, note_use, search);
    else if (stmt->kind != STMT_BLOCK)
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            expr_visit(expr, note_use, search);

    if (stmt->kind == STMT_BLOCK)
        FOR_EACH (Stmt, child, stmt->children)
            search_statement(search, child, site);
    else if (stmt->kind == STMT_IF)
        search_arms(search, site, stmt->branch.then, stmt->branch.otherwise);
    else if (stmt->kind == STMT_UPDATE && stmt->update.on_win)
        search_arms(search, site, stmt->update.on_win, NULL);
    else if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE)
        search_loop(search, site);
    else if (stmt->kind == STMT_BREAK)
        add_sources(search, search->exits);
    if (variable) {
        site->made = definition_new(variable, stmt);
        g_hash_table_insert(search->current, variable, site->made);
    }
}

Reaching reaching_find(Stmt *tree)
{
    Search search = {.result = {table_new(), list_new()}, .current = table_new()};
    search_statement(&search, tree, NULL);
    return search.result;
}

Site *reaching_site(const Reaching *reaching, const Stmt *stmt)
{
    return g_hash_table_lookup(reaching->by_statement, stmt);
}

Effect stmt_first_effect(Stmt *stmt, const Variable *variable)
{
    if (!stmt)
        return EFFECT_NONE;
    if (stmt->kind == STMT_BLOCK) {
        bool may_have_left = false;
        FOR_EACH (Stmt, child, stmt->children) {
            Effect effect = stmt_first_effect(child, variable);
            if (effect != EFFECT_NONE)
                return effect == EFFECT_REPLACES && may_have_left ? EFFECT_NONE : effect;
            may_have_left |= list_count(stmt_own_breaks(child)) > 0;
        }
        return EFFECT_NONE;
    }
    if (stmt->kind != STMT_UPDATE && stmt_variable_set(stmt) == variable)
        return stmt->kind == STMT_ASSIGN && expr_mentions(stmt->assign.value, variable)
                   ? EFFECT_READS
                   : EFFECT_REPLACES;
    FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
        if (expr_mentions(expr, variable))
            return EFFECT_READS;
    int replacing = 0;
    FOR_EACH (Stmt, part, stmt_parts(stmt)) {
        Effect effect = stmt_first_effect(part, variable);
        if (effect == EFFECT_READS)
            return effect;
        replacing += effect == EFFECT_REPLACES;
    }
    return replacing == 2 ? EFFECT_REPLACES : EFFECT_NONE;
}
