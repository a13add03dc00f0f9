// Needs lowered statements; shows what a loop that folds an index back into an image does. The
// interior then has a plain subscript, and the border a bounded one.
//
//     while (p < 0 || p >= n)            if (p < 0 || p >= n) {
//         p = mirror(p);                     for (q = p; q < 0 || q >= n;) q = mirror(q);
//                                            p = min(max(q, 0), n - 1);
#include "normal/draft.h"

// The test under which the loop ends, if that stands first and is its only way out; else NULL.
static Expr *exit_test(const Stmt *loop)
{
    Stmt *body = loop->repeat.body;
    return list_count(stmt_own_breaks(body)) == 1 ? stmt_exit_test(list_at(stmt_children(body), 0))
                                                  : NULL;
}

// The limit that an ordering sets on its left side, from above or from below; else NULL.
static Expr *limit_of(const Expr *ordering, bool is_highest)
{
    if (expr_is_operation(ordering, is_highest ? OP_LESS_EQUAL : OP_GREATER_EQUAL))
        return ordering->operands[1];
    return expr_is_operation(ordering, is_highest ? OP_LESS : OP_GREATER) &&
                   type_is_integral(ordering->operands[1]->type)
               ? expr_offset(ordering->operands[1], is_highest ? -1 : 1)
               : NULL;
}

static Stmt *settle(Stmt *loop, void *context)
{
    (void)context;
    Expr *ends = loop->kind == STMT_WHILE ? exit_test(loop) : NULL;
    const List *tests = ends ? expr_conjuncts(ends) : NULL;
    if (list_count(tests) != 2)
        return loop;
    bool is_highest_first = limit_of(list_at(tests, 0), true) != NULL;
    const Expr *below = list_at(tests, is_highest_first),
               *above = list_at(tests, !is_highest_first);
    Expr *lowest = limit_of(below, false), *highest = limit_of(above, true);
    Expr *index = lowest && highest ? below->operands[0] : NULL;
    if (!index || index->kind != EXPR_VARIABLE || index->type->kind != TYPE_INTEGER ||
        !expr_equal(index, above->operands[0]) || expr_mentions(lowest, index->variable) ||
        expr_mentions(highest, index->variable))
        return loop;
    Expr *folded = expr_variable(variable_new("folded", index->type));
    Stmt *outside = stmt_block(list_of(stmt_assign(folded, index)));
    stmt_append(outside, stmt_replace(loop, index->variable, folded));
    stmt_append(outside, stmt_assign(index, expr_minimum(expr_maximum(folded, lowest), highest)));
    return stmt_if(expr_not(ends), outside, NULL);
}

void settle_folds(Draft *draft)
{
    draft->body = stmt_flattened(stmt_rewrite(draft->body, settle, NULL));
}
