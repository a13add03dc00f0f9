// Needs a time step; gives the tile and the number of steps at which it runs fastest on a GPU.
// More steps save more traffic, but stale values creep further in from the edge with each.
#include "plan/sweeps.h"

#include "ir/polynomial.h"

#include <math.h>

enum {
    ROOM_BYTES = 48 * 1024, // The shared memory that every CUDA device gives a block
    MOST_STEPS = 32,
    MOST_PLANES = 16,
    SECTOR_BYTES = 32,
    WARP_THREADS = 32,
};

// Times, in units of moving one byte to or from device memory.
static const double SHARED_BYTE_TIME = 0.1, OPERATION_TIME = 0.1, REQUIRED_GAIN = 1.25;
// A launch is idle for about as long as it takes to move this many bytes for each of a million
// points.
static const double LAUNCH_TIME = 4;

Margin sweep_reach(const Sweep *sweep)
{
    Margin reach = {0};
    FOR_EACH (const GridUse, use, sweep->uses)
        margin_cover(&reach, &use->reach, &(Margin){0});
    return reach;
}

// `stale` has each grid's margin in which a tile's values cannot be trusted.
static void take_step(const TimeStep *step, Margin *stale)
{
    FOR_EACH (const Sweep, sweep, step->sweeps) {
        Margin result = sweep_reach(sweep);
        FOR_EACH (const GridUse, use, sweep->uses)
            if (use->reads)
                margin_cover(&result, &use->reach, &stale[list_find(step->grids, use->grid)]);
        FOR_EACH (const GridUse, use, sweep->uses)
            if (use->writes)
                margin_cover(&stale[list_find(step->grids, use->grid)], &result, &(Margin){0});
    }
}

// For each point of one step.
typedef struct {
    double in_memory, in_tile; // Times
    double state_bytes, tile_bytes;
    int64_t per_sector; // Elements of the narrowest grid
} Effort;

static void add_sweep_effort(Effort *effort, const Sweep *sweep)
{
    FOR_EACH (const Stmt, loop, sweep->loops)
        if (expr_is_integer(expr_simplify(expr_subtract(loop->loop.upper, loop->loop.lower)), 1)) {
            effort->in_memory += LAUNCH_TIME;
            return;
        }
    Uses uses = stmt_uses(sweep->body);
    double moved = 0, shared = 0;
    for (int writes = 0; writes <= 1; writes++)
        FOR_EACH (const Array, array, writes ? uses.arrays_written : uses.arrays_read)
            moved += (double)array->element->size;
    FOR_EACH (const Expr, load, stmt_find_exprs(sweep->body, EXPR_LOAD))
        shared += (double)load->type->size;
    double arithmetic = OPERATION_TIME * estimate_point_operations(sweep->body);
    effort->in_memory += MAX(moved, arithmetic) + LAUNCH_TIME;
    effort->in_tile += MAX(SHARED_BYTE_TIME * shared, arithmetic);
}

static Effort effort_of(const TimeStep *step)
{
    Effort effort = {.per_sector = 1};
    FOR_EACH (const Sweep, sweep, step->sweeps)
        add_sweep_effort(&effort, sweep);
    FOR_EACH (const Grid, grid, step->grids) {
        effort.per_sector = MAX(effort.per_sector, SECTOR_BYTES / grid->array->element->size);
        effort.tile_bytes += (double)grid->array->element->size;
        effort.state_bytes += grid->filler ? 0 : (double)grid->array->element->size;
    }
    return effort;
}

// Rows are whole warps, and the tile is as near to square as that allows.
static TimeTile largest_tile(int rank, int64_t point_bytes)
{
    int64_t points = ROOM_BYTES / point_bytes, width = points >= 2048 ? 64 : 32;
    TimeTile tile = {.size = {MIN(points / 256 * 256, 2048)}};
    if (rank == 2)
        tile = (TimeTile){.size = {points / width, width}};
    if (rank == 3) {
        int64_t planes = points >= 4096 ? MOST_PLANES : MOST_PLANES / 2;
        tile = (TimeTile){.size = {planes, points / 32 / planes, 32}};
    }
    tile.bytes = point_bytes;
    for (int axis = 0; axis < rank; axis++)
        tile.bytes *= tile.size[axis];
    return tile;
}

// The part of a tile that is its own, or 0.
static double own_share(const TimeTile *tile, int rank)
{
    double share = 1;
    for (int axis = 0; axis < rank; axis++) {
        int64_t own = tile->size[axis] - tile->halo.before[axis] - tile->halo.after[axis];
        share *= own > 0 ? (double)own / (double)tile->size[axis] : 0;
    }
    return share;
}

// With a wider halo, its rows and its own part of them start at a sector's edge.
static TimeTile aligned(TimeTile tile, int last, int64_t per_sector)
{
    int64_t *sides[] = {&tile.halo.before[last], &tile.halo.after[last]};
    for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
        *sides[side] = (*sides[side] + per_sector - 1) / per_sector * per_sector;
    return tile;
}

// A warp that starts inside a sector touches one more. That matters only for narrow elements.
static double time_per_step(const TimeTile *tile, int rank, const Effort *effort)
{
    double share = own_share(tile, rank);
    if (share <= 0)
        return INFINITY;
    int64_t offsets = tile->halo.before[rank - 1] | tile->halo.after[rank - 1];
    bool is_wasteful = effort->per_sector >= WARP_THREADS / 4 && offsets % effort->per_sector != 0;
    double waste = is_wasteful ? (double)effort->per_sector / WARP_THREADS : 0;
    double pass = effort->state_bytes * (1 + waste) * (1 / share + 1) + LAUNCH_TIME;
    return pass / tile->steps + effort->in_tile / share;
}

TimeTile time_tile_choose(const TimeStep *step)
{
    Effort effort = effort_of(step);
    TimeTile tile = largest_tile(step->rank, (int64_t)effort.tile_bytes), best = tile;
    Margin *stale = ARENA_ARRAY(Margin, list_count(step->grids));
    double best_time = effort.in_memory / REQUIRED_GAIN;
    for (tile.steps = 1; tile.steps <= MOST_STEPS && effort.state_bytes > 0; tile.steps++) {
        take_step(step, stale);
        for (int index = 0; index < list_count(step->grids); index++)
            if (!((const Grid *)list_at(step->grids, index))->filler)
                margin_cover(&tile.halo, &stale[index], &(Margin){0});
        TimeTile shapes[] = {tile, aligned(tile, step->rank - 1, effort.per_sector)};
        for (size_t index = 0; index < G_N_ELEMENTS(shapes); index++) {
            double time = time_per_step(&shapes[index], step->rank, &effort);
            if (time < best_time) {
                best = shapes[index];
                best_time = time;
            }
        }
    }
    return best;
}
