// Needs a tree whose variables have no scopes; gives each web of assignments and uses a variable of
// its own, declared in the innermost block that holds it. The web of a result becomes a cell.
#include "normal/reaching.h"

typedef struct {
    Expr *place;
    Site *block; // The innermost that holds the whole web
    Site *first;
    Capture *capture; // Of a cell
} Web;

typedef struct {
    Draft *draft;
    Reaching reaching;
    GHashTable *webs;    // By leading Definition
    GHashTable *waiting; // Statement to a List of the webs that are declared just before it
} Scalars;

static Definition *leader_of(Definition *definition)
{
    while (definition->leader) {
        if (definition->leader->leader)
            definition->leader = definition->leader->leader;
        definition = definition->leader;
    }
    return definition;
}

static void unite(Definition *first, Definition *second)
{
    if (leader_of(first) != leader_of(second))
        leader_of(second)->leader = leader_of(first);
}

static void unite_sources(Definition *definition)
{
    if (definition->is_marked)
        return;
    definition->is_marked = true;
    FOR_EACH (Definition, source, definition->sources) {
        unite(definition, source);
        unite_sources(source);
    }
}

static Site *common_block(Site *first, Site *second)
{
    while (first != second || first->stmt->kind != STMT_BLOCK) {
        if (first->depth >= second->depth)
            first = first->parent;
        else
            second = second->parent;
    }
    return first;
}

static Web *web_of(Scalars *scalars, Definition *definition)
{
    return g_hash_table_lookup(scalars->webs, leader_of(definition));
}

static void add_to_web(Scalars *scalars, Definition *definition, Site *site)
{
    Web *web = web_of(scalars, definition);
    if (!web) {
        const Variable *variable = definition->variable;
        web = ARENA_NEW(Web);
        *web = (Web){expr_variable(variable_new(variable->name, variable->type)), site, site, NULL};
        g_hash_table_insert(scalars->webs, leader_of(definition), web);
    }
    web->block = common_block(web->block, site);
}

static Expr *new_cell(Capture *capture)
{
    Variable *variable = capture->variable;
    Array *cell = array_new_local(variable->name, variable->type, STORAGE_USER, 0, NULL);
    cell->variable = variable;
    cell->veto = capture->veto;
    cell->starts_undefined = true;
    return expr_load(cell, NULL);
}

// Gives the cell, which the result's variable is kept in if that is not another's already.
static Expr *make_cell(Scalars *scalars, const Site *result)
{
    Capture *capture = draft_result_capture(scalars->draft, result->stmt);
    Expr *cell = new_cell(capture);
    bool is_plain =
        result->stmt->expr->operands[1]->kind == EXPR_VARIABLE && list_count(result->used);
    Web *web = is_plain ? web_of(scalars, list_at(result->used, 0)) : NULL;
    if (!web || web->capture)
        return cell;
    web->place = cell;
    web->capture = capture;
    const Stmt *first = web->first->stmt;
    capture->is_read = first->kind == STMT_ASSIGN && web->first->depth == 1 &&
                       expr_equal(first->assign.value, result->stmt->expr->operands[0]);
    cell->array->starts_undefined = !capture->is_read;
    return cell;
}

static Stmt *rename_in(Scalars *scalars, const Site *site, Stmt *stmt);

static Stmt *rename_part(Stmt *stmt, void *context)
{
    Scalars *scalars = context;
    return rename_in(scalars, reaching_site(&scalars->reaching, stmt), stmt);
}

static Stmt *rename_block(Scalars *scalars, const Stmt *source)
{
    Stmt *block = stmt_block(NULL);
    FOR_EACH (Stmt, child, source->children) {
        Stmt *renamed = rename_part(child, scalars);
        FOR_EACH (const Web, web, g_hash_table_lookup(scalars->waiting, child)) {
            Variable *variable = web->place->variable;
            if (renamed && renamed->kind == STMT_ASSIGN && stmt_variable_set(renamed) == variable &&
                !expr_mentions(renamed->assign.value, variable))
                renamed = stmt_declare(variable, renamed->assign.value);
            else
                stmt_append(block, stmt_declare(variable, NULL));
        }
        stmt_append(block, renamed);
    }
    return block;
}

static Expr *substitute_operand(Expr *expr, void *places)
{
    return expr_substitute(expr, places);
}

static Stmt *rename_in(Scalars *scalars, const Site *site, Stmt *stmt)
{
    if (stmt->kind == STMT_BLOCK)
        return rename_block(scalars, stmt);
    if (stmt->kind == STMT_DECLARE)
        return NULL;
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    FOR_EACH (Definition, definition, site->used)
        g_hash_table_insert(places, definition->variable, web_of(scalars, definition)->place);
    Stmt *renamed =
        stmt_map_exprs(stmt_map_parts(stmt, rename_part, scalars), substitute_operand, places);
    if (stmt_is_marker(stmt, "result")) {
        Expr *cell = g_hash_table_lookup(scalars->webs, site), *value = renamed->expr->operands[1];
        return expr_equal(cell, value) ? NULL : stmt_assign(cell, value);
    }
    const Web *web = site->made ? web_of(scalars, site->made) : NULL;
    if (web && web->capture && web->capture->is_read && web->first == site)
        return NULL;
    if (web && stmt->kind == STMT_ASSIGN)
        renamed->assign.target = web->place;
    return renamed;
}

static void plan_declaration(Scalars *scalars, Web *web)
{
    const Site *child = web->first;
    while (child->parent != web->block)
        child = child->parent;
    if (!g_hash_table_contains(scalars->waiting, child->stmt))
        g_hash_table_insert(scalars->waiting, child->stmt, list_new());
    list_add(g_hash_table_lookup(scalars->waiting, child->stmt), web);
}

static bool is_captured(const Draft *draft, const Site *site)
{
    return draft_find_capture(draft, site->made->variable) != NULL;
}

static Stmt *declare_in(Draft *draft, Stmt *tree)
{
    Scalars scalars = {draft, reaching_find(tree), table_new(), table_new()};
    const List *sites = scalars.reaching.sites;
    FOR_EACH (Site, site, sites) {
        if (site->made && is_captured(draft, site))
            site->made = NULL;
        FOR_EACH (Definition, definition, site->used) {
            unite_sources(definition);
            if (site->stmt->kind == STMT_UPDATE && site->made &&
                definition->variable == site->made->variable)
                unite(definition, site->made);
        }
    }
    FOR_EACH (Site, site, sites) {
        FOR_EACH (Definition, definition, site->used)
            add_to_web(&scalars, definition, site);
        if (site->made)
            add_to_web(&scalars, site->made, site);
    }
    FOR_EACH (Site, site, sites)
        if (stmt_is_marker(site->stmt, "result"))
            g_hash_table_insert(scalars.webs, site, make_cell(&scalars, site));
    g_autoptr(GHashTable) planned = g_hash_table_new(NULL, NULL);
    FOR_EACH (Site, site, sites) {
        List *definitions = list_copy(site->used);
        list_add_all(definitions, site->made ? list_of(site->made) : NULL);
        FOR_EACH (Definition, definition, definitions) {
            Web *web = web_of(&scalars, definition);
            if (!web->capture && g_hash_table_add(planned, web))
                plan_declaration(&scalars, web);
        }
    }
    return rename_block(&scalars, tree);
}

// A promise of independence does not cover a scalar that the iterations share.
static Stmt *limit_promise(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind != STMT_FOR || !stmt->loop.is_promised)
        return stmt;
    const List *shared = stmt_uses(stmt).variables_written;
    FOR_EACH (const Stmt, assignment, stmt_find(stmt, STMT_ASSIGN)) {
        const Expr *target = assignment->assign.target;
        if (target->kind == EXPR_VARIABLE ? list_has(shared, target->variable) : target->count == 0)
            stmt->loop.is_promised = false;
    }
    return stmt;
}

void declare_scalars(Draft *draft)
{
    Stmt *body = declare_in(draft, stmt_flattened(draft->body));
    draft->body = stmt_rewrite(body, limit_promise, NULL);
    draft->region->epilogue = declare_in(draft, stmt_flattened(draft->region->epilogue));
}
