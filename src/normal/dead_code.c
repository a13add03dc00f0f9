// Needs a tree whose variables have no scopes yet; drops what no store, requirement or result
// needs.
#include "normal/reaching.h"

static void mark_site(const Reaching *reaching, Site *site, List *pending)
{
    for (; site && !site->is_marked; site = site->parent) {
        site->is_marked = true;
        list_add_all(pending, site->used);
        if (site->stmt->kind == STMT_WHILE)
            FOR_EACH (const Stmt, exit, stmt_own_breaks(site->stmt->repeat.body))
                mark_site(reaching, reaching_site(reaching, exit), pending);
    }
}

static Stmt *keep_marked(Stmt *stmt, void *reaching)
{
    if (!reaching_site(reaching, stmt)->is_marked)
        return NULL;
    Stmt *kept = stmt_map_parts(stmt, keep_marked, reaching);
    if (kept->kind == STMT_IF && stmt_is_empty(kept->branch.otherwise))
        kept->branch.otherwise = NULL;
    if (kept->kind == STMT_IF && kept->branch.otherwise && stmt_is_empty(kept->branch.then))
        return stmt_if(expr_not(kept->branch.condition), kept->branch.otherwise, NULL);
    return kept;
}

Stmt *stmt_slice(Stmt *tree, const List *roots)
{
    Reaching reaching = reaching_find(tree);
    List *pending = list_new();
    mark_site(&reaching, reaching_site(&reaching, tree), pending);
    FOR_EACH (const Stmt, root, roots)
        mark_site(&reaching, reaching_site(&reaching, root), pending);
    FOR_EACH (Definition, definition, pending) {
        if (definition->is_marked)
            continue;
        definition->is_marked = true;
        list_add_all(pending, definition->sources);
        if (definition->stmt)
            mark_site(&reaching, reaching_site(&reaching, definition->stmt), pending);
    }
    return keep_marked(tree, &reaching);
}

typedef struct {
    const Draft *draft;
    List *loaded; // Object
    List *roots;
} Search;

static bool note_load(Expr *expr, void *context)
{
    Search *search = context;
    if (expr->kind == EXPR_DEREFERENCE && draft_object(search->draft, expr->operands[0]))
        list_add_once(search->loaded, draft_object(search->draft, expr->operands[0]));
    return true;
}

static bool note_loads(Stmt *stmt, void *search)
{
    if (stmt->kind != STMT_ASSIGN) {
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            expr_visit(expr, note_load, search);
        return true;
    }
    expr_visit(stmt->assign.value, note_load, search);
    for (int index = 0; index < stmt->assign.target->count; index++)
        expr_visit(stmt->assign.target->operands[index], note_load, search);
    return true;
}

static bool note_root(Stmt *stmt, void *context)
{
    Search *search = context;
    const Expr *target = stmt_is_marker(stmt, "declare") ? stmt->expr : stmt_target(stmt);
    const Object *object = target && target->kind != EXPR_LOAD && target->count > 0
                               ? draft_object(search->draft, target->operands[0])
                               : NULL;
    if (object && object->is_local && !list_has(search->loaded, object))
        return false;
    bool is_store = target && target->kind != EXPR_VARIABLE;
    if (is_store || stmt->kind == STMT_REQUIRE || stmt->kind == STMT_EVALUATE ||
        stmt->kind == STMT_DECLARE_ARRAY)
        list_add(search->roots, stmt);
    return true;
}

void remove_dead_code(Draft *draft)
{
    Search search = {draft, list_new(), list_new()};
    stmt_visit(draft->body, note_loads, &search);
    stmt_visit(draft->body, note_root, &search);
    draft->body = stmt_slice(draft->body, search.roots);
    FOR_EACH (const Expr, intrinsic, stmt_find_exprs(draft->body, EXPR_INTRINSIC))
        if (expr_is_intrinsic(intrinsic, "lost"))
            draft_refuse(draft, "index one array, in place of choosing or moving pointers by data",
                         "it uses a pointer that Heddle cannot follow");
}
