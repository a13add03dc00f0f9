// Needs counted loops over arrays; gives a search that remembers only where its best element is a
// variable for that element too, which makes it an ordinary argmin for find_updates:
//
//     for (i...)                           top = a[best];
//         if (a[i] > a[best])              for (i...)
//             best = i;                        if (a[i] > top) { top = a[i]; best = i; }
#include "normal/draft.h"

typedef struct {
    const Variable *place;
    Expr *index;
} Placing;

static Expr *put_index(Expr *expr, void *context)
{
    const Placing *placing = context;
    const Expr *name = expr->kind == EXPR_CAST ? expr->operands[0] : expr;
    if (expr->type == type_index && name->kind == EXPR_VARIABLE && name->variable == placing->place)
        return placing->index;
    return expr_map(expr, put_index, context);
}

static Expr *at_index(Expr *element, const Variable *place, Expr *index)
{
    return expr_simplify(put_index(element, &(Placing){place, index}));
}

// Whether nothing but `place` can change the element while the loop runs.
static bool is_steady(Stmt *loop, Expr *element, const Variable *place)
{
    List *changed = stmt_variables_set(loop);
    g_ptr_array_remove(changed, (void *)place);
    list_add(changed, loop->loop.counter);
    int stores = 0;
    FOR_EACH (const Stmt, assignment, stmt_find(loop, STMT_ASSIGN))
        stores += !stmt_variable_set(assignment) || stmt_variable_set(assignment) == place;
    return stores == 1 && !expr_mentions_any(element, changed);
}

// The place's first value, if it is set to something fixed or counted just before the loop.
static Expr *first_index(const Draft *draft, const List *earlier, Variable *place)
{
    for (int index = list_count(earlier) - 1; index >= 0; index--) {
        Stmt *stmt = list_at(earlier, index);
        if (!list_has(stmt_variables_set(stmt), place))
            continue;
        Expr *value = stmt->kind == STMT_ASSIGN ? stmt->assign.value : NULL;
        if (value && value->kind == EXPR_CAST && value->operands[0]->kind == EXPR_VARIABLE &&
            value->operands[0]->type == type_index)
            value = value->operands[0];
        if (value && !expr_may_trap(value) &&
            !expr_mentions_any(value, stmt_variables_set(draft->body)))
            return expr_cast(type_index, value);
        break;
    }
    return expr_cast(type_index, expr_variable(place));
}

// Changes the branch, and adds what must go before the loop.
static void remember_element(const Draft *draft, Stmt *loop, Stmt *branch, Stmt *before)
{
    Expr *test = branch->branch.condition;
    List *then = branch->branch.then->children;
    const Stmt *only = list_count(then) == 1 ? list_at(then, 0) : NULL;
    Variable *place = only && only->kind == STMT_ASSIGN ? stmt_variable_set(only) : NULL;
    if (!place || place->type->kind != TYPE_INTEGER || place->type->size < type_int->size ||
        branch->branch.otherwise || test->kind != EXPR_BINARY || !operator_is_comparison(test->op))
        return;
    Expr *index = expr_without_casts(only->assign.value);
    if (!expr_equal(index, expr_variable(loop->loop.counter)) ||
        !expr_equal(expr_cast(place->type, index), only->assign.value))
        return;
    int side = expr_mentions(test->operands[1], place);
    Expr *best = test->operands[side], *candidate = test->operands[!side];
    if (!expr_mentions(best, place) || expr_mentions(candidate, place) ||
        !expr_equal(at_index(best, place, index), expr_simplify(candidate)) ||
        !is_steady(loop, best, place))
        return;
    Expr *top = expr_variable(variable_new(arena_printf("%s_value", place->name), best->type));
    Expr *first = at_index(best, place, first_index(draft, before->children, place));
    Expr *runs = expr_simplify(expr_less(loop->loop.lower, loop->loop.upper));
    stmt_append(before, stmt_assign(top, expr_select(runs, first, expr_number(best->type, 0))));
    Expr *operands[] = {side ? candidate : top, side ? top : candidate};
    branch->branch.condition = expr_with_operands(test, operands);
    list_add(then, stmt_assign(top, candidate));
}

static Stmt *remember_in_block(Stmt *stmt, void *draft)
{
    if (stmt->kind != STMT_BLOCK)
        return stmt;
    Stmt *block = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt->children) {
        FOR_EACH (Stmt, inner, child->kind == STMT_FOR ? child->loop.body->children : NULL)
            if (inner->kind == STMT_IF)
                remember_element(draft, child, inner, block);
        stmt_append(block, child);
    }
    return block;
}

void remember_winners(Draft *draft)
{
    draft->body = stmt_rewrite(stmt_flattened(draft->body), remember_in_block, draft);
}
