// Finding nodes in a tree, and what it uses from outside.
#include "ir/walk.h"

typedef struct {
    int kind;
    List *found;
} Search;

static bool collect_expr(Expr *expr, void *context)
{
    Search *search = context;
    if ((int)expr->kind == search->kind)
        list_add(search->found, expr);
    return true;
}

static bool collect_stmt(Stmt *stmt, void *context)
{
    Search *search = context;
    if ((int)stmt->kind == search->kind)
        list_add(search->found, stmt);
    return true;
}

List *expr_find(Expr *expr, ExprKind kind)
{
    Search search = {(int)kind, list_new()};
    expr_visit(expr, collect_expr, &search);
    return search.found;
}

List *stmt_find(Stmt *stmt, StmtKind kind)
{
    Search search = {(int)kind, list_new()};
    stmt_visit(stmt, collect_stmt, &search);
    return search.found;
}

List *stmt_find_exprs(Stmt *stmt, ExprKind kind)
{
    Search search = {(int)kind, list_new()};
    stmt_visit_exprs(stmt, collect_expr, &search);
    return search.found;
}

typedef struct {
    const Variable *variable;
    const List *variables;
    bool is_found;
} Mention;

static bool look_for_mention(Expr *expr, void *context)
{
    Mention *mention = context;
    if (expr->kind == EXPR_VARIABLE &&
        (expr->variable == mention->variable || list_has(mention->variables, expr->variable)))
        mention->is_found = true;
    return !mention->is_found;
}

bool expr_note_variable(Expr *expr, void *set)
{
    if (expr->kind == EXPR_VARIABLE)
        g_hash_table_add(set, expr->variable);
    return true;
}

bool expr_mentions(Expr *expr, const Variable *variable)
{
    Mention mention = {.variable = variable};
    expr_visit(expr, look_for_mention, &mention);
    return mention.is_found;
}

bool expr_mentions_any(Expr *expr, const List *variables)
{
    Mention mention = {.variables = variables};
    expr_visit(expr, look_for_mention, &mention);
    return mention.is_found;
}

bool stmt_mentions(Stmt *stmt, const Variable *variable)
{
    Mention mention = {.variable = variable};
    stmt_visit_exprs(stmt, look_for_mention, &mention);
    return mention.is_found;
}

typedef struct {
    Uses uses;
    List *declared;
} UseSearch;

static void note_use(UseSearch *search, const Expr *expr, List *variables, List *arrays)
{
    if (expr->kind == EXPR_VARIABLE && !list_has(search->declared, expr->variable))
        list_add_once(variables, expr->variable);
    if (expr->kind == EXPR_LOAD && !list_has(search->declared, expr->array))
        list_add_once(arrays, expr->array);
}

static bool note_read(Expr *expr, void *context)
{
    UseSearch *search = context;
    note_use(search, expr, search->uses.variables_read, search->uses.arrays_read);
    return true;
}

static void note_write(UseSearch *search, const Expr *target)
{
    note_use(search, target, search->uses.variables_written, search->uses.arrays_written);
    for (int index = 0; index < target->count; index++)
        expr_visit(target->operands[index], note_read, search);
}

static bool note_stmt(Stmt *stmt, void *context)
{
    UseSearch *search = context;
    if (stmt_declared(stmt))
        list_add(search->declared, stmt_declared(stmt));
    if (stmt->kind == STMT_ASSIGN)
        expr_visit(stmt->assign.value, note_read, search);
    else if (stmt->kind != STMT_BLOCK)
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            expr_visit(expr, note_read, search);
    if (stmt_target(stmt))
        note_write(search, stmt_target(stmt));
    return true;
}

static UseSearch use_search_new(void)
{
    return (UseSearch){{list_new(), list_new(), list_new(), list_new()}, list_new()};
}

Uses stmt_uses(Stmt *stmt)
{
    UseSearch search = use_search_new();
    stmt_visit(stmt, note_stmt, &search);
    return search.uses;
}

Uses expr_uses(Expr *expr)
{
    UseSearch search = use_search_new();
    expr_visit(expr, note_read, &search);
    return search.uses;
}

int expr_size(const Expr *expr, int limit)
{
    int size = 1;
    for (int index = 0; index < expr->count && size <= limit; index++)
        size += expr_size(expr->operands[index], limit - size);
    return size;
}

bool expr_size_exceeds(Expr *expr, int limit)
{
    return expr && expr_size(expr, limit) > limit;
}

static bool note_assigned(Stmt *stmt, void *assigned)
{
    if (stmt_target(stmt))
        list_add_once(assigned, place_object(stmt_target(stmt)));
    return true;
}

List *stmt_assigned(Stmt *stmt)
{
    List *assigned = list_new();
    stmt_visit(stmt, note_assigned, assigned);
    return assigned;
}

List *declared_variables(Stmt *stmt)
{
    List *variables = list_new();
    FOR_EACH (const Stmt, declaration, stmt_find(stmt, STMT_DECLARE))
        list_add(variables, declaration->declare.variable);
    FOR_EACH (const Stmt, loop, stmt_find(stmt, STMT_FOR))
        list_add(variables, loop->loop.counter);
    return variables;
}

static bool look_for_loop(Stmt *stmt, void *is_found)
{
    *(bool *)is_found |= stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE;
    return !*(bool *)is_found;
}

List *stmt_targets(Stmt *stmt)
{
    List *stores = stmt_find(stmt, STMT_ASSIGN), *targets = list_new();
    list_add_all(stores, stmt_find(stmt, STMT_UPDATE));
    FOR_EACH (const Stmt, store, stores)
        list_add(targets, stmt_target(store));
    return targets;
}

bool stmt_has_loops(Stmt *stmt)
{
    bool is_found = false;
    stmt_visit(stmt, look_for_loop, &is_found);
    return is_found;
}

static bool note_source_loops(Stmt *stmt, void *loops)
{
    for (const SourceLoop *loop = stmt->origin; loop; loop = loop->parent)
        list_add_once(loops, loop);
    return true;
}

List *stmt_source_loops(Stmt *stmt)
{
    List *loops = list_new();
    stmt_visit(stmt, note_source_loops, loops);
    return loops;
}

List *stmt_source_nests(Stmt *stmt)
{
    List *nests = list_new();
    FOR_EACH (const SourceLoop, loop, stmt_source_loops(stmt))
        if (loop->parent == NULL)
            list_add(nests, loop);
    return nests;
}

static bool note_sure_load(Expr *expr, void *loads)
{
    bool is_lazy = expr->kind == EXPR_SELECT || expr_is_operation(expr, OP_AND) ||
                   expr_is_operation(expr, OP_OR);
    if (is_lazy)
        expr_visit(expr->operands[0], note_sure_load, loads);
    else if (expr->kind == EXPR_LOAD)
        list_add(loads, expr);
    return !is_lazy;
}

List *expr_sure_loads(Expr *expr)
{
    List *loads = list_new();
    expr_visit(expr, note_sure_load, loads);
    return loads;
}
