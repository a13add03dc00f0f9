// Undoes tiles that were written by hand, whose sizes would otherwise bind the recipes.
//
//     for (b) ... for (i = 32 * b; i < min(32 * b + 32, n); i++)
//     becomes ... for (i = 0; i < n; i++)
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/dependence.h"

// Takes the part that ends the tile out of an upper bound, which may be a minimum of several.
// `rest` gathers the others.
static bool split_upper(Expr *upper, Expr *tile_end, Expr **rest)
{
    int64_t difference;
    if (upper->kind == EXPR_BINARY && upper->op == OP_MINIMUM) {
        bool is_first = split_upper(upper->operands[0], tile_end, rest);
        return split_upper(upper->operands[1], tile_end, rest) || is_first;
    }
    if (expr_constant_difference(upper, tile_end, &difference) && difference == 0)
        return true;
    *rest = *rest ? expr_minimum(*rest, upper) : upper;
    return false;
}

// The one loop that runs the points of all the tiles, or NULL if these two are not such a pair.
static Stmt *joined_loop(Scope scope, const Loop *tiles, const Stmt *points)
{
    Variable *tile = tiles->counter;
    Expr *lower = points->loop.lower, *size = expr_slope(lower, tile), *rest = NULL;
    if (!size || !host_can_evaluate(lower) ||
        !scope_implies(scope, expr_less(expr_index(0), size)) ||
        !split_upper(points->loop.upper, expr_add(lower, size), &rest) || expr_mentions(rest, tile))
        return NULL;
    Stmt *joined = stmt_copy(points);
    Expr *end = expr_simplify(expr_replace(lower, tile, tiles->upper));
    joined->loop.lower = expr_simplify(expr_replace(lower, tile, tiles->lower));
    bool is_implied = rest && scope_implies(scope, expr_not(expr_less(end, rest)));
    joined->loop.upper = !rest ? end : is_implied ? rest : expr_minimum(end, rest);
    return joined;
}

// The band without its loop at this place, or NULL if that one does more than count tiles.
static List *without_tile_loop(Scope scope, const List *band, Stmt *body, int at)
{
    const Loop *tiles = band_loop(band, at);
    if (stmt_mentions(body, tiles->counter) || !loop_has_host_bounds(list_at(band, at)))
        return NULL;
    List *loops = list_new();
    int users = 0;
    for (int index = 0; index < list_count(band); index++) {
        Stmt *loop = list_at(band, index);
        if (loop_bounds_mention(loop, list_of(tiles->counter)))
            loop = ++users == 1 ? joined_loop(scope, tiles, loop) : NULL;
        if (!loop)
            return NULL;
        if (index != at)
            list_add(loops, loop);
    }
    return users == 1 ? loops : NULL;
}

// Of equal candidates a search keeps the first or the last, so it must meet them in the same order.
// It does if they lie along only one of the loops.
static bool searches_along_one_loop(Scope scope, Stmt *nest)
{
    List *winners = list_new();
    FOR_EACH (const Access, access, model_accesses(scope, nest))
        if (access->update && access->update->on_win)
            list_add(winners, access);
    int searched = 0;
    FOR_EACH (const Stmt, loop, perfect_band(nest))
        searched += !carried_is_nothing(model_carried(scope.model, winners, loop, NULL));
    return searched <= 1;
}

Stmt *untile_nest(Scope scope, Stmt *loop)
{
    const List *original = perfect_band(loop), *band = original;
    for (int at = list_count(band) - 2; at >= 0; at--) {
        const List *fewer = without_tile_loop(scope, band, band_body(original), at);
        band = fewer ? fewer : band;
    }
    if (band == original)
        return loop;
    Stmt *plain = band_around(band, band_body(original));
    FOR_EACH (Stmt, inner, perfect_band(plain))
        inner->loop.is_promised = false;
    bool is_same = band_shares_only_updates(scope, plain, list_count(band)) &&
                   searches_along_one_loop(scope, plain);
    return is_same ? plain : loop;
}
