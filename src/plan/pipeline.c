// Chooses which neighbouring stages share a kernel, by weighing the memory traffic that a tile
// saves against the work that its halo repeats.
#include "plan/pipeline.h"

// In points of the largest stage, by the number of long axes, outermost first.
static const int64_t CPU_TILES[][MAX_TILED_AXES] = {
    [1] = {8192}, [2] = {32, 4096}, [3] = {8, 16, 256}};
static const int64_t GPU_TILES[][MAX_TILED_AXES] = {[1] = {2048}, [2] = {32, 64}, [3] = {8, 8, 32}};

// The bytes that the tiles of one kernel may take: a part of the second-level cache and of a
// thread's stack, or the shared memory that every OpenCL device has.
static const int64_t CPU_ROOM = INT64_C(384) * 1024, GPU_ROOM = INT64_C(32) * 1024;

enum {
    // Rows are shortened to fit the first-level cache, as long as the shortest stay this long.
    FIRST_LEVEL_BYTES = 36 * 1024,
    LONG_ROW = 1024,
    // A streamed tile needs no room for its height, so it grows until its halo is this small a
    // share.
    HALOS_IN_A_TILE = 12,
    TALLEST_TILE = 256,
    MOST_STAGES = 16,
};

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

// The points of the largest stage in a tile.
static int64_t tile_side(const Pipeline *pipeline, int axis)
{
    int64_t most = 1;
    FOR_EACH (const Stage, stage, pipeline->stages)
        most = MAX(most, stage->points[axis]);
    return most * pipeline->cells[axis];
}

static double halo_share(const Pipeline *pipeline, const Stage *stage, int axis)
{
    return (double)(stage->halo[axis].highest - stage->halo[axis].lowest) /
           (double)(pipeline->cells[axis] * stage->points[axis]);
}

static void fit_stream(Pipeline *pipeline)
{
    int last = pipeline_rank(pipeline) - 1;
    FOR_EACH (const Stage, stage, pipeline->stages)
        while (halo_share(pipeline, stage, 0) * HALOS_IN_A_TILE > 1 &&
               2 * tile_side(pipeline, 0) <= TALLEST_TILE)
            pipeline->cells[0] *= 2;
    while (tile_bytes(pipeline) > FIRST_LEVEL_BYTES && pipeline->cells[last] >= 2 * LONG_ROW)
        pipeline->cells[last] /= 2;
}

// Halves the tile, where that adds the least halo, until it fits.
static bool fit_tile(Pipeline *pipeline)
{
    const Planner *planner = pipeline->planner;
    int rank = pipeline_rank(pipeline), last = rank - 1;
    int64_t narrowest = planner->is_gpu ? 32 : 128, room = planner->is_gpu ? GPU_ROOM : CPU_ROOM;
    for (int axis = 0; axis < rank; axis++) {
        int64_t wanted = (planner->is_gpu ? GPU_TILES : CPU_TILES)[rank][axis];
        for (pipeline->cells[axis] = 1; 4 * tile_side(pipeline, axis) <= 3 * wanted;)
            pipeline->cells[axis] *= 2;
    }
    pipeline->is_streamed = !planner->is_gpu && rank > 1 && planner_allows(planner, "line-buffers");
    if (pipeline->is_streamed)
        fit_stream(pipeline);
    while (tile_bytes(pipeline) > room) {
        int axis = tile_side(pipeline, last) > narrowest
                       ? last
                       : rank > 2 && tile_side(pipeline, 1) > tile_side(pipeline, 0);
        if (tile_side(pipeline, axis) <= (axis == last ? narrowest : 8) ||
            pipeline->cells[axis] == 1)
            return false;
        pipeline->cells[axis] /= 2;
    }
    return true;
}

static double repeated_share(const Pipeline *pipeline, const Stage *stage)
{
    double growth = 1;
    for (int axis = 0; axis < pipeline_rank(pipeline); axis++)
        growth *= 1 + halo_share(pipeline, stage, axis);
    return growth - 1;
}

// In operations, for images of a typical size: the traffic saved less the work repeated.
static double gain(const Pipeline *pipeline)
{
    double total = 0;
    FOR_EACH (const Product, product, pipeline->products) {
        // Nothing could tell its own elements from the background when they are copied out.
        if (product->background && product->is_needed_whole)
            return 0;
        double bytes = (double)product->array->element->size;
        for (int dimension = 0; dimension < product->array->rank; dimension++)
            bytes *= product->axis[dimension] < 0
                         ? (double)product_extent(pipeline, product, dimension)
                         : (double)product->scale[dimension];
        // Writing costs a read of the line too.
        if (product->is_consumed)
            total +=
                product->producer->typical_points * bytes * (product->is_needed_whole ? 1 : 3) *
                (pipeline->planner->is_gpu ? GPU_OPERATIONS_PER_BYTE : CPU_OPERATIONS_PER_BYTE);
    }
    FOR_EACH (const Stage, stage, pipeline->stages)
        total -= stage->typical_points * repeated_share(pipeline, stage) * stage->operations;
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
    if (edge && piece->kernel)
        kernel_note(piece->kernel, "fuse-tiles", stmt_location(piece->source),
                    arena_printf("'%s' goes through memory, since %s", edge, refusal));
}

static void note_tiles(const Pipeline *pipeline, Kernel *kernel)
{
    FOR_EACH (const Product, product, pipeline->products)
        if (product->is_consumed)
            kernel_note(
                kernel, "fuse-tiles", stmt_location(product->producer->nest),
                arena_printf(
                    "'%s' stays in a tile%s, at the price of %.0f%% repeated work in its halo",
                    product->array->name,
                    expr_is_integer(pipeline->condition, 1) ? "" : " if the windows are narrow",
                    100 * repeated_share(pipeline, product->producer)));
    if (pipeline->is_streamed)
        kernel_note(kernel, "line-buffers", kernel->location,
                    "the stages advance row by row, and keep only the rows that are still needed");
}

static void add_group(const List *group, const Pipeline *pipeline, List *result)
{
    Piece *fused = pipeline ? pipeline_as_piece(pipeline) : NULL;
    if (!fused) {
        list_add_all(result, group);
        return;
    }
    FOR_EACH (const Piece, piece, group)
        FOR_EACH (const Remark, note, piece->kernel->notes)
            kernel_note(fused->kernel, note->optimisation, note->location, note->text);
    note_tiles(pipeline, fused->kernel);
    if (!expr_is_integer(pipeline->condition, 1)) {
        Stmt *host =
            stmt_if(pipeline->condition, pieces_as_host(list_of(fused)), pieces_as_host(group));
        fused = piece_on_host(fused->source, host);
    }
    list_add(result, fused);
}

// The best way found to run the pieces from some place on.
typedef struct {
    Pipeline *pipeline; // Of the first `count` of them, or NULL for one on its own
    int count;
    double gain;         // Of all of them
    const char *refusal; // Why the next piece does not join
} Cut;

// Tries each run from `first` on, followed by the best cut of the rest.
static Cut best_cut(const Planner *planner, Scope scope, const List *pieces, const List *needed,
                    const Cut *cuts, int first)
{
    Cut best = {NULL, 1, cuts[first + 1].gain, NULL};
    List *others = list_copy(pieces);
    List *group = list_of(g_ptr_array_steal_index(others, (guint)first));
    Piece later = {.arrays_read = list_copy(needed)};
    list_add(others, &later);
    while (first + 1 < list_count(others) && list_count(group) < MOST_STAGES) {
        list_add(group, g_ptr_array_steal_index(others, (guint)first));
        const char *refusal = NULL;
        Pipeline *pipeline = pipeline_of(planner, scope, group, needed ? others : NULL, &refusal);
        if (pipeline && !fit_tile(pipeline)) {
            pipeline = NULL;
            refusal = "no more tiles fit beside the others";
        }
        double own = pipeline ? gain(pipeline) : 0;
        if (own > 0 && own + cuts[first + list_count(group)].gain > best.gain)
            best = (Cut){pipeline, list_count(group), own + cuts[first + list_count(group)].gain,
                         NULL};
        else if (list_count(group) == best.count + 1)
            best.refusal =
                pipeline ? "a tile's halo would repeat more work than it saves" : refusal;
        if (!pipeline)
            break;
    }
    return best;
}

List *fuse_pipelines(const Planner *planner, Scope scope, const List *pieces, const List *needed)
{
    if (planner->is_modest || planner->is_rescheduled || !planner_allows(planner, "fuse") ||
        !planner_allows(planner, "fuse-tiles"))
        return list_copy(pieces);
    int count = list_count(pieces);
    Cut *cuts = ARENA_ARRAY(Cut, count + 1);
    for (int first = count - 1; first >= 0; first--)
        cuts[first] = best_cut(planner, scope, pieces, needed, cuts, first);
    List *result = list_new();
    for (int first = 0; first < count; first += cuts[first].count) {
        const Cut *cut = &cuts[first];
        List *group = list_new();
        for (int index = 0; index < cut->count; index++)
            list_add(group, list_at(pieces, first + index));
        if (cut->refusal)
            note_refusal(group, list_at(pieces, first + cut->count), cut->refusal);
        add_group(group, cut->pipeline, result);
    }
    return result;
}
