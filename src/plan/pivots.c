// Needs an elimination whose search picks a row; gives the model bounds on that row.
#include "plan/planner.h"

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
                             expr_maximum(expr_minimum(index, range->highest), range->lowest));
}

static Stmt *clamp_in_stmt(Stmt *stmt, void *range)
{
    return stmt_map_exprs(stmt, clamp_subscripts, range);
}

static bool is_choice(const Stmt *stmt, Stmt *step)
{
    const Variable *variable = stmt->kind == STMT_DECLARE ? stmt->declare.variable : NULL;
    if (!variable || variable->type->kind != TYPE_INTEGER ||
        variable->type->size < type_int->size || !list_has(stmt_assigned(step), variable))
        return false;
    FOR_EACH (Expr, load, stmt_find_exprs(step, EXPR_LOAD))
        if (expr_mentions(load, variable))
            return true;
    return false;
}

static List *varying_in(Stmt *step)
{
    List *varying = declared_variables(step);
    list_add_all(varying, stmt_assigned(step));
    return varying;
}

// The statements from `first` on, with `choice` in place of a copy of it, as far as both stay the
// same.
static void use_choice(List *statements, int first, Expr *copy, Expr *choice)
{
    for (int at = first; at < list_count(statements); at++) {
        const List *assigned = stmt_assigned(list_at(statements, at));
        if (list_has(assigned, place_object(copy)) || list_has(assigned, choice->variable) ||
            expr_mentions_any(copy, assigned))
            return;
        statements->pdata[at] = stmt_replace_expr(list_at(statements, at), copy, choice);
    }
}

// `pivots[k] = p; row = pivots[k];` would hide that the row is p.
static Stmt *without_copies(const Stmt *step)
{
    List *statements = list_copy(step->children);
    for (int at = 0; at < list_count(statements); at++) {
        const Stmt *stmt = list_at(statements, at);
        bool declares = stmt->kind == STMT_DECLARE;
        if (!declares && stmt->kind != STMT_ASSIGN)
            continue;
        Expr *copy = declares ? expr_variable(stmt->declare.variable) : stmt->assign.target;
        Expr *value = declares ? stmt->declare.value : stmt->assign.value;
        bool is_plain = copy->kind == EXPR_VARIABLE ||
                        (!copy->array->may_coincide && list_count(expr_find(copy, EXPR_LOAD)) == 1);
        if (value && value->kind == EXPR_VARIABLE && value->type->kind == TYPE_INTEGER && is_plain)
            use_choice(statements, at + 1, copy, value);
    }
    return stmt_block(statements);
}

// A subscript that a search chose is clamped to the values that it can have anyway, so that the
// model knows them.
static Stmt *bound_in_step(Scope scope, const Loop *steps)
{
    Stmt *body = without_copies(steps->body);
    FOR_EACH (const Stmt, child, body->children) {
        if (!is_choice(child, body))
            continue;
        Range range = {scope, child->declare.variable, varying_in(body), NULL, NULL, false};
        add_values(&range, body, NULL);
        if (!range.has_failed && range.lowest && expr_mentions(range.lowest, steps->counter))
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
        result->loop.body = bound_in_step(scope_enter_loop(scope, &stmt->loop), &stmt->loop);
    else if (stmt->kind == STMT_FOR)
        result->loop.body = with_bounded_pivots(planner, scope, stmt->loop.body);
    return result;
}

// The one child of the step that assigns the choice, if that is a loop, which takes it from its own
// counter, and nothing before the loop reads it; else NULL.
static Stmt *find_search(const Stmt *step, Variable *choice)
{
    Stmt *search = NULL;
    FOR_EACH (Stmt, child, step->children) {
        bool assigns = child->kind != STMT_DECLARE && list_has(stmt_assigned(child), choice);
        if (search ? assigns : !assigns && list_has(stmt_uses(child).variables_read, choice))
            return NULL;
        search = assigns ? child : search;
    }
    if (!search || search->kind != STMT_FOR || list_has(stmt_uses(search).variables_read, choice))
        return NULL;
    Expr *found = expr_cast(choice->type, expr_variable(search->loop.counter));
    FOR_EACH (const Stmt, assignment, stmt_find(search, STMT_ASSIGN))
        if (expr_equal(assignment->assign.target, expr_variable(choice)) &&
            !expr_equal(assignment->assign.value, found))
            return NULL;
    return search;
}

// The step, with a choice of its own that starts out of range and must end within it.
static Stmt *check_in_step(Region *region, const Loop *steps, const Stmt *search, Variable *choice)
{
    Variable *own = variable_new(choice->name, choice->type);
    Range range = {.choice = own,
                   .lowest = search->loop.lower,
                   .highest = expr_simplify(expr_offset(search->loop.upper, -1))};
    Expr *step = expr_variable(steps->counter), *index = expr_cast(type_index, expr_variable(own));
    Stmt *body = stmt_block(list_of(stmt_declare(own, expr_integer(own->type, -1))));
    bool is_after = false;
    FOR_EACH (Stmt, child, steps->body->children) {
        if (stmt_declared(child) == choice)
            continue;
        Stmt *renamed = stmt_replace(child, choice, expr_variable(own));
        stmt_append(body, is_after ? stmt_rewrite(renamed, clamp_in_stmt, &range) : renamed);
        if (child != search)
            continue;
        Stmt *mark = stmt_assign(expr_load(region->exits, &step), expr_integer(type_int, 1));
        Expr *is_lost =
            expr_binary(OP_EQUAL, index, expr_cast(type_index, expr_integer(own->type, -1)));
        stmt_append(body, stmt_if(is_lost, stmt_block(list_of(mark)), NULL));
        is_after = true;
    }
    return body;
}

// Whether the choice starts as a constant, or as that of the step before, and ends with the nest.
static bool starts_anywhere(const Stmt *declaration, const Stmt *body, const Stmt *nest)
{
    if (!list_has(body->children, declaration))
        return declaration->declare.value && declaration->declare.value->kind == EXPR_INTEGER;
    FOR_EACH (Stmt, child, body->children)
        if (child != declaration && child != nest &&
            stmt_mentions(child, declaration->declare.variable))
            return false;
    return true;
}

Stmt *with_checked_pivots(const Planner *planner, Region *region, Stmt *body)
{
    Stmt *nest = only_nest(body);
    // A region and its versions share one list of arguments, which a veto would change.
    if (!nest || region->general || region->channel_slot || !planner_allows(planner, "run-on") ||
        !planner_may_delay(planner, nest))
        return body;
    List *children = list_copy(body->children), *declarations = list_copy(children);
    list_add_all(declarations, nest->loop.body->children);
    FOR_EACH (Stmt, declaration, declarations) {
        if (!is_choice(declaration, nest->loop.body) || !starts_anywhere(declaration, body, nest))
            continue;
        const Stmt *search = find_search(nest->loop.body, declaration->declare.variable);
        Expr *bounds = search ? expr_less(search->loop.lower, search->loop.upper) : NULL;
        if (!search || !host_can_evaluate(bounds) ||
            expr_mentions_any(bounds, varying_in(nest->loop.body)))
            continue;
        if (!region->exits)
            region->exits = array_new_temporary("exits", type_int, 1);
        if (!region->fallback.text) {
            region->fallback =
                (Remark){.kind = REMARK_LEFT_ALONE,
                         .location = stmt_location(nest),
                         .text = arena_printf("its own results decide which elements '%s' picks",
                                              declaration->declare.variable->name)};
        }
        children->pdata[list_find(children, nest)] =
            band_around(list_of(nest),
                        check_in_step(region, &nest->loop, search, declaration->declare.variable));
        g_ptr_array_remove(children, declaration);
        return stmt_block(children);
    }
    return body;
}
