// Bounds are read off the constraints of a convex set, once the inner counters are eliminated.
#include "model/bounds.h"

#include <isl/constraint.h>

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/affine.h"

typedef struct {
    Scope scope;
    Expr *lower, *upper;
    Expr *condition; // The constraints that leave the counter out
} Bounds;

static Expr *parameter_expr(Scope scope, isl_aff *value)
{
    isl_set *anything = model_universe(scope.model);
    isl_pw_aff *function = isl_pw_aff_from_aff(isl_aff_project_domain_on_params(value));
    Expr *expr = expr_from_value(anything, function);
    isl_set_free(anything);
    return expr;
}

static void tighten(Expr **bound, Operator op, Expr *value)
{
    *bound = expr_simplify(*bound ? expr_binary(op, *bound, value) : value);
}

static isl_stat add_constraint(isl_constraint *constraint, void *context)
{
    Bounds *bounds = context;
    bool is_equality = isl_constraint_is_equality(constraint) == isl_bool_true;
    if (isl_constraint_involves_dims(constraint, isl_dim_set, 0, 1) != isl_bool_true) {
        Expr *value = parameter_expr(bounds->scope, isl_constraint_get_aff(constraint));
        Expr *holds = expr_binary(is_equality ? OP_EQUAL : OP_GREATER_EQUAL, value, expr_index(0));
        bounds->condition = expr_and(bounds->condition, holds);
    } else {
        bool is_lower = isl_constraint_is_lower_bound(constraint, isl_dim_set, 0) == isl_bool_true;
        isl_aff *bound = isl_constraint_get_bound(constraint, isl_dim_set, 0);
        if (is_lower || is_equality)
            tighten(&bounds->lower, OP_MAXIMUM,
                    parameter_expr(bounds->scope, isl_aff_ceil(isl_aff_copy(bound))));
        if (!is_lower || is_equality) {
            Expr *last = parameter_expr(bounds->scope, isl_aff_floor(isl_aff_copy(bound)));
            tighten(&bounds->upper, OP_MINIMUM, expr_offset(last, 1));
        }
        isl_aff_free(bound);
    }
    isl_constraint_free(constraint);
    return isl_stat_ok;
}

// Bounds that admit every value that the counter has in the set, which is taken.
static Bounds read_bounds(Scope scope, isl_set *points, Variable *counter)
{
    Bounds bounds = {.scope = scope, .condition = expr_bool(true)};
    points = isl_set_remove_divs(set_lift_counters(scope.model, points, list_of(counter)));
    isl_basic_set *known = isl_set_simple_hull(isl_set_remove_divs(isl_set_copy(scope.holds)));
    isl_basic_set *hull = isl_basic_set_remove_redundancies(isl_set_simple_hull(points));
    hull = isl_basic_set_align_params(hull, isl_basic_set_get_space(known));
    known = isl_basic_set_align_params(known, isl_basic_set_get_space(hull));
    known = isl_basic_set_add_dims(isl_basic_set_from_params(known), isl_dim_set, 1);
    hull = isl_basic_set_gist(hull, known);
    isl_basic_set_foreach_constraint(hull, add_constraint, &bounds);
    isl_basic_set_free(hull);
    return bounds;
}

typedef struct {
    Bounds bounds;
    Variable *counter;
} Widening;

// Widens the bounds to admit one more piece of a union, which is taken.
static isl_stat admit_piece(isl_basic_set *piece, void *context)
{
    Widening *widening = context;
    Bounds own =
        read_bounds(widening->bounds.scope, isl_set_from_basic_set(piece), widening->counter);
    if (!own.lower || !own.upper)
        return isl_stat_error;
    tighten(&widening->bounds.lower, OP_MINIMUM, own.lower);
    tighten(&widening->bounds.upper, OP_MAXIMUM, own.upper);
    return isl_stat_ok;
}

Stmt *loop_over_set(Scope scope, isl_set *points, Variable *counter)
{
    points = isl_set_coalesce(isl_set_remove_divs(points));
    Widening widening = {read_bounds(scope, isl_set_copy(points), counter), counter};
    bool is_bounded = widening.bounds.lower && widening.bounds.upper;
    // Pieces that are bounded by different sizes have no bound in common.
    if (!is_bounded) {
        widening.bounds = (Bounds){.scope = scope};
        is_bounded = isl_set_foreach_basic_set(points, admit_piece, &widening) == isl_stat_ok &&
                     widening.bounds.lower;
    }
    isl_set_free(points);
    return is_bounded ? stmt_for(counter, widening.bounds.lower, widening.bounds.upper, NULL)
                      : NULL;
}

// Takes the set and gives it back if it is a plain polyhedron that tells the whole truth.
static isl_set *give_if_convex(isl_set *points)
{
    bool is_exact = true;
    points = isl_set_coalesce(set_forget_unknowns(points, &is_exact));
    if (is_exact && isl_set_n_basic_set(points) == 1 &&
        isl_set_involves_locals(points) == isl_bool_false)
        return points;
    return isl_set_free(points);
}

static List *counters_from(const List *loops, int first)
{
    List *counters = list_new();
    for (int index = first; index < list_count(loops); index++)
        list_add(counters, ((const Stmt *)list_at(loops, index))->loop.counter);
    return counters;
}

static bool keeps_bounds(const List *order)
{
    for (int index = 0; index < list_count(order); index++) {
        const Stmt *loop = list_at(order, index);
        const List *inner = counters_from(order, index + 1);
        if (expr_mentions_any(loop->loop.lower, inner) ||
            expr_mentions_any(loop->loop.upper, inner))
            return false;
    }
    return true;
}

// A bound that was evaluated only if the loops around it ran must be harmless further out.
static bool may_trap(Expr *bound)
{
    return list_count(expr_find(bound, EXPR_LOAD)) > 0 || expr_without_traps(bound) != bound;
}

static bool moves_a_trap(const List *band, const List *order)
{
    for (int index = 0; index < list_count(order); index++) {
        const Stmt *loop = list_at(order, index);
        if (list_find(band, loop) > index &&
            (may_trap(loop->loop.lower) || may_trap(loop->loop.upper)))
            return true;
    }
    return false;
}

// A condition that the scope does not settle empties the loop where it is false.
static Stmt *loop_with_bounds(const Stmt *loop, Bounds bounds)
{
    if (!bounds.lower || !bounds.upper)
        return NULL;
    Stmt *copy = stmt_copy(loop);
    copy->loop.lower = bounds.lower;
    copy->loop.upper = bounds.upper;
    if (!scope_implies(scope_enter_loop(bounds.scope, &copy->loop), bounds.condition))
        copy->loop.upper = expr_select(bounds.condition, bounds.upper, bounds.lower);
    return copy;
}

static List *rebound_loops(Scope scope, isl_set *points, const List *order)
{
    List *loops = list_new();
    for (int index = 0; index < list_count(order); index++) {
        const Stmt *loop = list_at(order, index);
        isl_set *outer =
            set_forget_counters(scope.model, isl_set_copy(points), counters_from(order, index + 1));
        Bounds bounds = read_bounds(scope, outer, loop->loop.counter);
        if (index + 1 < list_count(order))
            bounds.condition = expr_bool(true); // The innermost loop answers for it.
        Stmt *rebound = loop_with_bounds(loop, bounds);
        if (!rebound)
            return NULL;
        list_add(loops, rebound);
        scope = scope_enter_loop(scope, &rebound->loop);
    }
    return loops;
}

List *model_reorder_loops(Scope scope, const List *band, const List *order)
{
    if (keeps_bounds(order) && !moves_a_trap(band, order)) {
        List *copies = list_new();
        FOR_EACH (const Stmt, loop, order)
            list_add(copies, stmt_copy(loop));
        return copies;
    }
    isl_set *points =
        give_if_convex(loops_give_iterations(scope.model, band, expr_bool(true), NULL));
    List *loops = points ? rebound_loops(scope, points, order) : NULL;
    isl_set_free(points);
    return loops;
}

bool model_set_hull(Scope scope, const List *earlier_axes, Axis *axis)
{
    List *band = list_new(), *counters = list_new();
    FOR_EACH (const Axis, earlier, earlier_axes) {
        list_add(band, stmt_for(earlier->counter, earlier->lower, earlier->upper, NULL));
        list_add(counters, earlier->counter);
    }
    if (!expr_mentions_any(axis->lower, counters) && !expr_mentions_any(axis->upper, counters)) {
        axis->hull_lower = expr_without_traps(axis->lower);
        axis->hull_upper = expr_without_traps(axis->upper);
        return true;
    }
    list_add(band, stmt_for(axis->counter, axis->lower, axis->upper, NULL));
    isl_set *points =
        set_forget_unknowns(loops_give_iterations(scope.model, band, expr_bool(true), NULL), NULL);
    Bounds bounds =
        read_bounds(scope, set_forget_counters(scope.model, points, counters), axis->counter);
    axis->hull_lower = bounds.lower;
    axis->hull_upper = bounds.upper;
    return bounds.lower && bounds.upper;
}

Stmt *model_tighten_loop(Scope scope, const Stmt *loop, Expr *condition, Stmt *body)
{
    isl_set *points =
        give_if_convex(loops_give_iterations(scope.model, list_of(loop), condition, NULL));
    if (!points)
        return NULL;
    Bounds bounds = read_bounds(scope, points, loop->loop.counter);
    Stmt *tight = loop_with_bounds(loop, bounds);
    if (!tight || tight->loop.upper != bounds.upper)
        return NULL;
    tight->loop.body = body;
    return tight;
}
