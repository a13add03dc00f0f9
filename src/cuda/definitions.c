// Needs a thread's code; gives it without the variables that it can do without.
#include "cuda/thread.h"

enum {
    MOST_FOLDED_NODES = 80
};

int count_mentions(Stmt *stmt, const Variable *variable)
{
    int count = 0;
    FOR_EACH (const Expr, use, stmt_find_exprs(stmt, EXPR_VARIABLE))
        count += use->variable == variable;
    return count;
}

int count_effects(Stmt *stmt)
{
    int count = list_count(stmt_find(stmt, STMT_EVALUATE));
    FOR_EACH (const Stmt, assignment, stmt_find(stmt, STMT_ASSIGN))
        count += stmt_variable_set(assignment) == NULL;
    return count;
}

List *assignments_of(Stmt *stmt, const Variable *variable)
{
    List *found = list_new();
    FOR_EACH (Stmt, assignment, stmt_find(stmt, STMT_ASSIGN))
        if (stmt_variable_set(assignment) == variable)
            list_add(found, assignment);
    return found;
}

typedef struct {
    const ThreadCode *code;
    FoldExtent extent;
    List *launch_values;
    GHashTable *assignments; // Variable to how many it has
    GHashTable *values;      // Variable to what replaces it
} Folding;

static bool count_assignment(Stmt *stmt, void *assignments)
{
    Variable *variable = stmt->kind == STMT_ASSIGN ? stmt_variable_set(stmt) : NULL;
    int count = GPOINTER_TO_INT(g_hash_table_lookup(assignments, variable));
    g_hash_table_insert(assignments, variable, GINT_TO_POINTER(count + 1));
    return true;
}

static bool is_fixed(const Folding *folding, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return list_has(folding->launch_values, expr->variable) ||
               g_hash_table_contains(folding->code->draft->entry_values, expr->variable);
    bool divides = expr_is_operation(expr, OP_DIVIDE) || expr_is_operation(expr, OP_REMAINDER);
    if (expr->kind == EXPR_DEREFERENCE || expr->kind == EXPR_MATH ||
        (expr->kind == EXPR_INTRINSIC && !expr_is_intrinsic(expr, "advance")) ||
        (divides && expr->operands[1]->kind != EXPR_INTEGER && folding->extent != FOLD_DIVISIONS))
        return false;
    for (int index = 0; index < expr->count; index++)
        if (!is_fixed(folding, expr->operands[index]))
            return false;
    return true;
}

static bool note_definition(Stmt *stmt, void *context)
{
    Folding *folding = context;
    Variable *variable = stmt->kind == STMT_ASSIGN ? stmt_variable_set(stmt) : NULL;
    if (!variable || GPOINTER_TO_INT(g_hash_table_lookup(folding->assignments, variable)) != 1)
        return true;
    Expr *value = expr_substitute(stmt->assign.value, folding->values);
    bool is_wanted =
        folding->extent == FOLD_ALL || value->count == 0 ||
        (folding->extent == FOLD_DIVISIONS && value->type->kind == TYPE_INTEGER) ||
        (folding->extent != FOLD_COPIES && expr_mentions_any(value, folding->launch_values));
    if (is_wanted && is_fixed(folding, value) && !expr_size_exceeds(value, MOST_FOLDED_NODES))
        g_hash_table_insert(folding->values, variable, value);
    return true;
}

static Stmt *drop_folded(Stmt *stmt, void *values)
{
    return g_hash_table_contains(values, stmt_variable_set(stmt)) ? NULL : stmt;
}

Stmt *thread_fold_definitions(const ThreadCode *code, Stmt *body, FoldExtent extent)
{
    Folding folding = {code, extent, list_new(), table_new(), table_new()};
    Variable *const *groups[] = {code->thread, code->block, code->block_size, code->grid_size};
    for (size_t index = 0; index < 3 * G_N_ELEMENTS(groups); index++)
        list_add(folding.launch_values, groups[index / 3][index % 3]);
    stmt_visit(body, count_assignment, folding.assignments);
    stmt_visit(body, note_definition, &folding);
    return stmt_substitute(stmt_rewrite(body, drop_folded, folding.values), folding.values);
}

static Stmt *drop_unread(Stmt *stmt, void *read)
{
    Variable *variable = stmt_variable_set(stmt);
    if (!variable || list_has(read, variable))
        return stmt;
    Expr *primitive = stmt_primitive(stmt);
    if (expr_is_atomic(primitive))
        return stmt_evaluate(primitive);
    return primitive ? stmt : NULL;
}

static bool note_reads(Stmt *stmt, void *read)
{
    FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
        if (expr != stmt_target(stmt) || expr->kind != EXPR_VARIABLE || expr == stmt->assign.value)
            FOR_EACH (const Expr, use, expr_find(expr, EXPR_VARIABLE))
                list_add_once(read, use->variable);
    return true;
}

Stmt *without_unread_variables(Stmt *body)
{
    for (int before = -1, after = 0; before != after;) {
        List *read = list_new();
        stmt_visit(body, note_reads, read);
        before = list_count(stmt_find(body, STMT_ASSIGN));
        body = stmt_rewrite(body, drop_unread, read);
        after = list_count(stmt_find(body, STMT_ASSIGN));
    }
    return body;
}
