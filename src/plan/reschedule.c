// Plans for nests whose outer loop is not parallel as written, from the model's new schedules.
#include "plan/planner.h"

#include "model/schedule.h"

enum {
    LARGEST_TERM = 80
};

// Panels of a block are blocked again, more finely.
static const int CPU_BLOCKS[] = {128, 16};
static const int GPU_BLOCKS[] = {32};

static bool may_reschedule(const Planner *planner, const char *optimisation)
{
    return !planner->is_modest && planner_allows(planner, optimisation);
}

// The new loops' bounds are too intricate to estimate work from, so the source stands in.
static List *reordered_piece(Stmt *source, Stmt *host)
{
    Piece *piece = piece_on_host(source, host);
    FOR_EACH (Stmt, loop, stmt_find(host, STMT_FOR)) {
        loop->loop.stands_for = source;
        source = stmt_block(NULL);
    }
    return list_of(piece);
}

static List *plan_new_order(Planner planner, Scope scope, Stmt *source, Stmt *code,
                            const char *optimisation)
{
    if (!code)
        return NULL;
    planner.is_rescheduled = true;
    Stmt *host = pieces_as_host(plan_block(&planner, scope, tidy_body(scope, code)));
    FOR_EACH (const Stmt, launch, stmt_find(host, STMT_LAUNCH))
        launch->kernel->optimisation = optimisation;
    return reordered_piece(source, host);
}

Stmt *loop_as_one_update(Stmt *stmt, void *context)
{
    (void)context;
    const List *children = stmt->kind == STMT_FOR ? stmt_children(stmt->loop.body) : NULL;
    Stmt *update = list_count(children) > 1 ? list_last(children) : NULL;
    if (!update || update->kind != STMT_UPDATE || update->update.on_win ||
        update->update.target->kind != EXPR_LOAD)
        return stmt;
    for (int index = list_count(children) - 2; index >= 0; index--) {
        const Stmt *child = list_at(children, index);
        if (child->kind != STMT_DECLARE || !child->declare.value)
            return stmt;
        update = stmt_replace(update, child->declare.variable, child->declare.value);
        if (expr_size_exceeds(update->update.value, LARGEST_TERM))
            return stmt;
    }
    return band_around(list_of(stmt), update);
}

List *plan_blocked(const Planner *planner, Scope scope, Stmt *loop)
{
    const int *sizes = planner->is_gpu ? GPU_BLOCKS : CPU_BLOCKS;
    int levels = planner->is_gpu ? G_N_ELEMENTS(GPU_BLOCKS) : G_N_ELEMENTS(CPU_BLOCKS);
    if (!may_reschedule(planner, "block") || !planner_allows(planner, "contract") ||
        planner->block_level >= levels)
        return NULL;
    Planner inside = *planner;
    inside.block_size = sizes[inside.block_level++];
    Stmt *code =
        model_block(scope, stmt_rewrite(loop, loop_as_one_update, NULL), &inside.block_size);
    if (inside.block_size != sizes[planner->block_level])
        inside.block_level = levels;
    List *pieces = plan_new_order(inside, scope, loop, code, "block");
    // Parts that could not be told apart leave the host a launch for every element.
    bool launches_well = loop_depth(pieces_as_host(pieces)) <= levels + 1;
    return launches_well && pieces_have(pieces, SHAPE_CONTRACT) ? pieces : NULL;
}

// Ranks trade halos after each step, and the boxes of skewed tiles would overlap.
static bool may_tile(const Planner *planner)
{
    return !planner->is_gpu && !planner->is_for_ranks && !planner->is_rescheduled &&
           may_reschedule(planner, "tile");
}

List *plan_known_tiles(const Planner *planner, Scope scope, Stmt *loop)
{
    Stmt *host = NULL;
    if (planner->is_gpu ? planner->is_rescheduled || planner->is_modest : !may_tile(planner))
        return NULL;
    if (planner_allows(planner, planner->is_gpu ? "gpu-wave-tile" : "tile-steps"))
        host = planner->is_gpu ? tile_wavefronts(scope, loop) : tile_time_steps(scope, loop);
    if (!host && planner_allows(planner, "tile-intervals"))
        host = tile_intervals(planner, scope, stmt_rewrite(loop, loop_as_one_update, NULL));
    return host ? reordered_piece(loop, host) : NULL;
}

List *plan_tiled(const Planner *planner, Scope scope, Stmt *loop)
{
    if (!may_tile(planner))
        return NULL;
    int tile_loops = 0;
    Stmt *waves = model_tile(scope, loop, &tile_loops);
    if (!waves)
        return NULL;
    List *band = perfect_band(list_at(waves->loop.body->children, 0));
    g_ptr_array_set_size(band, tile_loops);
    Piece *tiles = piece_from_tiles(scope_enter_loop(scope, &waves->loop), band);
    if (!tiles)
        return NULL;
    return reordered_piece(loop, band_around(list_of(waves), pieces_as_host(list_of(tiles))));
}

List *plan_skewed(const Planner *planner, Scope scope, Stmt *loop)
{
    if (planner->is_rescheduled || !may_reschedule(planner, "skew"))
        return NULL;
    Planner inside = *planner;
    inside.block_level = NO_MORE_BLOCKS;
    // A step that overwrites its own row and column is parallel once those are set apart.
    Stmt *code = model_block(scope, loop, &(int){1});
    return plan_new_order(inside, scope, loop, code ? code : model_skew(scope, loop), "skew");
}
