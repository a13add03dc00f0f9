// Needs a region's body; joins the loops that fill the border and the interior of an image into one
// nest over all of it, which can then be a stage of a pipeline.
//
//     for (x) t[0][x] = a[0][x];              for (y = 0; y < h; y++)
//     for (y = 1; y < h; y++)                     for (x) {
//         for (x) t[y][x] = f(y, x);                  if (y == 0) t[y][x] = a[0][x];
//                                                     if (y >= 1) t[y][x] = f(y, x);
//
// No fill reads what any of them writes, and each element ends with the source's last store to it.
#include "plan/planner.h"

#include "ir/polynomial.h"

enum {
    MOST_FILLS = 12,
    MOST_RANK = 3
};

// Statements that store to one place, and the loops that move that place.
typedef struct {
    Stmt *work;
    Expr *place;
    const List *loops;
} Fill;

typedef struct {
    Expr *lower, *upper;
} Extent;

static List *stores_of(Stmt *stmt)
{
    List *places = list_new();
    FOR_EACH (Expr, target, stmt_targets(stmt))
        if (target->kind == EXPR_LOAD && target->array->storage != STORAGE_PRIVATE)
            list_add(places, target);
    return places;
}

static bool is_same_place(const Expr *first, const Expr *second)
{
    for (int dimension = 0; dimension < first->count; dimension++)
        if (first->count != second->count ||
            !index_equal(first->operands[dimension], second->operands[dimension]))
            return false;
    return first->count > 0;
}

// Gives false if the statement is not made of fills alone.
static bool add_fills(Stmt *stmt, const List *loops, List *fills)
{
    Fill *open = NULL;
    Stmt *work = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(stmt)) {
        const List *places = stores_of(child);
        Expr *place = list_count(places) ? list_at(places, 0) : NULL;
        if (child->kind == STMT_FOR && place && expr_mentions(place, child->loop.counter)) {
            List *inner = list_copy(loops);
            list_add(inner, child);
            open = NULL;
            if (!stmt_is_empty(work) || !add_fills(child->loop.body, inner, fills))
                return false;
            continue;
        }
        stmt_append(work, child);
        if (!place)
            continue;
        FOR_EACH (const Expr, other, places)
            if (!is_same_place(place, other))
                return false;
        if (!open || !is_same_place(open->place, place))
            list_add(fills,
                     open = arena_copy(&(Fill){stmt_block(NULL), place, loops}, sizeof(Fill)));
        stmt_splice(open->work, work);
        work = stmt_block(NULL);
    }
    return stmt_is_empty(work);
}

// The loop whose counter is the subscript, give or take a constant; or NULL.
static const Stmt *loop_of(const Fill *fill, int dimension, int64_t *shift)
{
    FOR_EACH (const Stmt, loop, fill->loops)
        if (expr_constant_difference(fill->place->operands[dimension],
                                     expr_variable(loop->loop.counter), shift))
            return loop;
    return NULL;
}

static Extent extent_of(const Fill *fill, int dimension)
{
    int64_t shift;
    const Stmt *loop = loop_of(fill, dimension, &shift);
    Expr *subscript = fill->place->operands[dimension];
    return loop ? (Extent){expr_offset(loop->loop.lower, shift),
                           expr_offset(loop->loop.upper, shift)}
                : (Extent){subscript, expr_offset(subscript, 1)};
}

// Whether it covers a box, a place at a time, and needs nothing that the nests declare elsewhere.
static bool is_plain(const Fill *fill, const List *declared)
{
    List *moving = list_new();
    for (int dimension = 0; dimension < fill->place->count; dimension++) {
        int64_t shift;
        const Stmt *loop = loop_of(fill, dimension, &shift);
        Extent extent = extent_of(fill, dimension);
        Expr *ends = expr_add(extent.lower, extent.upper);
        if (list_has(moving, loop) || !host_can_evaluate(ends) || expr_mentions_any(ends, declared))
            return false;
        list_add_all(moving, loop ? list_of(loop) : NULL);
    }
    Uses uses = stmt_uses(fill->work);
    FOR_EACH (const Variable, variable, uses.variables_read)
        if (list_has(declared, variable) && !list_has(band_counters(fill->loops), variable))
            return false;
    list_add_all(uses.arrays_read, uses.arrays_written);
    FOR_EACH (const Array, array, uses.arrays_read)
        if (array->storage == STORAGE_PRIVATE || array->may_coincide)
            return false;
    return list_count(moving) == list_count(fill->loops) && list_count(uses.variables_written) == 0;
}

// An end of a fill, as a distance from an end of the interior. Gives false if it is neither.
static bool widen(Extent *hull, Extent interior, Expr *end, bool is_upper)
{
    int64_t distance;
    bool is_near_lower = expr_constant_difference(end, interior.lower, &distance);
    if (!is_near_lower && !expr_constant_difference(end, interior.upper, &distance))
        return false;
    Expr **side = is_upper ? &hull->upper : &hull->lower;
    Operator op = is_upper ? OP_MAXIMUM : OP_MINIMUM;
    Expr *widest = end = expr_simplify(end);
    List *others = list_new();
    FOR_EACH (Expr, known, expr_operands_of(*side, op))
        if (!expr_constant_difference(known, end, &distance))
            list_add(others, known);
        else if ((distance > 0) == is_upper)
            widest = known;
    FOR_EACH (Expr, other, others)
        widest = expr_binary(op, other, widest);
    *side = widest;
    return true;
}

static const Fill *find_interior(const List *fills)
{
    FOR_EACH (const Fill, fill, fills)
        if (list_count(fill->loops) == fill->place->count)
            return fill;
    return NULL;
}

// Loops without bodies over all that the fills cover, or NULL.
static List *hull_loops(const List *fills, const Fill *interior)
{
    List *loops = list_new();
    for (int dimension = 0; dimension < interior->place->count; dimension++) {
        Extent inner = extent_of(interior, dimension), hull = inner;
        FOR_EACH (const Fill, fill, fills)
            if (!widen(&hull, inner, extent_of(fill, dimension).lower, false) ||
                !widen(&hull, inner, extent_of(fill, dimension).upper, true))
                return NULL;
        int64_t shift;
        const Stmt *model = loop_of(interior, dimension, &shift);
        Stmt *loop = stmt_for(variable_new(model->loop.counter->name, type_index), hull.lower,
                              hull.upper, NULL);
        loop->origin = model->origin;
        list_add(loops, loop);
    }
    return loops;
}

static Stmt *store_at_counters(Stmt *stmt, void *counters)
{
    if (stmt->kind == STMT_ASSIGN && stmt->assign.target->kind == EXPR_LOAD)
        stmt->assign.target = expr_load(stmt->assign.target->array, counters);
    return stmt;
}

// The values that the fill's counters have when it stores to this point.
static GHashTable *counters_at(const Fill *fill, Expr *const *point)
{
    GHashTable *values = table_new();
    for (int dimension = 0; dimension < fill->place->count; dimension++) {
        int64_t shift;
        const Stmt *loop = loop_of(fill, dimension, &shift);
        if (loop)
            g_hash_table_insert(values, loop->loop.counter, expr_offset(point[dimension], -shift));
    }
    return values;
}

// Whether the fill stores to the point of the hull's counters.
static Expr *covers_point(const Fill *fill, const List *hull)
{
    Expr *is_inside = expr_bool(true);
    for (int dimension = 0; dimension < fill->place->count; dimension++) {
        const Loop *whole = band_loop(hull, dimension);
        Expr *at = expr_variable(whole->counter);
        Extent extent = extent_of(fill, dimension);
        if (!loop_of(fill, dimension, &(int64_t){0})) {
            is_inside = expr_and(is_inside, expr_binary(OP_EQUAL, at, extent.lower));
            continue;
        }
        if (!index_equal(extent.lower, whole->lower))
            is_inside = expr_and(is_inside, expr_binary(OP_GREATER_EQUAL, at, extent.lower));
        if (!index_equal(extent.upper, whole->upper))
            is_inside = expr_and(is_inside, expr_less(at, extent.upper));
    }
    return is_inside;
}

static Stmt *fill_at_point(const Fill *fill, const List *hull)
{
    Expr *point[MOST_RANK] = {0};
    for (int dimension = 0; dimension < fill->place->count; dimension++)
        point[dimension] = expr_variable(band_loop(hull, dimension)->counter);
    Stmt *work = stmt_substitute(fill->work, counters_at(fill, point));
    return stmt_if(covers_point(fill, hull), stmt_rewrite(work, store_at_counters, point), NULL);
}

// What a fill that is one assignment stores at the point; else NULL.
static Expr *value_at(const Fill *fill, Expr *const *point)
{
    const Stmt *store = stmt_only_child(fill->work);
    return store && store->kind == STMT_ASSIGN
               ? expr_simplify(expr_substitute(store->assign.value, counters_at(fill, point)))
               : NULL;
}

// Whether an element that both store to ends with the value of the second. In a loop that sets
// t[0][i] and then t[i][n - 1], the first is the last to reach the corner.
static bool ends_with_second(Scope scope, const Fill *first, const Fill *second, const List *hull)
{
    Expr *point[MOST_RANK] = {0}, *comes_later = expr_bool(false);
    for (int dimension = 0; dimension < first->place->count; dimension++) {
        const Fill *fixed = loop_of(first, dimension, &(int64_t){0}) ? second : first;
        point[dimension] = loop_of(fixed, dimension, &(int64_t){0})
                               ? expr_variable(band_loop(hull, dimension)->counter)
                               : fixed->place->operands[dimension];
    }
    FOR_EACH (const Stmt, loop, first->loops)
        if (list_has(second->loops, loop)) {
            Expr *counter = expr_variable(loop->loop.counter);
            comes_later = expr_or(comes_later,
                                  expr_less(expr_substitute(counter, counters_at(second, point)),
                                            expr_substitute(counter, counters_at(first, point))));
        }
    const Expr *one = value_at(first, point), *other = value_at(second, point);
    Expr *meet = expr_and(covers_point(first, hull), covers_point(second, hull));
    return (one && other && expr_equal(one, other)) ||
           scope_implies(scope, expr_not(expr_and(expr_simplify(comes_later), meet)));
}

static bool share_an_output(Stmt *first, Stmt *second)
{
    return arrays_may_meet(stmt_uses(first).arrays_written, stmt_uses(second).arrays_written);
}

// Whether each point may run the fills in the order of the text.
static bool keep_their_order(Scope scope, const List *fills, const List *hull)
{
    FOR_EACH (const Stmt, loop, hull)
        scope = scope_enter_loop(scope, &loop->loop);
    for (int later = 1; later < list_count(fills); later++)
        for (int earlier = 0; earlier < later; earlier++) {
            const Fill *first = list_at(fills, earlier), *second = list_at(fills, later);
            if (share_an_output(first->work, second->work) &&
                !ends_with_second(scope, first, second, hull))
                return false;
        }
    return true;
}

static bool note_loads(Stmt *stmt, void *arrays)
{
    bool is_store = stmt->kind == STMT_ASSIGN;
    FOR_EACH (Expr, expr, is_store ? list_of(stmt->assign.value) : stmt_own_exprs(stmt))
        list_add_all(arrays, expr_uses(expr).arrays_read);
    return true;
}

// Only a temporary, or what is made from one, has a pipeline to join.
static bool is_stage(Stmt *nests)
{
    List *loaded = list_new();
    stmt_visit(nests, note_loads, loaded);
    const List *written = stmt_uses(nests).arrays_written;
    if (arrays_may_meet(written, loaded))
        return false;
    list_add_all(loaded, written);
    FOR_EACH (const Array, array, loaded)
        if (array->is_dead_after && array->rank >= 2)
            return true;
    return false;
}

// One nest for them all, or NULL.
static Stmt *join(Scope scope, Stmt *nests)
{
    List *fills = list_new();
    if (!add_fills(nests, NULL, fills) || list_count(fills) < 2 || list_count(fills) > MOST_FILLS ||
        !is_stage(nests))
        return NULL;
    const Fill *interior = find_interior(fills);
    int rank = interior ? interior->place->count : 0, others = 0;
    const List *declared = declared_variables(nests);
    FOR_EACH (const Fill, fill, fills) {
        if (rank < 2 || rank > MOST_RANK || fill->place->count != rank || !is_plain(fill, declared))
            return NULL;
        // Constants all over a temporary are a background, which tiles take in their own way.
        bool is_background =
            fill->place->array->is_dead_after && list_count(fill->loops) == rank &&
            list_count(stmt_find_exprs(fill->work, EXPR_LOAD)) == list_count(stores_of(fill->work));
        others += !is_background;
    }
    List *hull = others >= 2 ? hull_loops(fills, interior) : NULL;
    if (!hull || !keep_their_order(scope, fills, hull))
        return NULL;
    Stmt *body = stmt_block(NULL);
    FOR_EACH (const Fill, fill, fills)
        stmt_splice(body, fill_at_point(fill, hull));
    return band_around(hull, body);
}

Stmt *join_borders(Scope scope, Stmt *body)
{
    const List *children = stmt_children(body);
    Stmt *result = stmt_block(NULL);
    for (int next = 0; next < list_count(children);) {
        Stmt *nests = stmt_block(list_of(list_at(children, next++)));
        while (next < list_count(children) && share_an_output(nests, list_at(children, next)))
            list_add(nests->children, list_at(children, next++));
        Stmt *joined = join(scope, nests);
        stmt_splice(result, joined ? joined : nests);
    }
    return result;
}
