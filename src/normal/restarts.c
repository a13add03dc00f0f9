// Needs a region that is one nest; lets `x = x > e ? x : e` run in any order, where that is safe.
//
// On floats this starts again after each NaN, so its order matters only if there is one. Kernels
// take a NaN for an infinity, and if that is the result the original runs after all. That needs a
// nest which can run twice, because it reads nothing that it has changed.
#include <math.h>

#include "normal/draft.h"

typedef struct {
    Expr *best;
    Operator op;
    int count;
} Restart;

static Expr *unwidened(Expr *expr)
{
    return expr->kind == EXPR_CAST && expr->operands[0]->type == type_float ? expr->operands[0]
                                                                            : expr;
}

// The value that the statement takes unless `best` beats it; or NULL.
static Expr *taken_value(const Stmt *stmt, const Expr *best, Operator *op)
{
    if (stmt->kind != STMT_ASSIGN || !expr_equal(stmt->assign.target, best))
        return NULL;
    const Expr *choice = stmt->assign.value;
    choice = choice->kind == EXPR_CAST ? choice->operands[0] : choice;
    if (choice->kind != EXPR_SELECT || !type_is_float(choice->type) ||
        !expr_equal(unwidened(choice->operands[1]), best))
        return NULL;
    const Expr *test = choice->operands[0];
    Expr *value = choice->operands[2];
    if (test->kind != EXPR_BINARY || test->op < OP_LESS || test->op > OP_GREATER_EQUAL ||
        expr_mentions(value, best->variable))
        return NULL;
    for (int side = 0; side < 2; side++) {
        if (!expr_equal(unwidened(test->operands[side]), best) ||
            !expr_equal(test->operands[!side], value))
            continue;
        bool is_less = test->op == OP_LESS || test->op == OP_LESS_EQUAL;
        *op = is_less == (side == 0) ? OP_MINIMUM : OP_MAXIMUM;
        // Rounding keeps the order of values.
        return expr_cast(best->type, value);
    }
    return NULL;
}

static Stmt *drop_restart(Stmt *stmt, void *context)
{
    Restart *restart = context;
    if (!taken_value(stmt, restart->best, &restart->op))
        return stmt;
    restart->count++;
    return stmt_block(NULL);
}

static Stmt *spell_restart(Stmt *stmt, void *context)
{
    Restart *restart = context;
    Expr *value = taken_value(stmt, restart->best, &restart->op);
    if (!value)
        return stmt;
    Expr *next = expr_variable(variable_new("value", value->type));
    Expr *worst = expr_real(value->type, restart->op == OP_MAXIMUM ? INFINITY : -INFINITY);
    Stmt *block = stmt_block(list_of(stmt_assign(next, value)));
    stmt_append(block,
                stmt_assign(next, expr_select(expr_binary(OP_EQUAL, next, next), next, worst)));
    stmt_append(block, stmt_assign(restart->best, expr_binary(restart->op, restart->best, next)));
    return block;
}

static bool can_run_twice(Stmt *nest)
{
    Uses uses = stmt_uses(stmt_with_stores_forwarded(nest));
    FOR_EACH (const Array, array, uses.arrays_written)
        if (array->storage == STORAGE_USER && list_has(uses.arrays_read, array))
            return false;
    return true;
}

// Whether the body is one nest, and scalars that go into it and come out.
static bool is_one_nest(const Stmt *body, int *place)
{
    *place = -1;
    FOR_EACH (const Stmt, stmt, body->children) {
        if (*place < 0 && stmt->kind == STMT_FOR)
            *place = list_find(body->children, stmt);
        else if (*place < 0 ? !stmt_variable_set(stmt) && stmt->kind != STMT_REQUIRE
                            : !stmt_is_marker(stmt, "result"))
            return false;
    }
    return *place >= 0;
}

void free_restarts(Draft *draft)
{
    int place;
    if (draft->options->is_strict || draft->lower_special || !is_one_nest(draft->body, &place))
        return;
    List *statements = draft->body->children;
    FOR_EACH (const Stmt, result, statements) {
        Expr *best = stmt_is_marker(result, "result") ? result->expr->operands[1] : NULL;
        if (!best || best->kind != EXPR_VARIABLE || !type_is_float(best->type) ||
            list_has(draft->promised_sums, best->variable))
            continue;
        Restart restart = {best, OP_NONE, 0};
        Stmt *nest = list_at(statements, place), *rest = stmt_rewrite(nest, drop_restart, &restart);
        if (restart.count != 1 || stmt_mentions(rest, best->variable) ||
            !can_run_twice(draft->body))
            continue;
        statements->pdata[place] = stmt_flattened(stmt_rewrite(nest, spell_restart, &restart));
        draft_find_capture(draft, result->expr->operands[0]->variable)->veto = restart.op;
        draft->region->may_run_twice = true;
    }
}
