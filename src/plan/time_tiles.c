// Needs a loop over time whose passes have lags; gives a host loop over wavefronts of CPU tiles.
//
//     for each wave: for each tile of it, at once
//         for each step of the tile
//             for each row: run every pass on its stretch of that row, lagging behind the last
//
// The lag of the steps starts afresh in each tile of time, so the tiles form a plain box. The first
// and last along an axis have no outer edge. Their sizes follow the grid's, at run time.
#include "plan/lags.h"

#include "ir/polynomial.h"

enum {
    FIRST_CACHE_BYTES = 24 << 10,
    SECOND_CACHE_BYTES = 768 << 10,
    ROW_BYTES = 12 << 10, // Of all arrays: the rows that passes hand on stay in the first cache
    // A line's tiles are so small that a thread takes several in a row.
    TILES_PER_RUN = 16,
    // Tiles shrink so that there are this many along the first axis and in time, down to a limit.
    WANTED_TILES = 8,
    FEWEST_ROWS = 12,
    MOST_PLANES = 16,
    FEWEST_STEPS = 12,
    MOST_STEPS = 48,
};
static const int64_t FAR = INT64_C(1) << 56;

// The tiles along one axis of the grid.
typedef struct {
    Expr *origin, *extent; // Of the main pass, roughly
    Expr *size, *count;
    Variable *number;
    Expr *first, *end; // The coordinates that the tile in hand covers, in the step in hand
    Variable *row;     // The coordinate in hand; not on the last axis
} Cuts;

typedef struct {
    const Lags *lags;
    const Loop *time;
    Stmt *host;
    Cuts cuts[MAX_GRID_AXES];
    int last_axis;
    Expr *steps; // Of one tile
} Tiling;

static Expr *divide_up(Expr *dividend, Expr *divisor)
{
    return expr_binary(OP_DIVIDE, expr_offset(expr_add(dividend, divisor), -1), divisor);
}

static Expr *clamped(Expr *value, int64_t least, Expr *most)
{
    return expr_maximum(expr_minimum(value, most), expr_index(least));
}

static Expr *part_of(Expr *value, int64_t parts)
{
    return expr_binary(OP_DIVIDE, value, expr_index(parts));
}

static Expr *course_first(const Course *course)
{
    Expr *counter = course->loop ? course->loop->loop.lower : expr_index(0);
    return expr_simplify(
        expr_offset(expr_add(expr_scale(counter, course->slope), course->offset), course->lag));
}

static Expr *course_end(const Course *course)
{
    Expr *counter = course->loop ? course->loop->loop.upper : expr_index(1);
    return expr_simplify(
        expr_offset(expr_add(expr_scale(counter, course->slope), course->offset), course->lag));
}

static const char *axis_name(const Tiling *tiling, int axis, const char *suffix)
{
    return arena_printf("%s_%s", tiling->lags->main->courses[axis].loop->loop.counter->name,
                        suffix);
}

// Where the main pass's bounds vary, those of its middle step and row stand for all.
static void measure_grid(Tiling *tiling)
{
    GHashTable *middles = table_new();
    const Loop *loop = tiling->time;
    for (int axis = 0; axis <= tiling->last_axis; axis++) {
        Expr *ends = expr_substitute(expr_add(loop->lower, loop->upper), middles);
        g_hash_table_insert(middles, loop->counter, part_of(ends, 2));
        const Course *course = &tiling->lags->main->courses[axis];
        Cuts *cuts = &tiling->cuts[axis];
        cuts->origin = expr_substitute(course_first(course), middles);
        Expr *extent = expr_subtract(expr_substitute(course_end(course), middles), cuts->origin);
        cuts->extent = stmt_let(tiling->host, axis_name(tiling, axis, "extent"),
                                expr_maximum(expr_simplify(extent), expr_index(1)));
        loop = &course->loop->loop;
    }
}

// The largest sizes with which one step of a tile stays in the cache.
static void choose_limits(const Tiling *tiling, Expr **limits)
{
    int last = tiling->last_axis;
    int64_t bytes = tiling->lags->point_bytes;
    limits[last] = expr_index(MAX((last == 0 ? FIRST_CACHE_BYTES : ROW_BYTES) / bytes, 256));
    if (last == 0)
        return;
    Expr *rows = expr_binary(OP_DIVIDE, expr_index(SECOND_CACHE_BYTES / bytes),
                             expr_minimum(limits[last], tiling->cuts[last].extent));
    Expr *share = part_of(tiling->cuts[0].extent, WANTED_TILES);
    limits[0] = clamped(share, FEWEST_ROWS, last == 1 ? rows : expr_index(MOST_PLANES));
    if (last == 2)
        limits[1] = expr_maximum(expr_binary(OP_DIVIDE, rows, limits[0]), expr_index(FEWEST_ROWS));
}

// A tile is at least as large as its steps lag in all, so the next in time needs only neighbours.
static void choose_sizes(Tiling *tiling, Expr *all_steps)
{
    Expr *limits[MAX_GRID_AXES] = {0}, *most_steps = expr_index(MOST_STEPS);
    choose_limits(tiling, limits);
    const int64_t *lags = tiling->lags->step_lags;
    for (int axis = 0; axis <= tiling->last_axis; axis++) {
        limits[axis] = stmt_let(tiling->host, axis_name(tiling, axis, "limit"), limits[axis]);
        most_steps = expr_minimum(most_steps, part_of(limits[axis], MAX(lags[axis], 1)));
    }
    Expr *wanted = expr_maximum(expr_divide_up(all_steps, WANTED_TILES), expr_index(FEWEST_STEPS));
    tiling->steps = stmt_let(tiling->host, "tile_steps", clamped(wanted, 1, most_steps));
    for (int axis = 0; axis <= tiling->last_axis; axis++) {
        Cuts *cuts = &tiling->cuts[axis];
        Expr *lag = expr_scale(tiling->steps, lags[axis]), *total = expr_add(cuts->extent, lag);
        cuts->count = stmt_let(tiling->host, axis_name(tiling, axis, "tiles"),
                               expr_select(expr_less(limits[axis], cuts->extent),
                                           divide_up(total, limits[axis]), expr_index(1)));
        cuts->size = stmt_let(tiling->host, axis_name(tiling, axis, "size"),
                              expr_maximum(divide_up(total, cuts->count), lag));
        cuts->number = variable_new(axis_name(tiling, axis, "tile"), type_index);
        cuts->row = variable_new(axis_name(tiling, axis, "front"), type_index);
    }
}

// The first value of a course's counter whose coordinate is at least this.
static Expr *counter_at(const Course *course, Expr *coordinate)
{
    Expr *distance =
        expr_simplify(expr_subtract(expr_offset(coordinate, -course->lag), course->offset));
    return course->slope == 1
               ? distance
               : expr_binary(OP_FLOOR_DIVIDE, expr_offset(distance, course->slope - 1),
                             expr_index(course->slope));
}

static Expr *is_between(Expr *value, Expr *first, Expr *end)
{
    return expr_and(expr_binary(OP_GREATER_EQUAL, value, first), expr_less(value, end));
}

// What one pass does in the row in hand.
static Stmt *pass_in_row(const Tiling *tiling, const GridPass *pass)
{
    Expr *condition = pass->condition;
    GHashTable *counters = table_new();
    List *loops = list_copy(pass->band);
    for (int axis = 0; axis < tiling->last_axis; axis++) {
        const Course *course = &pass->courses[axis];
        Expr *row = expr_variable(tiling->cuts[axis].row);
        condition = expr_and(condition, is_between(row, course_first(course), course_end(course)));
        if (course->loop) {
            g_hash_table_insert(counters, course->loop->loop.counter, counter_at(course, row));
            g_ptr_array_remove(loops, (void *)course->loop);
        }
    }
    const Course *course = &pass->courses[tiling->last_axis];
    const Cuts *cuts = &tiling->cuts[tiling->last_axis];
    if (!course->loop)
        condition = expr_and(condition, is_between(course_first(course), cuts->first, cuts->end));
    Stmt *code = pass->body;
    for (int index = list_count(loops) - 1; index >= 0; index--) {
        const Stmt *loop = list_at(loops, index);
        code = band_around(list_of(loop), code);
        code->loop.is_independent = true;
        if (loop == course->loop) {
            code->loop.lower = expr_maximum(code->loop.lower, counter_at(course, cuts->first));
            code->loop.upper = expr_minimum(code->loop.upper, counter_at(course, cuts->end));
        }
    }
    return stmt_clone(stmt_substitute(
        stmt_if(condition, stmt_block(list_copy(stmt_children(code))), NULL), counters));
}

static void widen_bound(Expr **bound, List *seen, Operator op, Expr *value)
{
    if (exprs_have(seen, value))
        return;
    list_add(seen, value);
    *bound = *bound ? expr_binary(op, *bound, value) : value;
}

// A pass that is skipped may have any position, so that must not lengthen the loop.
static Stmt *loop_over_rows(const Tiling *tiling, int axis, Stmt *body)
{
    Expr *first = NULL, *end = NULL;
    List *firsts = list_new(), *ends = list_new();
    FOR_EACH (const GridPass, pass, tiling->lags->passes) {
        const Course *course = &pass->courses[axis];
        widen_bound(&first, firsts, OP_MINIMUM,
                    expr_select(pass->condition, course_first(course), expr_index(FAR)));
        widen_bound(&end, ends, OP_MAXIMUM,
                    expr_select(pass->condition, course_end(course), expr_index(-FAR)));
    }
    const Cuts *cuts = &tiling->cuts[axis];
    return stmt_block(list_of(
        stmt_for(cuts->row, expr_maximum(cuts->first, first), expr_minimum(cuts->end, end), body)));
}

static Expr *tile_edge(const Cuts *cuts, Expr *number, Expr *lag)
{
    return expr_subtract(expr_add(cuts->origin, expr_multiply(number, cuts->size)), lag);
}

static Stmt *run_tile(Tiling *tiling, Expr *time_tile)
{
    Stmt *tile = stmt_block(NULL), *step = stmt_block(NULL), *rows = stmt_block(NULL);
    const Loop *time = tiling->time;
    Expr *start = stmt_let(tile, arena_printf("%s_first", time->counter->name),
                           expr_add(time->lower, expr_multiply(time_tile, tiling->steps)));
    for (int axis = 0; axis <= tiling->last_axis; axis++) {
        Cuts *cuts = &tiling->cuts[axis];
        Expr *lag = expr_scale(expr_subtract(expr_variable(time->counter), start),
                               tiling->lags->step_lags[axis]);
        Expr *number = expr_variable(cuts->number), *next = expr_offset(number, 1);
        cuts->first = stmt_let(step, axis_name(tiling, axis, "from"),
                               expr_select(expr_less(expr_index(0), number),
                                           tile_edge(cuts, number, lag), expr_index(-FAR)));
        cuts->end = stmt_let(
            step, axis_name(tiling, axis, "to"),
            expr_select(expr_less(next, cuts->count), tile_edge(cuts, next, lag), expr_index(FAR)));
    }
    FOR_EACH (const GridPass, pass, tiling->lags->passes)
        stmt_splice(rows, pass_in_row(tiling, pass));
    for (int axis = tiling->last_axis - 1; axis >= 0; axis--)
        rows = loop_over_rows(tiling, axis, rows);
    stmt_splice(step, rows);
    stmt_append(tile, stmt_for(time->counter, start,
                               expr_minimum(expr_add(start, tiling->steps), time->upper), step));
    return tile;
}

// The tiles along the first axis that one task takes.
static Stmt *run_tiles(Tiling *tiling, Expr *time_tile, Expr *run, int64_t length)
{
    const Cuts *cuts = &tiling->cuts[0];
    Stmt *tile = run_tile(tiling, time_tile);
    if (length > 1) {
        Expr *first = expr_scale(run, length);
        return stmt_for(cuts->number, first, expr_minimum(expr_offset(first, length), cuts->count),
                        tile);
    }
    Stmt *block = stmt_block(list_of(stmt_declare(cuts->number, run)));
    stmt_splice(block, tile);
    return block;
}

// A wave holds the tiles whose numbers in space, plus `delay` times that in time, have one sum. The
// kernel's axes count all but the first number, which is what they leave of it.
static Stmt *add_waves(Tiling *tiling, Scope scope, Expr *time_tiles)
{
    int64_t length = tiling->last_axis == 0 ? TILES_PER_RUN : 1;
    Variable *wave = variable_new("wave", type_index),
             *time_tile = variable_new("time_tile", type_index);
    Expr *runs = expr_divide_up(tiling->cuts[0].count, length);
    Expr *delay = expr_index(1), *span = expr_index(0), *run = expr_variable(wave);
    for (int axis = 0; axis <= tiling->last_axis; axis++) {
        Expr *last = expr_offset(axis == 0 ? runs : tiling->cuts[axis].count, -1);
        span = expr_add(span, last);
        delay = expr_add(delay, expr_minimum(last, expr_index(tiling->lags->step_lags[axis] > 0)));
        if (axis > 0)
            run = expr_subtract(run, expr_variable(tiling->cuts[axis].number));
    }
    delay = stmt_let(tiling->host, "delay", delay);
    span = stmt_let(tiling->host, "span", span);
    Stmt *task = stmt_block(NULL);
    run =
        stmt_let(task, "place", expr_subtract(run, expr_multiply(delay, expr_variable(time_tile))));
    stmt_append(task, stmt_if(is_between(run, expr_index(0), runs),
                              run_tiles(tiling, expr_variable(time_tile), run, length), NULL));

    Stmt *launch = stmt_block(NULL);
    Expr *oldest =
        divide_up(expr_maximum(expr_subtract(expr_variable(wave), span), expr_index(0)), delay);
    Expr *newest = expr_binary(OP_DIVIDE, expr_variable(wave), delay);
    oldest = stmt_let(launch, "oldest", oldest);
    newest = stmt_let(launch, "newest", expr_minimum(newest, expr_offset(time_tiles, -1)));
    List *band = list_of(stmt_for(time_tile, oldest, expr_offset(newest, 1), NULL));
    for (int axis = 1; axis <= tiling->last_axis; axis++)
        list_add(band, stmt_for(tiling->cuts[axis].number, expr_index(0), tiling->cuts[axis].count,
                                NULL));
    Piece *tiles = piece_from_tiles(scope, perfect_band(band_around(band, task)));
    if (!tiles)
        return NULL;
    tiles->kernel->optimisation = "tile-steps";
    stmt_splice(launch, pieces_as_host(list_of(tiles)));
    Expr *waves = expr_offset(expr_add(expr_multiply(delay, expr_offset(time_tiles, -1)), span), 1);
    stmt_append(tiling->host, stmt_for(wave, expr_index(0), waves, launch));
    return tiling->host;
}

Stmt *tile_time_steps(Scope scope, Stmt *loop)
{
    const Lags *lags = lags_of_loop(scope, loop);
    if (!lags)
        return NULL;
    Tiling tiling = {.lags = lags,
                     .time = &loop->loop,
                     .host = stmt_block(NULL),
                     .last_axis = lags->axis_count - 1};
    Expr *steps = expr_simplify(expr_subtract(loop->loop.upper, loop->loop.lower));
    steps = stmt_let(tiling.host, "all_steps", expr_maximum(steps, expr_index(0)));
    measure_grid(&tiling);
    choose_sizes(&tiling, steps);
    return add_waves(&tiling, scope,
                     stmt_let(tiling.host, "time_tiles", divide_up(steps, tiling.steps)));
}
