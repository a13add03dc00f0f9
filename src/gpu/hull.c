// Needs a point and an array; gives a box of constant size around each access, from the bounds of
// the loops around it. Conditions are ignored, so a box may be too large but never too small.
#include "gpu/hull.h"

#include "gpu/access.h"

enum {
    MAX_BOUNDS = 32,
    MAX_EXTENT = 4096,
};

typedef struct {
    const Array *array;
    int shear;
    List *axes, *locals; // Variable
    List *loops;         // Around the statement in hand
    List *hulls;
} Search;

Expr *sheared_subscript(const Expr *load, int dimension, int shear)
{
    Expr *subscript = load->operands[dimension];
    return dimension == 0 ? subscript : expr_add(subscript, expr_scale(load->operands[0], shear));
}

// Each operand of a loop's minimum or maximum gives a bound of its own.
static List *bounds_without(const List *bounds, const Loop *loop, int direction)
{
    List *outer = list_new();
    FOR_EACH (Expr, bound, bounds) {
        const Expr *slope = expr_slope(bound, loop->counter);
        if (!slope || slope->kind != EXPR_INTEGER || list_count(outer) >= MAX_BOUNDS)
            continue;
        bool is_upper = slope->integer * direction > 0;
        FOR_EACH (Expr, end,
                  is_upper ? expr_operands_of(loop->upper, OP_MINIMUM)
                           : expr_operands_of(loop->lower, OP_MAXIMUM))
            add_distinct(outer, expr_simplify(expr_replace(bound, loop->counter,
                                                           expr_offset(end, -(int)is_upper))));
    }
    return outer;
}

static bool has_constant_slopes(Expr *bound, const List *counters)
{
    FOR_EACH (const Variable, counter, counters) {
        const Expr *slope = expr_slope(bound, counter);
        if (!slope || slope->kind != EXPR_INTEGER || ABS(slope->integer) > MAX_EXTENT)
            return false;
    }
    return !has_loads(bound);
}

// Values that the subscript never passes: upwards if `direction` is 1, downwards if it is -1.
static List *bounds_of(const Search *search, Expr *subscript, int direction)
{
    List *bounds = list_of(expr_simplify(subscript)), *usable = list_new();
    for (int depth = list_count(search->loops) - 1; depth >= 0; depth--)
        bounds = bounds_without(bounds, list_at(search->loops, depth), direction);
    FOR_EACH (Expr, bound, bounds)
        if (!expr_mentions_any(bound, search->locals) && has_constant_slopes(bound, search->axes) &&
            expr_without_traps(bound) == bound)
            list_add(usable, bound);
    return usable;
}

static bool find_side(const Search *search, Hull *hull, int dimension)
{
    Expr *subscript = sheared_subscript(hull->load, dimension, search->shear);
    if (has_loads(subscript))
        return false;
    const List *highs = bounds_of(search, subscript, 1);
    hull->extent[dimension] = MAX_EXTENT;
    FOR_EACH (Expr, low, bounds_of(search, subscript, -1))
        FOR_EACH (Expr, high, highs) {
            int64_t spread;
            if (expr_constant_difference(high, low, &spread) &&
                spread < hull->extent[dimension] - 1) {
                hull->lower[dimension] = low;
                hull->extent[dimension] = MAX(spread, 0) + 1;
            }
        }
    return hull->lower[dimension] != NULL;
}

static bool add_hulls(Search *search, Stmt *stmt)
{
    FOR_EACH (const Access, access, own_accesses_of(stmt)) {
        Hull hull = {.load = access->load, .is_write = access->is_write};
        if (access->load->array != search->array)
            continue;
        for (int dimension = 0; dimension < search->array->rank; dimension++)
            if (!find_side(search, &hull, dimension))
                return false;
        list_add(search->hulls, arena_copy(&hull, sizeof hull));
    }
    Search inside = *search;
    if (stmt->kind == STMT_FOR) {
        inside.loops = list_copy(search->loops);
        list_add(inside.loops, &stmt->loop);
    }
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        if (!add_hulls(&inside, part))
            return false;
    return true;
}

List *hulls_of(Stmt *point, const Array *array, int shear, const List *ranges)
{
    Search search = {array,      shear,     range_counters(ranges), declared_variables(point),
                     list_new(), list_new()};
    return array->rank <= MAX_HULL_RANK && add_hulls(&search, point) ? search.hulls : NULL;
}

bool hulls_meet(const Hull *first, const Hull *second)
{
    for (int dimension = 0; dimension < first->load->count; dimension++) {
        int64_t distance;
        if (!expr_constant_difference(second->lower[dimension], first->lower[dimension],
                                      &distance) ||
            distance > first->extent[dimension] || -distance > second->extent[dimension])
            return false;
    }
    return true;
}

int64_t hull_offset(const Hull *inner, const Hull *outer, int dimension)
{
    int64_t distance = 0;
    if (!expr_constant_difference(inner->lower[dimension], outer->lower[dimension], &distance))
        g_assert_not_reached();
    return distance;
}

Hull *hulls_join(const Hull *first, const Hull *second)
{
    Hull *both = arena_copy(second, sizeof *second);
    for (int dimension = 0; first && dimension < second->load->count; dimension++) {
        int64_t offset = hull_offset(first, second, dimension);
        if (offset < 0)
            both->lower[dimension] = first->lower[dimension];
        both->extent[dimension] =
            MAX(offset + first->extent[dimension], second->extent[dimension]) - MIN(offset, 0);
    }
    return both;
}

// A side that only one open counter moves, by its length or more, tells that counter's value.
bool hull_is_exclusive(const Hull *hull, const List *ranges)
{
    List *open = range_counters(ranges);
    for (int turn = 0; turn < MAX_HULL_RANK * hull->load->count; turn++) {
        int dimension = turn % hull->load->count;
        List *moving = list_new();
        FOR_EACH (const Variable, counter, open)
            if (slope_in(hull->lower[dimension], counter) != 0)
                list_add(moving, counter);
        if (list_count(moving) == 1 &&
            ABS(slope_in(hull->lower[dimension], list_at(moving, 0))) >= hull->extent[dimension])
            g_ptr_array_remove(open, list_at(moving, 0));
    }
    return list_count(open) == 0;
}

// The least value over the box, or with a `direction` of 1 the greatest.
static Expr *extreme_over(Expr *affine, const List *ranges, int direction)
{
    FOR_EACH (const Range, range, ranges) {
        bool is_far = slope_in(affine, range->counter) * direction > 0;
        affine = expr_replace(affine, range->counter,
                              is_far ? expr_offset(range->end, -1) : range->start);
    }
    return expr_simplify(affine);
}

static Expr *lies_before(const Hull *first, const Hull *second, int dimension, const List *ranges,
                         bool within_point)
{
    Expr *end = expr_offset(first->lower[dimension], first->extent[dimension]);
    Expr *start = second->lower[dimension];
    Expr *gap = within_point ? extreme_over(constraint_at_most(end, start), ranges, -1)
                             : constraint_at_most(extreme_over(end, ranges, 1),
                                                  extreme_over(start, ranges, -1));
    return at_least(gap, expr_index(0));
}

Expr *hulls_are_apart(const Hull *first, const Hull *second, const List *ranges, bool within_point)
{
    Expr *any = expr_bool(false);
    for (int dimension = 0; dimension < first->load->count; dimension++)
        any = expr_or(any, expr_or(lies_before(first, second, dimension, ranges, within_point),
                                   lies_before(second, first, dimension, ranges, within_point)));
    return any;
}
