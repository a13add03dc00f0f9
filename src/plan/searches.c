// Needs code that searches for a best place; gives loops that many threads can share.
#include "plan/delay.h"

// The one update of a loop that does nothing but search; or NULL.
static const Stmt *only_search(Stmt *loop)
{
    const List *children = loop->loop.body->children;
    const Stmt *last = list_count(children) > 0 ? list_last(children) : NULL;
    if (!last || last->kind != STMT_UPDATE || !last->update.on_win ||
        last->update.target->kind != EXPR_VARIABLE)
        return NULL;
    Uses uses = stmt_uses(loop);
    FOR_EACH (Stmt, child, children)
        if (child != last && (child->kind != STMT_DECLARE || !child->declare.value ||
                              expr_mentions_any(child->declare.value, uses.variables_written)))
            return NULL;
    FOR_EACH (const Stmt, child, stmt_children(last->update.on_win))
        if (child->kind != STMT_ASSIGN ||
            expr_mentions_any(child->assign.value, uses.variables_written))
            return NULL;
    return list_count(uses.arrays_written) == 0 &&
                   !expr_mentions_any(last->update.value, uses.variables_written)
               ? last
               : NULL;
}

static Stmt *with_last_statement(const Stmt *loop, Stmt *last)
{
    List *children = list_copy(loop->loop.body->children);
    children->pdata[children->len - 1] = last;
    return stmt_clone(band_around(list_of(loop), stmt_block(children)));
}

// One loop finds the best value and another its place. The source's loop then visits only that
// place, and so decides on ties with the start, and on a start that is a NaN, as it always did.
static Stmt *share_search(Stmt *loop, void *context)
{
    (void)context;
    const Stmt *search = loop->kind == STMT_FOR ? only_search(loop) : NULL;
    if (!search)
        return loop;
    const Update *update = &search->update;
    Operator side = update->wins_ties ? OP_MAXIMUM : OP_MINIMUM;
    Stmt *code = stmt_block(NULL);
    Expr *best = stmt_let(code, "best", operator_identity(update->op, update->value->type));
    Expr *place = stmt_let(code, "place", update->wins_ties ? loop->loop.lower : loop->loop.upper);
    Expr *is_number = expr_binary(OP_EQUAL, update->value, update->value);
    Stmt *finds_best = stmt_if(is_number, stmt_update(best, update->op, update->value), NULL);
    Stmt *finds_place = stmt_if(expr_binary(OP_EQUAL, update->value, best),
                                stmt_update(place, side, expr_variable(loop->loop.counter)), NULL);
    stmt_append(code, with_last_statement(loop, finds_best));
    stmt_append(code, with_last_statement(loop, finds_place));
    Stmt *visit = stmt_replace(loop->loop.body, loop->loop.counter, place);
    Expr *is_found = expr_less(place, loop->loop.upper);
    stmt_append(code, stmt_if(is_found, visit, NULL));
    return code;
}

Stmt *with_shared_searches(Stmt *tree)
{
    return stmt_rewrite(tree, share_search, NULL);
}
