// Needs the body of a loop; finds what in it differs from lane to lane.
#include "cpu/widener.h"

#include "cpu/cost.h"

typedef struct {
    const Widener *widener;
    bool is_found;
} Search;

static bool find_variation(Expr *expr, void *context)
{
    Search *search = context;
    GHashTable *varying = search->widener->varying;
    if (expr->kind == EXPR_VARIABLE)
        search->is_found |= expr->variable == search->widener->lanes->counter ||
                            g_hash_table_contains(varying, expr->variable);
    if (expr->kind == EXPR_LOAD)
        search->is_found |= g_hash_table_contains(varying, expr->array);
    return !search->is_found;
}

bool widener_varies(const Widener *widener, Expr *expr)
{
    Search search = {widener, false};
    expr_visit(expr, find_variation, &search);
    return search.is_found;
}

static bool find_trap(Expr *expr, void *context)
{
    Search *search = context;
    bool divides =
        expr->kind == EXPR_BINARY && type_is_integral(expr->type) &&
        (expr->op == OP_DIVIDE || expr->op == OP_REMAINDER || expr->op == OP_FLOOR_DIVIDE) &&
        expr->operands[1]->kind != EXPR_INTEGER;
    bool is_load = expr->kind == EXPR_LOAD;
    search->is_found |= expr->kind == EXPR_MATH ||
                        ((divides || is_load) && !widener_varies(search->widener, expr)) ||
                        (is_load && (expr->array->table_depth ||
                                     g_hash_table_contains(search->widener->varying, expr->array)));
    return !search->is_found;
}

bool widener_needs_a_lane(const Widener *widener, Stmt *stmt)
{
    Search search = {widener, stmt_has_loops(stmt)};
    stmt_visit_exprs(stmt, find_trap, &search);
    return search.is_found;
}

typedef struct {
    Widener *widener;
    GHashTable *controls; // What the body declares, to the control that it is declared under
    const Stmt *control;  // The innermost branch or loop on which lanes disagree, or the body
    Stmt *loop;           // The innermost while loop
    const Stmt *loop_control;
    bool has_changed;
} Analysis;

static void make_varying(Analysis *analysis, Expr *target)
{
    Widener *widener = analysis->widener;
    void *object = (void *)place_object(target);
    if (g_hash_table_contains(widener->varying, object))
        return;
    analysis->has_changed = true;
    const Type *type = widener_type(widener, target->type);
    if (target->kind == EXPR_VARIABLE) {
        g_hash_table_insert(widener->varying, object,
                            expr_variable(variable_new(target->variable->name, type)));
        return;
    }
    Array *wide = arena_copy(target->array, sizeof(Array));
    widener->has_failed |= wide->rank == MAX_RANK || wide->element == type_bool;
    if (wide->rank < MAX_RANK)
        wide->extents[wide->rank++] = widener->lanes->lanes;
    wide->alignment = (int)type->size;
    g_hash_table_insert(widener->varying, object, wide);
}

static void analyse_store(Analysis *analysis, Expr *target, Expr *value)
{
    Widener *widener = analysis->widener;
    const void *object = place_object(target);
    const Stmt *home = g_hash_table_lookup(analysis->controls, object);
    if (home && (home != analysis->control || widener_varies(widener, value) ||
                 widener_varies(widener, target)))
        make_varying(analysis, target);
}

static void analyse(Analysis *analysis, Stmt *stmt);

static void analyse_under(Analysis *analysis, Stmt *stmt, bool is_divergent)
{
    const Stmt *control = analysis->control;
    if (is_divergent)
        analysis->control = stmt;
    analyse(analysis, stmt);
    analysis->control = control;
}

static void make_divergent(Analysis *analysis, Stmt *loop)
{
    analysis->has_changed |= g_hash_table_add(analysis->widener->divergent, loop);
}

static void analyse_while(Analysis *analysis, Stmt *loop)
{
    Analysis inner = *analysis;
    if (widener_varies(analysis->widener, loop->repeat.condition))
        make_divergent(&inner, loop);
    if (g_hash_table_contains(analysis->widener->divergent, loop))
        inner.control = loop;
    inner.loop = loop;
    inner.loop_control = inner.control;
    analyse(&inner, loop->repeat.body);
    analysis->has_changed = inner.has_changed;
}

static void analyse(Analysis *analysis, Stmt *stmt)
{
    Widener *widener = analysis->widener;
    if (!stmt)
        return;
    if (stmt_declared(stmt))
        g_hash_table_insert(analysis->controls, stmt_declared(stmt), (void *)analysis->control);
    Expr *target = stmt_target(stmt);
    if (target && target->kind == EXPR_VARIABLE)
        list_add_once(widener->assigned, target->variable);
    if (stmt->kind == STMT_DECLARE && stmt->declare.value) {
        analyse_store(analysis, expr_variable(stmt->declare.variable), stmt->declare.value);
    } else if (target) {
        analyse_store(analysis, target,
                      stmt->kind == STMT_ASSIGN ? stmt->assign.value : stmt->update.value);
    } else if (stmt->kind == STMT_WHILE) {
        analyse_while(analysis, stmt);
    } else if (stmt->kind == STMT_BREAK && analysis->control != analysis->loop_control) {
        make_divergent(analysis, analysis->loop);
    } else {
        bool is_divergent =
            stmt->kind == STMT_IF && widener_varies(widener, stmt->branch.condition);
        FOR_EACH (Stmt, part, stmt_parts(stmt))
            analyse_under(analysis, part, is_divergent);
    }
}

void widener_analyse(Widener *widener, Stmt *body)
{
    Analysis analysis = {.widener = widener, .controls = table_new(), .control = body};
    do {
        analysis.has_changed = false;
        analyse(&analysis, body);
    } while (analysis.has_changed);
}
