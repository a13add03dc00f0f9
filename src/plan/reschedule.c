// Plans for nests whose outer loop is not parallel as written, from the model's new schedules.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/schedule.h"

enum {
    LARGEST_TERM = 80,
    // Iterations that have their own copy of a scratch array at one time.
    CPU_BATCH = 256,
    GPU_BATCH = 4096,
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
    Piece *piece = piece_new(source);
    piece->host = host;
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

// Scalars that only spell out an update's value would hide its operands.
static Stmt *as_one_update(Stmt *stmt, void *context)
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
    Stmt *code = model_block(scope, stmt_rewrite(loop, as_one_update, NULL), &inside.block_size);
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
        host = tile_intervals(planner, scope, stmt_rewrite(loop, as_one_update, NULL));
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
    inside.block_level = INT16_MAX;
    // A step that overwrites its own row and column is parallel once those are set apart.
    Stmt *code = model_block(scope, loop, &(int){1});
    return plan_new_order(inside, scope, loop, code ? code : model_skew(scope, loop), "skew");
}

// That is the loop that would fill a scratch array. NULL if the host cannot tell.
static Expr *first_loop_has_trips(Stmt *nest)
{
    FOR_EACH (const Stmt, child, stmt_children(band_body(perfect_band(nest)))) {
        if (child->kind != STMT_FOR)
            continue;
        Expr *has_trips = expr_less(child->loop.lower, child->loop.upper);
        bool is_fixed =
            host_can_evaluate(has_trips) && !expr_mentions_any(has_trips, declared_variables(nest));
        return is_fixed && has_trips->kind != EXPR_INTEGER ? has_trips : NULL;
    }
    return NULL;
}

// Copies for all iterations could dwarf the data, so a long loop takes them a batch at a time.
static List *plan_batches(Planner *planner, Scope scope, Stmt *loop)
{
    Stmt *whole = expand_scratch(scope, loop);
    if (!whole)
        return NULL;
    int64_t size = planner->is_gpu ? GPU_BATCH : CPU_BATCH, trips;
    bool is_few =
        expr_constant_difference(loop->loop.upper, loop->loop.lower, &trips) && trips <= size;
    bool needs_all_threads = planner->is_gpu && loop_depth(loop) < 3;
    if (is_few || needs_all_threads || planner->is_for_ranks || list_count(perfect_band(loop)) > 1)
        return plan_block(planner, scope, whole);
    Variable *batch = variable_new(arena_printf("%s_batch", loop->loop.counter->name), type_index);
    Expr *extent = expr_simplify(expr_subtract(loop->loop.upper, loop->loop.lower));
    Stmt *batches = stmt_for(batch, expr_index(0), expr_divide_up(extent, size), NULL);
    Stmt *part = stmt_copy(loop);
    part->loop.lower = expr_add(loop->loop.lower, expr_scale(expr_variable(batch), size));
    part->loop.upper = expr_minimum(expr_offset(part->loop.lower, size), loop->loop.upper);
    Scope inside = scope_enter_loop(scope, &batches->loop);
    Stmt *expanded = expand_scratch(inside, part);
    if (!expanded)
        return plan_block(planner, scope, whole);
    Piece *piece = piece_new(loop);
    piece->host =
        band_around(list_of(batches), pieces_as_host(plan_block(planner, inside, expanded)));
    return list_of(piece);
}

List *plan_expanded(Planner *planner, Scope scope, Stmt *loop)
{
    if (!may_reschedule(planner, "expand"))
        return NULL;
    List *pieces = plan_batches(planner, scope, loop);
    Expr *is_filled = pieces ? NULL : first_loop_has_trips(loop);
    if (!is_filled)
        return pieces;
    pieces = plan_batches(planner, scope_assume(scope, is_filled), loop);
    if (!pieces)
        return NULL;
    Piece *piece = piece_new(loop);
    piece->host = stmt_if(is_filled, pieces_as_host(pieces),
                          pieces_as_host(list_of(piece_new(stmt_clone(loop)))));
    return list_of(piece);
}
