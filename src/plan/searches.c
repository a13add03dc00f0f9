// What a plan needs of the search for a pivot: bounds on its result, and a form for many threads.
#include "plan/delay.h"

#include "ir/polynomial.h"

typedef struct {
    Scope scope;
    Variable *choice;
    List *varying; // Variable: all that its block declares or assigns
    Expr *lowest, *highest;
    bool has_failed;
} Range;

static Expr *least_or_greatest(Scope scope, Operator op, Expr *known, Expr *other)
{
    Operator order = op == OP_MINIMUM ? OP_LESS_EQUAL : OP_GREATER_EQUAL;
    if (known && scope_implies(scope, expr_binary(order, known, other)))
        return known;
    if (!known || scope_implies(scope, expr_binary(order, other, known)))
        return other;
    return expr_binary(op, known, other);
}

static void add_value(Range *range, Expr *value, const Loop *loop)
{
    if (value->kind == EXPR_CAST && value->operands[0]->type == type_index)
        value = value->operands[0];
    Expr *lowest = expr_cast(type_index, value), *highest = lowest;
    if (loop && expr_equal(value, expr_variable(loop->counter))) {
        lowest = loop->lower;
        highest = expr_simplify(expr_offset(loop->upper, -1));
    }
    Expr *both = expr_add(lowest, highest);
    range->has_failed |= !host_can_evaluate(both) || expr_mentions_any(both, range->varying) ||
                         expr_without_traps(both) != both;
    if (range->has_failed)
        return;
    range->lowest = least_or_greatest(range->scope, OP_MINIMUM, range->lowest, lowest);
    range->highest = least_or_greatest(range->scope, OP_MAXIMUM, range->highest, highest);
}

static void add_values(Range *range, const Stmt *stmt, const Loop *loop)
{
    const Expr *target = stmt_target(stmt);
    if (stmt->kind == STMT_DECLARE && stmt->declare.variable == range->choice &&
        stmt->declare.value)
        add_value(range, stmt->declare.value, loop);
    if (target && target->kind == EXPR_VARIABLE && target->variable == range->choice) {
        range->has_failed |= stmt->kind != STMT_ASSIGN;
        if (stmt->kind == STMT_ASSIGN)
            add_value(range, stmt->assign.value, loop);
    }
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        add_values(range, part, stmt->kind == STMT_FOR ? &stmt->loop : loop);
}

static Expr *clamp_subscripts(Expr *expr, void *context)
{
    const Range *range = context;
    if (expr->kind != EXPR_LOAD)
        return expr_map(expr, clamp_subscripts, context);
    Expr *index = expr_cast(type_index, expr_variable(range->choice));
    return expr_replace_expr(expr, index,
                             expr_minimum(expr_maximum(index, range->lowest), range->highest));
}

static Stmt *clamp_in_stmt(Stmt *stmt, void *range)
{
    return stmt_map_exprs(stmt, clamp_subscripts, range);
}

// A subscript that a search chose is clamped to the values that it can have anyway, so that the
// model knows them.
static Stmt *bound_in_step(Scope scope, Stmt *body)
{
    const List *assigned = stmt_assigned(body), *children = body->children;
    List *varying = declared_variables(body);
    list_add_all(varying, assigned);
    FOR_EACH (const Stmt, child, children) {
        Variable *choice = child->kind == STMT_DECLARE ? child->declare.variable : NULL;
        if (!choice || choice->type->kind != TYPE_INTEGER || choice->type->size < type_int->size ||
            !list_has(assigned, choice))
            continue;
        Range range = {scope, choice, varying, NULL, NULL, false};
        add_values(&range, body, NULL);
        if (!range.has_failed && range.lowest)
            body = stmt_rewrite(body, clamp_in_stmt, &range);
    }
    return body;
}

Stmt *with_bounded_pivots(const Planner *planner, Scope scope, Stmt *stmt)
{
    if (loop_depth(stmt) < 3)
        return stmt;
    if (stmt->kind == STMT_BLOCK) {
        Stmt *block = stmt_block(NULL);
        FOR_EACH (Stmt, child, stmt->children)
            stmt_append(block, with_bounded_pivots(planner, scope, child));
        return block;
    }
    Stmt *result = stmt_copy(stmt);
    if (stmt->kind == STMT_IF)
        result->branch.then = with_bounded_pivots(planner, scope, stmt->branch.then);
    if (stmt->kind == STMT_FOR && planner_may_delay(planner, stmt))
        result->loop.body = bound_in_step(scope_enter_loop(scope, &stmt->loop), stmt->loop.body);
    else if (stmt->kind == STMT_FOR)
        result->loop.body = with_bounded_pivots(planner, scope, stmt->loop.body);
    return result;
}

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
