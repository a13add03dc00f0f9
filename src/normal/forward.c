// Needs assignments over arrays; lets a load that follows a store to its element take the value.
//
//     bin[i] = f(x[i]); count[bin[i]]++;        stored = f(x[i]); bin[i] = stored; count[stored]++;
//
// The inspector can then find such a subscript without making the store.
#include "normal/draft.h"

// A second array of the same kind may be the very same memory.
static bool may_change(Stmt *stmt, Expr *element)
{
    FOR_EACH (const Stmt, assignment, stmt_find(stmt, STMT_ASSIGN)) {
        const Expr *target = assignment->assign.target;
        if (target->kind == EXPR_LOAD && target->type == element->type)
            return true;
    }
    return expr_mentions_any(element, stmt_variables_set(stmt));
}

typedef struct {
    Expr *element, *value;
    bool only_subscripts;
    int count;
} Forwarding;

static Expr *forward_in_expr(Expr *expr, void *context)
{
    Forwarding *forwarding = context;
    if (!forwarding->only_subscripts && expr_equal(expr, forwarding->element)) {
        forwarding->count++;
        return forwarding->value;
    }
    bool only_subscripts = forwarding->only_subscripts;
    forwarding->only_subscripts &= expr->kind != EXPR_LOAD;
    expr = expr_map(expr, forward_in_expr, forwarding);
    forwarding->only_subscripts = only_subscripts;
    return expr;
}

static Stmt *forward_in_stmt(Stmt *stmt, void *context)
{
    Forwarding *forwarding = context;
    if (stmt->kind == STMT_ASSIGN && expr_equal(stmt->assign.target, forwarding->element))
        return stmt_assign(stmt->assign.target, forward_in_expr(stmt->assign.value, forwarding));
    return stmt_map_exprs(stmt, forward_in_expr, forwarding);
}

// One assignment reads all that it does before it stores.
static void forward_from(List *statements, int first, Forwarding *forwarding)
{
    for (int index = first; index < list_count(statements); index++) {
        Stmt *stmt = list_at(statements, index);
        bool changes = may_change(stmt, forwarding->element);
        if (!changes || stmt->kind == STMT_ASSIGN)
            statements->pdata[index] = stmt_rewrite(stmt, forward_in_stmt, forwarding);
        if (changes)
            return;
    }
}

static Stmt *forward_in_block(Stmt *block, void *only_subscripts)
{
    if (block->kind != STMT_BLOCK)
        return block;
    List *statements = list_copy(block->children);
    for (int index = 0; index < list_count(statements); index++) {
        const Stmt *store = list_at(statements, index);
        Expr *element = store->kind == STMT_ASSIGN ? store->assign.target : NULL;
        if (!element || element->kind != EXPR_LOAD ||
            list_count(expr_find(element, EXPR_LOAD)) > 1 ||
            (*(bool *)only_subscripts && !type_is_integral(element->type)))
            continue;
        Expr *value = expr_variable(variable_new("stored", element->type));
        Forwarding forwarding = {element, value, *(bool *)only_subscripts, 0};
        forward_from(statements, index + 1, &forwarding);
        if (forwarding.count == 0)
            continue;
        statements->pdata[index] = stmt_assign(element, value);
        g_ptr_array_insert(statements, index++, stmt_assign(value, store->assign.value));
    }
    return stmt_block(statements);
}

Stmt *stmt_with_stores_forwarded(Stmt *stmt)
{
    return stmt_rewrite(stmt, forward_in_block, &(bool){false});
}

void forward_subscripts(Draft *draft)
{
    draft->body = stmt_rewrite(draft->body, forward_in_block, &(bool){true});
}
