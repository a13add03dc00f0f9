// Needs a nest that adds each input to several outputs; gives a kernel whose axes count the
// outputs, so that no two threads share an element.
//
//     for (i = 0; i < n; i++)             for (place = 0; place < n + m - 1; place++)
//         for (j = 0; j < m; j++)    =>       for (j = 0; j < m; j++)
//             c[i + j] += ...                     if (0 <= place - j < n) c[place] += ...
#include "plan/planner.h"

#include "ir/polynomial.h"

// The two loops whose counters a subscript adds or subtracts, with the window's last; or NULL.
static List *find_addends(const List *band, Expr *subscript)
{
    List *loops = list_new();
    FOR_EACH (const Stmt, loop, band) {
        const Expr *slope = expr_slope(subscript, loop->loop.counter);
        if (!slope || slope->kind != EXPR_INTEGER || ABS(slope->integer) > 1)
            return NULL;
        if (slope->integer != 0)
            list_add(loops, loop);
    }
    if (list_count(loops) != 2)
        return NULL;
    int64_t outer = band_constant_size(list_of(list_at(loops, 0)));
    int64_t inner = band_constant_size(list_of(list_at(loops, 1)));
    if (outer >= 0 && (inner < 0 || outer < inner))
        list_add(loops, g_ptr_array_steal_index(loops, 0));
    return loops;
}

static Expr *extreme_subscript(Expr *subscript, const List *addends, bool is_highest)
{
    FOR_EACH (const Stmt, addend, addends) {
        const Loop *loop = &addend->loop;
        bool is_last = (expr_slope(subscript, loop->counter)->integer > 0) == is_highest;
        subscript = expr_replace(subscript, loop->counter,
                                 is_last ? expr_offset(loop->upper, -1) : loop->lower);
    }
    return subscript;
}

// The first addend's loop gives way to one over the subscript's values.
static Stmt *band_over_subscript(const List *band, const List *addends, Expr *subscript)
{
    const Stmt *replaced = list_at(addends, 0);
    const Loop *old = &replaced->loop;
    Variable *place = variable_new(old->counter->name, type_index);
    Expr *rest = expr_replace(subscript, old->counter, expr_index(0));
    Expr *value = expr_scale(expr_subtract(expr_variable(place), rest),
                             expr_slope(subscript, old->counter)->integer);
    Expr *exists =
        expr_and(expr_binary(OP_GREATER_EQUAL, value, old->lower), expr_less(value, old->upper));
    Stmt *body = stmt_if(exists, stmt_replace(band_body(band), old->counter, value), NULL);
    List *loops = list_new();
    FOR_EACH (const Stmt, loop, band) {
        Stmt *copy = stmt_copy(loop);
        copy->loop.is_promised = false;
        list_add(loops, copy);
        if (loop != replaced)
            continue;
        copy->loop.counter = place;
        copy->loop.lower = extreme_subscript(subscript, addends, false);
        copy->loop.upper = expr_offset(extreme_subscript(subscript, addends, true), 1);
    }
    return stmt_simplify(band_around(loops, stmt_block(list_of(body))));
}

static bool is_rectangular(const List *band)
{
    FOR_EACH (const Stmt, loop, band)
        if (!loop_has_host_bounds(loop) || loop_bounds_mention(loop, band_counters(band)))
            return false;
    return true;
}

// The target of the one update that is all that the nest stores to; or NULL.
static Expr *only_target(Stmt *nest, const Array *array)
{
    Expr *target = NULL;
    int accesses = 0;
    FOR_EACH (const Stmt, update, stmt_find(nest, STMT_UPDATE))
        if (place_object(update->update.target) == array && !update->update.on_win &&
            !update->update.is_ordered)
            target = update->update.target;
    FOR_EACH (const Expr, load, stmt_find_exprs(nest, EXPR_LOAD))
        accesses += load->array == array;
    return accesses == 1 ? target : NULL;
}

// NULL if no subscript is such a sum.
static Stmt *nest_over_targets(Scope scope, Stmt *source)
{
    Stmt *nest = source;
    Uses uses = stmt_uses(nest);
    if (!is_rectangular(perfect_band(nest)) || list_count(uses.arrays_written) != 1 ||
        list_count(uses.variables_written) > 0)
        return NULL;
    const Array *array = list_at(uses.arrays_written, 0);
    for (int dimension = 0; dimension < array->rank && only_target(nest, array); dimension++) {
        List *band = perfect_band(nest);
        Expr *subscript = only_target(nest, array)->operands[dimension];
        const List *addends = find_addends(band, subscript);
        if (addends && !array->may_coincide && host_can_evaluate(subscript) &&
            !expr_mentions_any(subscript, declared_variables(band_body(band))))
            nest = band_over_subscript(band, addends, subscript);
    }
    Stmt *only =
        nest == source ? NULL : stmt_only_child(tidy_body(scope, stmt_block(list_of(nest))));
    return only && only->kind == STMT_FOR ? only : NULL;
}

// Where no loop is empty, every output has a term.
Piece *piece_over_targets(const Planner *planner, Scope scope, Stmt *nest)
{
    Stmt *changed = nest_over_targets(scope, nest);
    if (!changed)
        return NULL;
    Expr *has_terms = expr_bool(true);
    FOR_EACH (const Stmt, loop, perfect_band(nest))
        has_terms = expr_and(has_terms, expr_less(loop->loop.lower, loop->loop.upper));
    Piece *piece = piece_from_nest(planner, scope_assume(scope, has_terms), changed);
    if (!piece || list_count(piece->kernel->scattered) > 0)
        return NULL;
    piece->condition = piece->condition ? expr_and(has_terms, piece->condition) : has_terms;
    piece->kernel->optimisation = "gather";
    return piece;
}
