// Tries the arrangements of one loop, cheapest first, and keeps the best.
#include "plan/planner.h"

#include "model/schedule.h"

static int most_axes(const List *pieces)
{
    int most = 0;
    FOR_EACH (const Piece, piece, pieces)
        if (piece->kernel)
            most = MAX(most, list_count(kernel_all_axes(piece->kernel)));
    return most;
}

// A contraction is worth any rearranging. A GPU also wants every loop spread over threads, while a
// CPU does better to finish with a row while it is in the cache.
static bool is_better(const Planner *planner, const List *candidate, const List *best)
{
    if (!candidate || !best)
        return candidate != NULL;
    bool contracts = pieces_have(candidate, SHAPE_CONTRACT);
    if (contracts != pieces_have(best, SHAPE_CONTRACT))
        return contracts;
    if (most_axes(best) == 0)
        return most_axes(candidate) > 0 ||
               (!pieces_are_parallel(best) && pieces_are_parallel(candidate));
    return planner->is_gpu && most_axes(candidate) > most_axes(best);
}

static bool may_hide_contraction(Stmt *nest)
{
    return loop_depth(nest) >= 3;
}

// Whether every loop of the nest stays within one block of a blocked factorisation.
static bool fits_in_block(const Planner *planner, Scope scope, Stmt *stmt)
{
    if (stmt->kind == STMT_FOR) {
        Expr *most = expr_offset(stmt->loop.lower, 3 * (int64_t)planner->block_size);
        if (!scope_implies(scope, expr_less(stmt->loop.upper, most)))
            return false;
        scope = scope_enter_loop(scope, &stmt->loop);
    }
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        if (!fits_in_block(planner, scope, part))
            return false;
    return true;
}

// Whether there are parallel kernels, and the host runs no long loop within another.
static bool launches_well(const List *pieces)
{
    FOR_EACH (const Stmt, outer, stmt_find(pieces_as_host(pieces), STMT_FOR))
        if (!loop_is_short(outer->loop.body))
            return false;
    return pieces_are_parallel(pieces);
}

// A GPU's one thread crawls through even a single row.
static bool has_serial_nest(const Planner *planner, const List *pieces)
{
    FOR_EACH (const Kernel, kernel, pieces_kernels(pieces))
        FOR_EACH (Stmt, loop,
                  kernel->shape == SHAPE_SERIAL ? stmt_find(kernel->body, STMT_FOR) : NULL)
            if (loop_depth(loop) > 1 || (planner->is_gpu && !loop_is_short(loop)))
                return true;
    return false;
}

static bool is_rescheduled(const List *pieces)
{
    FOR_EACH (const Kernel, kernel, pieces_kernels(pieces))
        if (kernel->optimisation && kernel->shape != SHAPE_PIPELINE)
            return true;
    return false;
}

// A copy of a scalar for each point of two loops can far outweigh the data, unless the nest stores
// as many results.
static bool adds_little_memory(Stmt *loop, Stmt *freed)
{
    const List *known = stmt_uses(loop).arrays_written;
    int most_rank = 1;
    FOR_EACH (const Array, array, known)
        most_rank = MAX(most_rank, array->rank);
    FOR_EACH (const Array, array, stmt_uses(freed).arrays_written)
        if (array->rank > most_rank)
            return false;
    return true;
}

static List *plan_with_scalars_freed(const Planner *planner, Scope scope, Stmt *loop, Stmt *freed)
{
    freed = planner_allows(planner, "expand") ? expand_scalars(scope, freed) : freed;
    Planner once = *planner;
    once.is_prepared = true;
    List *pieces = freed == loop ? NULL : plan_loop(&once, scope, freed);
    bool contracts = pieces_have(pieces, SHAPE_CONTRACT) && adds_little_memory(loop, freed);
    return is_rescheduled(pieces) || contracts ? pieces : NULL;
}

// Scalars that live across inner loops glue those loops into one unit of a schedule, and tests of
// counters bend it. Removing them costs memory and code, so it must bring a new order.
static List *plan_prepared(Planner *planner, Scope scope, Stmt *loop)
{
    if (planner->is_modest || planner->is_rescheduled || planner->is_prepared)
        return NULL;
    Stmt *inlined = inline_scalars(loop), *cut = split_inner_loops(scope, inlined);
    List *pieces = plan_with_scalars_freed(planner, scope, loop, cut);
    // A test that only starts a sum, as in solving for the identity, is better left where it is.
    if (!pieces && cut != inlined && may_hide_contraction(loop))
        pieces = plan_with_scalars_freed(planner, scope, loop, inlined);
    return pieces;
}

// A total over all points keeps them from being tiled, and a search even from forming wavefronts.
static List *plan_with_row_totals(Planner *planner, Scope scope, Stmt *loop)
{
    bool may_gain = !planner->is_gpu || planner_allows(planner, "gpu-wave-tile");
    FOR_EACH (const Stmt, update, stmt_find(loop, STMT_UPDATE))
        may_gain |= update->update.on_win != NULL;
    if (!may_gain || planner->is_modest || planner->is_rescheduled ||
        !planner_allows(planner, "expand") || loop_depth(loop) != 2)
        return NULL;
    Stmt *block = with_row_totals(scope, loop);
    List *pieces = block ? plan_block(planner, scope, block) : NULL;
    return is_rescheduled(pieces) ? pieces : NULL;
}

static List *plan_sequential(Planner *planner, Scope scope, Stmt *loop)
{
    List *pieces = plan_lockstep(planner, scope, loop);
    if (pieces || loop_depth(loop) < 2)
        return pieces ? pieces : list_of(piece_new(loop));
    if (planner->block_level > 0 && fits_in_block(planner, scope, loop))
        return list_of(piece_new(loop));
    if (has_steps_in_lockstep(planner, scope, loop))
        return list_of(plan_host_loop(planner, scope, loop));
    pieces = plan_known_tiles(planner, scope, loop);
    if (!pieces)
        pieces = plan_expanded(planner, scope, loop);
    if (!pieces)
        pieces = plan_prepared(planner, scope, loop);
    if (!pieces && may_hide_contraction(loop))
        pieces = plan_blocked(planner, scope, loop);
    if (!pieces && !planner->is_prepared)
        pieces = plan_delayed(planner, scope, loop, false);
    if (!pieces)
        pieces = plan_tiled(planner, scope, loop);
    if (!pieces)
        pieces = plan_with_row_totals(planner, scope, loop);
    if (pieces)
        return pieces;
    // The loops inside are taken as they stand first, since that costs little.
    Planner plain = *planner;
    plain.is_rescheduled = true;
    plain.block_level = NO_MORE_BLOCKS;
    pieces = list_of(plan_host_loop(&plain, scope, loop));
    if (launches_well(pieces) && !has_serial_nest(planner, pieces))
        return pieces;
    List *skewed = plan_skewed(planner, scope, loop);
    return skewed && launches_well(skewed) ? skewed : list_of(plan_host_loop(planner, scope, loop));
}

// The loop as one kernel, or NULL.
static Piece *whole_piece(const Planner *planner, Scope scope, Stmt *loop)
{
    Piece *piece = piece_from_nest(planner, scope, loop);
    if (!piece || planner->is_rescheduled || !planner_allows(planner, "gather"))
        return piece;
    int free_axes = list_count(piece->kernel->scattered) > 0 ? 0 : list_count(piece->kernel->axes);
    Piece *gathered = free_axes < list_count(perfect_band(loop))
                          ? piece_over_targets(planner, scope, loop)
                          : NULL;
    return gathered && list_count(gathered->kernel->axes) > free_axes ? gathered : piece;
}

// `whole` is the loop as one kernel, or NULL.
static List *plan_undivided(Planner *planner, Scope scope, Stmt *loop, Piece *whole)
{
    if (!whole)
        return plan_sequential(planner, scope, loop);
    if (whole->kernel->shape == SHAPE_CONTRACT || whole->kernel->optimisation ||
        !may_hide_contraction(loop))
        return list_of(whole);
    // What is sequential within a point may be a triangular solve, or a repeat around a product.
    bool has_moved = !list_has(band_counters(whole->band), loop->loop.counter);
    List *pieces = list_count(whole->kernel->axes) == 1 ? plan_blocked(planner, scope, loop) : NULL;
    bool has_several_totals = list_count(whole->kernel->accumulators) > 1;
    if (!pieces && (list_count(whole->kernel->axes) == 1 || has_several_totals) && !has_moved)
        pieces = plan_prepared(planner, scope, loop);
    if (!pieces && list_count(whole->kernel->axes) == 1 && !has_moved &&
        !adds_little_memory(loop, expand_scalars(scope, loop)))
        pieces = plan_scalars_in_batches(planner, scope, loop);
    if (!pieces && has_moved && may_hide_contraction(loop->loop.body))
        pieces = list_of(plan_host_loop(planner, scope, loop));
    return pieces_have(pieces, SHAPE_CONTRACT) ? pieces : list_of(whole);
}

// NULL if the loop cannot be split.
static List *plan_divided(Planner *planner, Scope scope, Stmt *loop)
{
    List *parts = planner_allows(planner, "distribute") ? distribute_loop(scope, loop) : NULL;
    if (list_count(parts) < 2)
        return NULL;
    List *pieces = list_new();
    FOR_EACH (Stmt, part, parts)
        list_add_all(pieces,
                     plan_undivided(planner, scope, part, whole_piece(planner, scope, part)));
    return pieces_are_parallel(pieces) ? pieces : NULL;
}

// Whether the kernel's threads each run loops that another arrangement might share out.
static bool may_improve(const Planner *planner, Stmt *loop, const List *best)
{
    if (planner->is_modest || pieces_have(best, SHAPE_CONTRACT) ||
        !(planner->is_gpu || may_hide_contraction(loop)))
        return false;
    FOR_EACH (const Kernel, kernel, pieces_kernels(best))
        if ((stmt_has_loops(kernel->body) && kernel->shape != SHAPE_STENCIL) ||
            (list_count(kernel->accumulators) > 1 && list_count(kernel->axes) > 1))
            return true;
    return false;
}

static List *best_arrangement(Planner *planner, Scope scope, Stmt *loop, List *best)
{
    if (!planner->is_rescheduled && planner_allows(planner, "untile"))
        loop = untile_nest(scope, loop);
    if (!planner->is_rescheduled && planner_allows(planner, "contract"))
        loop = nest_without_guard(scope, loop);
    Piece *whole = whole_piece(planner, scope, loop);
    List *divided = !whole || may_improve(planner, loop, list_of(whole))
                        ? plan_divided(planner, scope, loop)
                        : NULL;
    bool divides = divided && (!whole || is_better(planner, divided, list_of(whole)));
    if (!divides && !whole && best)
        return best;
    List *candidate = divides ? divided : plan_undivided(planner, scope, loop, whole);
    return is_better(planner, candidate, best) ? candidate : best;
}

// A single axis is few threads for a GPU.
static bool has_narrow_kernel(const List *pieces)
{
    FOR_EACH (const Piece, piece, pieces)
        if (piece->kernel && list_count(piece->kernel->axes) == 1 &&
            stmt_has_loops(piece->kernel->body))
            return true;
    return false;
}

List *plan_loop(Planner *planner, Scope scope, Stmt *loop)
{
    List *delayed = plan_delayed(planner, scope, loop, true);
    if (delayed)
        return delayed;
    List *best = best_arrangement(planner, scope, loop, NULL);
    Stmt *inlined = may_improve(planner, loop, best) ? inline_scalars(loop) : loop;
    if (inlined != loop)
        best = best_arrangement(planner, scope, inlined, best);
    bool expands = planner->is_gpu && planner_allows(planner, "expand") &&
                   may_improve(planner, loop, best) && has_narrow_kernel(best);
    Stmt *expanded = expands ? expand_scalars(scope, inlined) : inlined;
    return expanded == inlined ? best : best_arrangement(planner, scope, expanded, best);
}
