// Needs a thread's code; recognises a loop that strides over the launch, and gives the plain loop.
//
//     for (i = thread; i < n; i += threads) ...          for (i = 0; i < n; i++) ...
//
// Each thread's items keep their order, so only what a thread carries from item to item would
// change its meaning.
#include "cuda/thread.h"

#include "normal/algebra.h"

enum {
    MOST_ITEMS_AT_ONCE = 64
};

// Whether the loop's one way out is a first test that the item has passed a fixed bound.
static bool stops_at_bound(Stmt *loop, const Variable *item)
{
    Stmt *test = list_at(stmt_children(loop->repeat.body), 0);
    if (test->kind != STMT_IF || list_count(stmt_own_breaks(loop->repeat.body)) != 1 ||
        list_count(stmt_own_breaks(test->branch.then)) != 1 || test->branch.otherwise)
        return false;
    Ordering order = ordering_of(test->branch.condition, false);
    if (!order.low)
        return false;
    const Expr *moving = expr_without_casts(order.low);
    Expr *bound = order.high;
    return moving->kind == EXPR_VARIABLE && moving->variable == item &&
           !expr_mentions_any(bound, stmt_variables_set(loop)) &&
           list_count(expr_find(bound, EXPR_DEREFERENCE)) == 0;
}

static bool is_set_before_use(Stmt *body, const Variable *variable)
{
    FOR_EACH (Stmt, child, stmt_children(body))
        if (stmt_mentions(child, variable))
            return stmt_variable_set(child) == variable && count_mentions(child, variable) == 1;
    return true;
}

static bool carries_nothing(Stmt *body, Stmt *loop, const Variable *item)
{
    const List *inner_declarations = stmt_find(loop, STMT_DECLARE);
    const List *changed = stmt_variables_set(loop);
    FOR_EACH (const Stmt, declaration, stmt_find(body, STMT_DECLARE)) {
        const Variable *variable = declaration->declare.variable;
        if (list_has(inner_declarations, declaration) || !list_has(changed, variable))
            continue;
        int outer_mentions = count_mentions(body, variable) - count_mentions(loop, variable);
        int outer_assignments =
            list_count(assignments_of(body, variable)) - list_count(assignments_of(loop, variable));
        if (outer_mentions > outer_assignments ||
            (variable != item && !is_set_before_use(loop->repeat.body, variable)))
            return false;
    }
    return count_effects(body) == count_effects(loop);
}

// The loop that follows the start in its block, and ends in the step.
static Stmt *find_loop(Stmt *body, const Stmt *start, const Stmt *step)
{
    FOR_EACH (const Stmt, block, stmt_find(body, STMT_BLOCK)) {
        int place = list_find(block->children, start);
        for (; place >= 0 && place < list_count(block->children); place++) {
            Stmt *loop = list_at(block->children, place);
            if (loop->kind == STMT_WHILE && list_last(stmt_children(loop->repeat.body)) == step)
                return loop;
        }
    }
    return NULL;
}

// The guard keeps a launch's threads within an int, so conversions of them lose nothing.
static Expr *exact_polynomial(Expr *expr, List *leaves)
{
    if (expr->kind == EXPR_CAST && expr->type->kind == TYPE_INTEGER &&
        expr->type->size >= type_int->size && expr->operands[0]->type->kind == TYPE_INTEGER)
        return exact_polynomial(expr->operands[0], leaves);
    if (expr_is_operation(expr, OP_ADD) || expr_is_operation(expr, OP_MULTIPLY))
        return expr_binary(expr->op, exact_polynomial(expr->operands[0], leaves),
                           exact_polynomial(expr->operands[1], leaves));
    return ring_polynomial(expr, leaves);
}

Stmt *without_stride(Stmt *body, Variable *counter, Expr *extent)
{
    if (count_mentions(body, counter) != 1)
        return NULL;
    body = stmt_clone(body);
    Stmt *start = NULL;
    FOR_EACH (Stmt, assignment, stmt_find(body, STMT_ASSIGN))
        start = expr_mentions(assignment->assign.value, counter) ? assignment : start;
    Variable *item = start ? stmt_variable_set(start) : NULL;
    const List *assignments = item ? assignments_of(body, item) : NULL;
    if (!item || list_count(assignments) != 2 || item->type->kind != TYPE_INTEGER)
        return NULL;
    Stmt *step = list_last(assignments), *loop = find_loop(body, start, step);
    List *leaves = list_new();
    Expr *slope = expr_slope(exact_polynomial(start->assign.value, leaves),
                             ring_polynomial(expr_variable(counter), leaves)->variable);
    Expr *stride = index_difference(exact_polynomial(step->assign.value, leaves),
                                    ring_polynomial(step->assign.target, leaves));
    if (!loop || !slope || slope->kind != EXPR_INTEGER || slope->integer < 1 ||
        slope->integer > MOST_ITEMS_AT_ONCE ||
        !index_equal(stride, expr_multiply(slope, exact_polynomial(extent, leaves))) ||
        !stops_at_bound(loop, item) || !carries_nothing(body, loop, item))
        return NULL;
    step->assign.value = expr_offset(step->assign.target, slope->integer);
    return stmt_replace(body, counter, expr_integer(counter->type, 0));
}

static bool hands_on_value(const ThreadCode *code, Stmt *before, Stmt *after)
{
    FOR_EACH (const Expr, use, stmt_find_exprs(before, EXPR_VARIABLE)) {
        const Object *object = draft_object(code->draft, use);
        if (object && !object->is_captured && stmt_mentions(after, use->variable))
            return true;
    }
    FOR_EACH (const Stmt, assignment, stmt_find(before, STMT_ASSIGN))
        if (stmt_variable_set(assignment) &&
            !is_set_before_use(after, stmt_variable_set(assignment)))
            return true;
    return false;
}

static bool has_grid_stride(const ThreadCode *code, Stmt *body)
{
    FOR_EACH (Stmt, loop, stmt_find(body, STMT_WHILE))
        if (stmt_mentions(list_last(stmt_children(loop->repeat.body)), code->grid_size[0]))
            return true;
    return false;
}

List *split_at_strides(const ThreadCode *code, Stmt *body)
{
    List *pieces = list_new();
    Stmt *rest = stmt_flattened(thread_fold_definitions(code, body, FOLD_ALL)),
         *piece = stmt_block(NULL);
    while (list_count(rest->children) > 0) {
        list_add(piece->children, g_ptr_array_steal_index(rest->children, 0));
        if (count_effects(piece) > 0 && count_effects(rest) > 0 &&
            (has_grid_stride(code, piece) || has_grid_stride(code, rest)) &&
            !hands_on_value(code, piece, rest)) {
            list_add(pieces, piece);
            piece = stmt_block(NULL);
        }
    }
    list_add(pieces, piece);
    return list_count(pieces) > 1 ? pieces : list_of(body);
}
