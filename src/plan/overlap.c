// Builds one kernel from a pipeline. Each point of it is a tile, which runs every stage over the
// tile and that stage's halo, and keeps the intermediate arrays to itself.
//
//     for (y_tile) for (x_tile) {
//         float blur_tile[34][256];
//         for (y = top - 1 ...) for (x ...) blur_tile[y - top + 1][x - left] = ...in[y][x + 1]...;
//         for (y = top ...)     for (x ...) out[y][x] = ...blur_tile[y - top + 2][x - left]...;
//     }
//
// A stage never runs outside its own loops' bounds, so borders are exactly those of the source.
#include "plan/pipeline.h"

#include "ir/polynomial.h"

enum {
    TILE_ALIGNMENT = 64
};

typedef struct {
    const Pipeline *pipeline;
    Expr *origin[MAX_TILED_AXES]; // The tile's first point
    GHashTable *tiles;            // An array to the one that holds its tile
    GHashTable *products;         // And to its Product
} Overlap;

static Array *tile_of(const Pipeline *pipeline, const Product *product)
{
    const Array *array = product->array;
    int64_t extents[MAX_RANK];
    for (int dimension = 0; dimension < array->rank; dimension++)
        extents[dimension] = product_extent(pipeline, product, dimension);
    int last = array->rank - 1;
    int64_t multiple = pipeline->row_alignment / array->element->size;
    if (product->axis[last] >= 0 && multiple > 1)
        extents[last] = (extents[last] + multiple - 1) / multiple * multiple;
    Array *tile = array_new_local(arena_printf("%s_tile", array->name), array->element,
                                  STORAGE_PRIVATE, array->rank, extents);
    tile->alignment = TILE_ALIGNMENT;
    return tile;
}

static Expr *load_from_tile(Expr *expr, void *context)
{
    const Overlap *overlap = context;
    Array *tile = expr->kind == EXPR_LOAD ? g_hash_table_lookup(overlap->tiles, expr->array) : NULL;
    if (!tile)
        return expr;
    const Product *product = g_hash_table_lookup(overlap->products, expr->array);
    Expr *subscripts[MAX_RANK];
    for (int dimension = 0; dimension < expr->count; dimension++) {
        int axis = product->axis[dimension];
        Expr *first = expr_index(product->span[dimension].lowest);
        if (axis >= 0)
            first = expr_add(first, expr_scale(expr_offset(overlap->origin[axis],
                                                           product->producer->halo[axis].lowest),
                                               product->scale[dimension]));
        subscripts[dimension] = expr_simplify(expr_subtract(expr->operands[dimension], first));
    }
    return expr_load(tile, subscripts);
}

// The stage's loops around this body, cut to the tile and a halo.
static Stmt *over_tile(const Overlap *overlap, const Stage *stage, const Span *halo, Stmt *body)
{
    List *loops = list_new();
    for (int axis = 0; axis < list_count(stage->loops); axis++) {
        Stmt *loop = stmt_copy(list_at(stage->loops, axis));
        Span span = halo ? halo[axis] : (Span){0, 0};
        int64_t size = overlap->pipeline->tile[axis];
        Loop *own = &loop->loop;
        own->lower = expr_maximum(own->lower, expr_offset(overlap->origin[axis], span.lowest));
        own->upper =
            expr_minimum(own->upper, expr_offset(overlap->origin[axis], size + span.highest));
        own->most_trips = size + span.highest - span.lowest;
        own->is_independent = true;
        list_add(loops, loop);
    }
    return stmt_clone(band_around(loops, body));
}

static Expr *with_tiles(Expr *expr, void *overlap)
{
    return expr_rewrite(expr, load_from_tile, overlap);
}

// Turns each store that would go to a tile into a copy from that tile to the whole array.
static Stmt *store_as_copy(Stmt *stmt, void *overlap)
{
    Expr *target = stmt->kind == STMT_ASSIGN ? stmt->assign.target : NULL;
    if (!target || load_from_tile(target, overlap) == target)
        return stmt_map_exprs(stmt, with_tiles, overlap);
    stmt->assign.value = load_from_tile(target, overlap);
    return stmt;
}

static void add_stage(const Overlap *overlap, const Stage *stage, Stmt *point)
{
    Stmt *body = band_body(stage->loops);
    stmt_append(point, over_tile(overlap, stage, stage->halo,
                                 stmt_rewrite_exprs(body, load_from_tile, (void *)overlap)));
    if (!stage_needs_tiles(overlap->pipeline, stage))
        return;
    // Whoever else reads these arrays needs them whole. If nobody does, the copy is dropped later.
    Stmt *copies = stmt_rewrite(body, store_as_copy, (void *)overlap);
    stmt_append(point, over_tile(overlap, stage, NULL, without_unused_scalars(copies)));
}

static Stmt *tile_loop(Overlap *overlap, int axis, Stmt *point)
{
    Expr *lower = NULL, *upper = NULL;
    const char *name = NULL;
    FOR_EACH (const Stage, stage, overlap->pipeline->stages) {
        const Loop *loop = &((const Stmt *)list_at(stage->loops, axis))->loop;
        lower = lower ? expr_simplify(expr_minimum(lower, loop->lower)) : loop->lower;
        upper = upper ? expr_simplify(expr_maximum(upper, loop->upper)) : loop->upper;
        name = loop->counter->name;
    }
    int64_t size = overlap->pipeline->tile[axis];
    Variable *counter = variable_new(arena_printf("%s_tile", name), type_index);
    Expr *origin = expr_add(expr_scale(expr_variable(counter), size), expr_without_traps(lower));
    overlap->origin[axis] = stmt_let(point, arena_printf("%s_origin", name), origin);
    Expr *count = expr_divide_up(expr_simplify(expr_subtract(upper, lower)), size);
    return stmt_for(counter, expr_index(0), expr_without_traps(count), NULL);
}

Piece *pipeline_as_piece(Scope scope, const Pipeline *pipeline)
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
    Stmt *source = stmt_block(NULL);
    FOR_EACH (const Stage, stage, pipeline->stages) {
        add_stage(&overlap, stage, point);
        stmt_append(source, stage->nest);
    }
    List *band = perfect_band(band_around(loops, point));
    Piece *piece = piece_from_tiles(scope, band);
    if (!piece)
        return NULL;
    piece->source = source;
    piece->kernel->shape = SHAPE_PIPELINE;
    piece->kernel->optimisation = "fuse-tiles";
    piece->kernel->stands_for = source;
    return piece;
}
