// Cuts a loop where a test of its counter changes, so that each part has one affine schedule.
//
//     for (j <= i) { ...; l[i][j] = i == j ? sqrt(s) : s / l[j][j]; }
//
// becomes a loop over j < i that divides, and one more pass that takes the root.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/schedule.h"

enum {
    MOST_CUTS = 2
};

// The comparison that an expression turns on, if it is one that the host could make.
static Expr *test_of(Expr *expr)
{
    if (expr->kind != EXPR_BINARY || expr->operands[0]->type != type_index ||
        !host_can_evaluate(expr))
        return NULL;
    if (expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM)
        return expr_less(expr->operands[1], expr->operands[0]);
    return operator_is_comparison(expr->op) ? expr : NULL;
}

typedef struct {
    Scope scope;
    const List *fixed; // The variables that the scope speaks of
} Place;

static bool is_fixed_test(const Place *place, Expr *test)
{
    FOR_EACH (const Variable, variable, test ? expr_uses(test).variables_read : NULL)
        if (!list_has(place->fixed, variable))
            return false;
    return test != NULL;
}

static Expr *settle_test(Expr *expr, void *context)
{
    const Place *place = context;
    Expr *test = test_of(expr);
    if (!is_fixed_test(place, test))
        return expr;
    bool holds = scope_implies(place->scope, test);
    if (test == expr)
        return holds || scope_implies(place->scope, expr_not(test)) ? expr_bool(holds) : expr;
    // At a tie either operand will do.
    holds = holds ||
            scope_implies(place->scope, expr_not(expr_less(expr->operands[0], expr->operands[1])));
    if (!holds && !scope_implies(place->scope, expr_not(test)))
        return expr;
    return expr->operands[holds == (expr->op == OP_MINIMUM)];
}

static Stmt *fold_branch(Stmt *stmt, void *context)
{
    (void)context;
    return stmt->kind == STMT_IF
               ? stmt_if(stmt->branch.condition, stmt->branch.then, stmt->branch.otherwise)
               : stmt;
}

// The variables that keep their value through one pass of the loop's body.
static List *fixed_variables(Stmt *loop)
{
    Uses uses = stmt_uses(loop->loop.body);
    FOR_EACH (Variable, variable, uses.variables_written)
        g_ptr_array_remove(uses.variables_read, variable);
    return uses.variables_read;
}

// The counter's values at which new parts start, or NULL.
static List *find_cuts(Stmt *loop)
{
    Place place = {.fixed = fixed_variables(loop)};
    Variable *counter = loop->loop.counter;
    FOR_EACH (Expr, expr, stmt_find_exprs(loop->loop.body, EXPR_BINARY)) {
        Expr *test = test_of(expr);
        if (!is_fixed_test(&place, test) || test->kind != EXPR_BINARY ||
            expr_without_traps(test) != test)
            continue;
        Expr *excess = expr_subtract(test->operands[0], test->operands[1]);
        const Expr *slope = expr_slope(excess, counter);
        if (!slope || slope->kind != EXPR_INTEGER || ABS(slope->integer) != 1)
            continue;
        Expr *tie = expr_simplify(
            expr_scale(expr_replace(excess, counter, expr_index(0)), -slope->integer));
        if (test->op == OP_EQUAL || test->op == OP_NOT_EQUAL) {
            List *cuts = list_of(tie);
            list_add(cuts, expr_offset(tie, 1));
            return cuts;
        }
        bool is_below =
            (test->op == OP_LESS || test->op == OP_GREATER_EQUAL) == (slope->integer > 0);
        return list_of(expr_offset(tie, !is_below));
    }
    return NULL;
}

static Expr *settled_bound(Scope scope, Expr *bound)
{
    return expr_rewrite(bound, settle_test, &(Place){scope, expr_uses(bound).variables_read});
}

// NULL if the part never runs. A part of one pass is no loop.
static Stmt *loop_part(Scope scope, Stmt *loop, Expr *from, Expr *to)
{
    Stmt *part = stmt_copy(loop);
    Loop *own = &part->loop;
    own->lower = settled_bound(scope, from ? expr_maximum(own->lower, from) : own->lower);
    own->upper = settled_bound(scope, to ? expr_minimum(own->upper, to) : own->upper);
    if (scope_implies(scope, expr_not(expr_less(own->lower, own->upper))))
        return NULL;
    Place place = {scope_enter_loop(scope, own), fixed_variables(loop)};
    own->body = stmt_rewrite(stmt_rewrite_exprs(own->body, settle_test, &place), fold_branch, NULL);
    part = stmt_clone(part);
    if (band_constant_size(list_of(part)) != 1)
        return part;
    return stmt_replace(part->loop.body, part->loop.counter, part->loop.lower);
}

typedef struct {
    Scope scope;
    int *cuts_left;
} Splitting;

static Stmt *split_stmt(Stmt *stmt, void *context)
{
    Splitting inside = *(const Splitting *)context;
    if (stmt->kind != STMT_FOR)
        return stmt->kind == STMT_BLOCK ? stmt_map_parts(stmt, split_stmt, context) : stmt;
    bool may_cut =
        *inside.cuts_left > 0 && !loop_is_short(stmt->loop.body) && loop_has_host_bounds(stmt);
    const List *cuts = may_cut ? find_cuts(stmt) : NULL;
    if (!cuts) {
        inside.scope = scope_enter_loop(inside.scope, &stmt->loop);
        return stmt_map_parts(stmt, split_stmt, &inside);
    }
    --*inside.cuts_left;
    Stmt *parts = stmt_block(NULL);
    for (int index = 0; index <= list_count(cuts); index++)
        stmt_append(parts,
                    loop_part(inside.scope, stmt, index > 0 ? list_at(cuts, index - 1) : NULL,
                              index < list_count(cuts) ? list_at(cuts, index) : NULL));
    return parts;
}

Stmt *split_inner_loops(Scope scope, Stmt *loop)
{
    int cuts_left = MOST_CUTS;
    Splitting splitting = {scope_enter_loop(scope, &loop->loop), &cuts_left};
    Stmt *body = split_stmt(loop->loop.body, &splitting);
    return cuts_left == MOST_CUTS ? loop
                                  : band_around(list_of(loop), tidy_body(splitting.scope, body));
}
