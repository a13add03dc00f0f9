// Builds one kernel from a pipeline. Each point of it is a tile, which runs every stage over the
// tile and that stage's halo, and keeps the intermediate arrays to itself.
//
//     for (y_tile) for (x_tile) {
//         float blur_tile[34][256];
//         for (y = top - 1 ...) for (x ...) blur_tile[y - top + 1][x - left] = ...in[y][x + 1]...;
//         for (y = top ...)     for (x ...) out[y][x] = ...blur_tile[y - top + 2][x - left]...;
//     }
//
// A streamed tile takes its stages a row at a time, and `blur_tile[y & 3]` holds the rows in use.
// A stage's body never runs outside its own loops' bounds, so borders are exactly the source's.
#include "plan/pipeline.h"

#include "ir/polynomial.h"

enum {
    TILE_ALIGNMENT = 64,
    PAGE_BYTES = 4096
};

typedef struct {
    const Pipeline *pipeline;
    Expr *first_cell[MAX_TILED_AXES]; // Of the tile
    Expr *step;                       // Of a streamed tile, in cells
    GHashTable *tiles;                // An array to the one that holds its tile
    GHashTable *products;             // And to its Product
    const Stage *stage;               // The one in hand
    Expr *shift[MAX_TILED_AXES];      // From its point to the place of that in a periodic halo
} Overlap;

static int64_t whole_extent(const Pipeline *pipeline, const Product *product, int dimension)
{
    int axis = product->axis[dimension];
    if (axis < 0)
        return product->span[dimension].highest - product->span[dimension].lowest + 1;
    const Stage *stage = product->producer;
    Span halo = stage->halo[axis];
    return product->scale[dimension] *
           (pipeline->cells[axis] * stage->points[axis] + halo.highest - halo.lowest);
}

// The elements of a ring of rows, which is a power of two; or 0 if this subscript has none.
static int64_t ring_extent(const Pipeline *pipeline, const Product *product, int dimension)
{
    if (!pipeline->is_streamed || product->axis[dimension] != 0)
        return 0;
    int64_t extent = 1;
    while (extent < product->scale[dimension] * (product->producer->points[0] + product->lag))
        extent *= 2;
    return extent < whole_extent(pipeline, product, dimension) ? extent : 0;
}

int64_t product_extent(const Pipeline *pipeline, const Product *product, int dimension)
{
    int64_t ring = ring_extent(pipeline, product, dimension);
    return ring > 0 ? ring : whole_extent(pipeline, product, dimension);
}

static Array *tile_of(const Pipeline *pipeline, const Product *product)
{
    const Array *array = product->array;
    int64_t extents[MAX_RANK];
    for (int dimension = 0; dimension < array->rank; dimension++)
        extents[dimension] = product_extent(pipeline, product, dimension);
    int last = array->rank - 1;
    int64_t line = TILE_ALIGNMENT / array->element->size;
    if (product->axis[last] >= 0 && !pipeline->planner->is_gpu) {
        extents[last] = (extents[last] + line - 1) / line * line;
        // Rows that are whole pages apart compete for the same sets of the cache.
        if (last > 0 && extents[last] * array->element->size % PAGE_BYTES == 0)
            extents[last] += line;
    }
    Array *tile = array_new_local(arena_printf("%s_tile", array->name), array->element,
                                  STORAGE_PRIVATE, array->rank, extents);
    tile->alignment = TILE_ALIGNMENT;
    return tile;
}

static Expr *stage_origin(const Overlap *overlap, const Stage *stage, int axis)
{
    return expr_scale(overlap->first_cell[axis], stage->points[axis]);
}

static Expr *unwrapped_subscript(const Overlap *overlap, const Expr *load, int dimension)
{
    FOR_EACH (const Edge, edge, overlap->pipeline->edges)
        if (edge->consumer == overlap->stage && edge->reach->unwrapped[dimension] &&
            expr_equal(edge->read->place, load))
            return edge->reach->unwrapped[dimension];
    return load->operands[dimension];
}

static Expr *tile_subscript(const Overlap *overlap, const Product *product, const Expr *load,
                            int dimension)
{
    int axis = product->axis[dimension];
    int64_t scale = product->scale[dimension];
    Expr *place = expr_offset(unwrapped_subscript(overlap, load, dimension),
                              -product->span[dimension].lowest);
    if (axis < 0)
        return expr_simplify(place);
    if (overlap->shift[axis])
        place = expr_add(place, expr_scale(overlap->shift[axis], scale));
    int64_t ring = ring_extent(overlap->pipeline, product, dimension);
    if (ring > 0)
        return ring == 1 ? expr_index(0)
                         : expr_binary(OP_BIT_AND, expr_simplify(place), expr_index(ring - 1));
    Expr *first = expr_offset(stage_origin(overlap, product->producer, axis),
                              product->producer->halo[axis].lowest);
    return expr_simplify(expr_subtract(place, expr_scale(first, scale)));
}

static Expr *load_from_tile(Expr *expr, void *context)
{
    const Overlap *overlap = context;
    Array *tile = expr->kind == EXPR_LOAD ? g_hash_table_lookup(overlap->tiles, expr->array) : NULL;
    if (!tile)
        return expr;
    const Product *product = g_hash_table_lookup(overlap->products, expr->array);
    Expr *subscripts[MAX_RANK];
    for (int dimension = 0; dimension < expr->count; dimension++)
        subscripts[dimension] = tile_subscript(overlap, product, expr, dimension);
    return expr_load(tile, subscripts);
}

// These loops of the stage around a body, cut to the tile and a halo, which may be NULL.
static Stmt *over_tile(const Overlap *overlap, const List *loops, const Span *halo, Stmt *body)
{
    const Stage *stage = overlap->stage;
    List *cut = list_new();
    for (int axis = 0; axis < list_count(loops); axis++) {
        Span span = halo ? halo[axis] : (Span){0, 0};
        int64_t points = stage->points[axis], size = overlap->pipeline->cells[axis] * points;
        Expr *origin = stage_origin(overlap, stage, axis);
        Stmt *loop =
            loop_within_tile(list_at(loops, axis), origin, span.lowest, size + span.highest);
        if (axis == 0 && overlap->step) {
            Expr *newest = expr_offset(expr_add(origin, expr_scale(overlap->step, points)),
                                       stage->halo[0].highest);
            loop = loop_within_tile(loop, newest, 0, points);
        }
        list_add(cut, loop);
    }
    return stmt_clone(band_around(cut, body));
}

static bool has_outputs(const Pipeline *pipeline, const Stage *stage)
{
    bool has_any = !stage_needs_tiles(pipeline, stage);
    FOR_EACH (const Product, product, pipeline->products)
        has_any |= product->producer == stage && product->is_needed_whole;
    return has_any;
}

// The first cell that holds a point of an output, or the one after the last.
static Expr *cell_bound(const Pipeline *pipeline, int axis, bool is_upper)
{
    List *bounds = list_new();
    Expr *joined = NULL;
    FOR_EACH (const Stage, stage, pipeline->stages) {
        const Loop *loop = stage_loop(stage, axis);
        Expr *bound =
            is_upper ? expr_divide_up(loop->upper, stage->points[axis])
                     : expr_binary(OP_FLOOR_DIVIDE, loop->lower, expr_index(stage->points[axis]));
        if (!has_outputs(pipeline, stage) || exprs_have(bounds, bound))
            continue;
        list_add(bounds, bound);
        joined = joined ? expr_binary(is_upper ? OP_MAXIMUM : OP_MINIMUM, joined, bound) : bound;
    }
    return expr_without_traps(expr_simplify(joined));
}

// Stores the background to each element of the point that agrees with the first `count` subscripts.
static void add_background(const Product *product, Expr **subscripts, int count, Stmt *block)
{
    if (count == product->array->rank) {
        stmt_append(block, stmt_assign(expr_load(product->array, subscripts), product->background));
        return;
    }
    int axis = product->axis[count];
    Span span = product->span[count];
    Expr *start = expr_index(0);
    if (axis >= 0) {
        start = expr_scale(expr_variable(stage_loop(product->producer, axis)->counter),
                           product->scale[count]);
        span.highest = span.lowest + product->scale[count] - 1;
    }
    for (int64_t offset = span.lowest; offset <= span.highest; offset++) {
        subscripts[count] = expr_offset(start, offset);
        add_background(product, subscripts, count + 1, block);
    }
}

// Where consumers also read a background, the stage's loops go on past their bounds to store that.
static Stmt *with_backgrounds(const Overlap *overlap, List *loops, Stmt *body)
{
    Stmt *block = stmt_block(NULL);
    FOR_EACH (const Product, product, overlap->pipeline->products)
        if (product->producer == overlap->stage && product->background)
            add_background(product, (Expr *[MAX_RANK]){0}, 0, block);
    if (stmt_is_empty(block))
        return body;
    Expr *is_inside = expr_bool(true);
    for (int axis = 0; axis < list_count(loops); axis++) {
        if (overlap->pipeline->is_periodic[axis])
            continue;
        Loop *loop = &((Stmt *)list_at(loops, axis))->loop;
        Expr *counter = expr_variable(loop->counter);
        is_inside =
            expr_and(is_inside, expr_and(expr_binary(OP_GREATER_EQUAL, counter, loop->lower),
                                         expr_less(counter, loop->upper)));
        const Stage *stage = overlap->stage;
        loop->lower =
            expr_offset(expr_scale(cell_bound(overlap->pipeline, axis, false), stage->points[axis]),
                        stage->halo[axis].lowest);
        loop->upper =
            expr_offset(expr_scale(cell_bound(overlap->pipeline, axis, true), stage->points[axis]),
                        stage->halo[axis].highest);
    }
    stmt_append(block, stmt_if(is_inside, body, NULL));
    return block;
}

// Along a periodic axis, the loop counts places in the halo, and the body gets the point that
// belongs there. Gives the counters' replacements.
static GHashTable *wrap_loops(Overlap *overlap, List *loops)
{
    GHashTable *wrapped = table_new();
    for (int axis = 0; axis < list_count(loops); axis++) {
        Span halo = overlap->stage->halo[axis];
        if (!overlap->pipeline->is_periodic[axis] || halo.lowest == halo.highest)
            continue;
        Loop *loop = &((Stmt *)list_at(loops, axis))->loop;
        Variable *point = loop->counter;
        Expr *length = loop->upper;
        loop->counter = variable_new(point->name, type_index);
        loop->lower = expr_index(halo.lowest);
        loop->upper = expr_offset(length, halo.highest);
        Expr *place = expr_variable(loop->counter);
        Expr *turned = expr_add(expr_binary(OP_REMAINDER, place, length), length);
        g_hash_table_insert(wrapped, point, expr_binary(OP_REMAINDER, turned, length));
        overlap->shift[axis] = expr_subtract(place, expr_variable(point));
    }
    return wrapped;
}

static Expr *with_tiles(Expr *expr, void *overlap)
{
    return expr_rewrite(expr, load_from_tile, overlap);
}

// Turns each store that would go to a tile into a copy from that tile to the whole array.
static Stmt *store_as_copy(Stmt *stmt, void *context)
{
    const Overlap *overlap = context;
    Expr *target = stmt_target(stmt);
    const Product *product = target && target->kind == EXPR_LOAD
                                 ? g_hash_table_lookup(overlap->products, target->array)
                                 : NULL;
    if (!product)
        return stmt_map_exprs(stmt, with_tiles, context);
    if (!product->is_needed_whole)
        return NULL;
    stmt->assign.value = with_tiles(target, context);
    stmt->assign.target = expr_map(target, with_tiles, context);
    return stmt;
}

static void add_stage(Overlap overlap, const Stage *stage, Stmt *block)
{
    overlap.stage = stage;
    Stmt *body = band_body(stage->loops), *copies = NULL;
    if (stage_needs_tiles(overlap.pipeline, stage))
        copies = without_unused_scalars(stmt_rewrite(body, store_as_copy, &overlap));
    List *loops = list_new();
    FOR_EACH (const Stmt, loop, stage->loops)
        list_add(loops, stmt_copy(loop));
    body = with_backgrounds(&overlap, loops, body);
    GHashTable *wrapped = wrap_loops(&overlap, loops);
    body = stmt_substitute(stmt_rewrite_exprs(body, load_from_tile, &overlap), wrapped);
    stmt_append(block, over_tile(&overlap, loops, stage->halo, body));
    if (!stmt_is_empty(copies))
        stmt_append(block, over_tile(&overlap, stage->loops, NULL, copies));
}

static Stmt *tile_loop(Overlap *overlap, int axis, Stmt *point)
{
    const Pipeline *pipeline = overlap->pipeline;
    const char *name = stage_loop(list_last(pipeline->stages), axis)->counter->name;
    Expr *size = expr_index(pipeline->cells[axis]);
    Variable *counter = variable_new(arena_printf("%s_tile", name), type_index);
    overlap->first_cell[axis] = stmt_let(point, arena_printf("%s_origin", name),
                                         expr_scale(expr_variable(counter), size->integer));
    return stmt_for(counter, expr_binary(OP_FLOOR_DIVIDE, cell_bound(pipeline, axis, false), size),
                    expr_divide_up(cell_bound(pipeline, axis, true), size->integer), NULL);
}

// The steps start early enough for every stage to run from the near side of its halo.
static Stmt *stream_loop(Overlap *overlap, Stmt *stages)
{
    int64_t lead = 0;
    FOR_EACH (const Stage, stage, overlap->pipeline->stages) {
        int64_t rows = stage->halo[0].highest - stage->halo[0].lowest;
        lead = MAX(lead, (rows + stage->points[0] - 1) / stage->points[0]);
    }
    Variable *step = variable_new("step", type_index);
    overlap->step = expr_variable(step);
    Stmt *loop = stmt_for(step, expr_index(-lead), expr_index(overlap->pipeline->cells[0]), stages);
    loop->loop.is_sequential = true;
    return loop;
}

Piece *pipeline_as_piece(const Pipeline *pipeline)
{
    Overlap overlap = {.pipeline = pipeline, .tiles = table_new(), .products = table_new()};
    Stmt *point = stmt_block(NULL);
    List *loops = list_new();
    for (int axis = 0; axis < pipeline_rank(pipeline); axis++)
        list_add(loops, tile_loop(&overlap, axis, point));
    FOR_EACH (const Product, product, pipeline->products) {
        if (!stage_needs_tiles(pipeline, product->producer))
            continue;
        Array *tile = tile_of(pipeline, product);
        g_hash_table_insert(overlap.tiles, product->array, tile);
        g_hash_table_insert(overlap.products, product->array, (void *)product);
        stmt_append(point, stmt_declare_array(tile));
    }
    Stmt *source = stmt_block(NULL), *stages = point;
    if (pipeline->is_streamed) {
        stages = stmt_block(NULL);
        stmt_append(point, stream_loop(&overlap, stages));
    }
    FOR_EACH (const Stage, stage, pipeline->stages) {
        add_stage(overlap, stage, stages);
        stmt_append(source, stage->nest);
    }
    List *band = perfect_band(band_around(loops, point));
    Piece *piece = piece_from_tiles(pipeline->scope, band);
    if (!piece)
        return NULL;
    piece->source = source;
    piece->kernel->shape = SHAPE_PIPELINE;
    piece->kernel->optimisation = "fuse-tiles";
    piece->kernel->stands_for = source;
    return piece;
}
