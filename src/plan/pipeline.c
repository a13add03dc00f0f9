// Chooses which neighbouring stages share a kernel, by weighing the memory traffic that a tile
// saves against the work that its halo repeats.
#include "plan/pipeline.h"

// By the number of long axes, outermost first.
static const int64_t CPU_TILES[][MAX_TILED_AXES] = {
    [1] = {8192}, [2] = {32, 512}, [3] = {8, 16, 256}};
static const int64_t GPU_TILES[][MAX_TILED_AXES] = {[1] = {2048}, [2] = {32, 64}, [3] = {8, 8, 32}};

// The bytes that the tiles of one kernel may take: a part of the second-level cache and of a
// thread's stack, or the shared memory that every OpenCL device has.
static const int64_t CPU_ROOM = INT64_C(384) * 1024, GPU_ROOM = INT64_C(32) * 1024;

// Operations that take as long as moving one byte to or from memory.
static const double CPU_OPERATIONS_PER_BYTE = 3, GPU_OPERATIONS_PER_BYTE = 6;

static int64_t tile_bytes(const Pipeline *pipeline)
{
    int64_t total = 0;
    FOR_EACH (const Product, product, pipeline->products) {
        int64_t bytes =
            stage_needs_tiles(pipeline, product->producer) ? product->array->element->size : 0;
        for (int dimension = 0; dimension < product->array->rank; dimension++)
            bytes *= product_extent(pipeline, product, dimension);
        total += bytes;
    }
    return total;
}

// Halves the tile, where that adds the least halo, until it fits.
static bool fit_tile(const Planner *planner, Pipeline *pipeline)
{
    int rank = pipeline_rank(pipeline), last = rank - 1;
    int64_t narrowest = planner->is_gpu ? 32 : 128, room = planner->is_gpu ? GPU_ROOM : CPU_ROOM;
    for (int axis = 0; axis < rank; axis++)
        pipeline->tile[axis] = (planner->is_gpu ? GPU_TILES : CPU_TILES)[rank][axis];
    pipeline->row_alignment = planner->is_gpu ? 1 : 64;
    while (tile_bytes(pipeline) > room) {
        int axis = pipeline->tile[last] > narrowest
                       ? last
                       : rank > 2 && pipeline->tile[1] > pipeline->tile[0];
        if (pipeline->tile[axis] <= (axis == last ? narrowest : 8))
            return false;
        pipeline->tile[axis] /= 2;
    }
    return true;
}

static double repeated_share(const Pipeline *pipeline, const Stage *stage)
{
    double growth = 1;
    for (int axis = 0; axis < pipeline_rank(pipeline); axis++)
        growth *= 1 + (double)(stage->halo[axis].highest - stage->halo[axis].lowest) /
                          (double)pipeline->tile[axis];
    return growth - 1;
}

// For each point, in operations: the traffic saved less the work repeated.
static double gain(const Planner *planner, const Pipeline *pipeline)
{
    double total = 0;
    FOR_EACH (const Product, product, pipeline->products) {
        double bytes = (double)product->array->element->size;
        for (int dimension = 0; dimension < product->array->rank; dimension++)
            bytes *= product->axis[dimension] < 0
                         ? (double)product_extent(pipeline, product, dimension)
                         : (double)product->scale[dimension];
        // Writing costs a read of the line too.
        if (product->is_consumed)
            total += bytes * (product->array->is_dead_after ? 3 : 1) *
                     (planner->is_gpu ? GPU_OPERATIONS_PER_BYTE : CPU_OPERATIONS_PER_BYTE);
    }
    FOR_EACH (const Stage, stage, pipeline->stages)
        total -=
            repeated_share(pipeline, stage) * estimate_point_operations(band_body(stage->loops));
    return total;
}

static const char *edge_name(const Piece *producer, const Piece *consumer)
{
    const List *read = stmt_uses(consumer->source).arrays_read;
    FOR_EACH (const Array, array, stmt_uses(producer->source).arrays_written)
        if (list_has(read, array))
            return array->name;
    return NULL;
}

static void note_refusal(const List *group, Piece *piece, const char *refusal)
{
    const char *edge = NULL;
    FOR_EACH (const Piece, producer, group)
        edge = edge ? edge : edge_name(producer, piece);
    if (edge && refusal && piece->kernel)
        kernel_note(piece->kernel, "fuse-tiles", stmt_location(piece->source),
                    arena_printf("'%s' goes through memory, since %s", edge, refusal));
}

static void add_group(Scope scope, const List *group, const Pipeline *pipeline, List *result)
{
    Piece *fused = pipeline ? pipeline_as_piece(scope, pipeline) : NULL;
    if (!fused) {
        list_add_all(result, group);
        return;
    }
    FOR_EACH (const Piece, piece, group)
        FOR_EACH (const Remark, note, piece->kernel->notes)
            kernel_note(fused->kernel, note->optimisation, note->location, note->text);
    FOR_EACH (const Product, product, pipeline->products)
        if (product->is_consumed)
            kernel_note(
                fused->kernel, "fuse-tiles", stmt_location(product->producer->nest),
                arena_printf(
                    "'%s' stays in a tile, at the price of %.0f%% repeated work in its halo",
                    product->array->name, 100 * repeated_share(pipeline, product->producer)));
    list_add(result, fused);
}

// The longest run from the first piece on whose every step could be fused, cut where it gains most.
static Pipeline *best_pipeline(const Planner *planner, Scope scope, const List *pieces, List *group)
{
    enum {
        MOST_STAGES = 16
    };
    Pipeline *best = NULL;
    int best_count = 1;
    double best_gain = 0;
    list_add(group, list_at(pieces, 0));
    while (list_count(group) < MIN(list_count(pieces), MOST_STAGES)) {
        Piece *next = list_at(pieces, list_count(group));
        list_add(group, next);
        const char *refusal = NULL;
        Pipeline *pipeline = pipeline_of(scope, group, &refusal);
        if (pipeline && !fit_tile(planner, pipeline))
            refusal = "no more tiles fit beside the others";
        if (!pipeline || refusal) {
            note_refusal(group, next, refusal);
            break;
        }
        if (gain(planner, pipeline) > best_gain) {
            best = pipeline;
            best_gain = gain(planner, pipeline);
            best_count = list_count(group);
        } else if (list_count(group) == best_count + 1) {
            note_refusal(group, next, "a tile's halo would repeat more work than it saves");
        }
    }
    g_ptr_array_set_size(group, best_count);
    return best;
}

List *fuse_pipelines(const Planner *planner, Scope scope, const List *pieces)
{
    List *result = list_new(), *rest = list_copy(pieces);
    if (planner->is_modest || planner->is_rescheduled || !planner_allows(planner, "fuse") ||
        !planner_allows(planner, "fuse-tiles"))
        return rest;
    while (list_count(rest) > 0) {
        List *group = list_new();
        const Pipeline *pipeline = best_pipeline(planner, scope, rest, group);
        add_group(scope, group, pipeline, result);
        g_ptr_array_remove_range(rest, 0, group->len);
    }
    return result;
}
