// Works out how the stages of a pipeline feed each other, and whether tiles can carry that.
#include "plan/pipeline.h"

#include "ir/polynomial.h"

int pipeline_rank(const Pipeline *pipeline)
{
    return list_count(((const Stage *)list_at(pipeline->stages, 0))->loops);
}

const Loop *stage_loop(const Stage *stage, int axis)
{
    return band_loop(stage->loops, axis);
}

enum {
    TYPICAL_SIZE = 2048
};

static Expr *typical_size(Expr *expr, void *context)
{
    (void)context;
    bool is_size = expr->kind == EXPR_VARIABLE && type_is_integral(expr->type);
    return is_size ? expr_integer(expr->type, TYPICAL_SIZE) : expr;
}

// Sizes that are known only at run time are taken to be alike, which tells a pyramid's levels
// apart.
static double typical_trips(const Loop *loop)
{
    const Expr *trips = expr_rewrite(expr_subtract(loop->upper, loop->lower), typical_size, NULL);
    return trips->kind == EXPR_INTEGER && trips->integer > 0 ? (double)trips->integer
                                                             : TYPICAL_SIZE;
}

// The long axes must be the outermost, and form a box.
static Stage *stage_new(Scope scope, Stmt *nest, int axes)
{
    Stage *stage = ARENA_NEW(Stage);
    *stage =
        (Stage){.nest = nest, .loops = list_new(), .reaches = table_new(), .typical_points = 1};
    const List *band = perfect_band(nest), *counters = band_counters(band);
    for (int index = 0; index < axes && !axis_is_short(list_at(band, index)); index++) {
        const Stmt *loop = list_at(band, index);
        if (loop_bounds_mention(loop, counters))
            return NULL;
        list_add(stage->loops, loop);
        stage->typical_points *= typical_trips(&loop->loop);
    }
    if (list_count(stage->loops) == 0 || list_count(stage->loops) > MAX_TILED_AXES)
        return NULL;
    stage->operations = estimate_point_operations(band_body(stage->loops));
    stage->accesses = model_accesses(scope, nest);
    return stage;
}

static Stage *stage_of_piece(Scope scope, const Piece *piece)
{
    if (!piece_is_map(piece) || piece->is_background)
        return NULL;
    return stage_new(scope, band_around(piece->band, keep_in_scalars(piece->kernel->body)),
                     list_count(piece->band));
}

static Product *find_product(const Pipeline *pipeline, const void *array)
{
    FOR_EACH (Product, product, pipeline->products)
        if (product->array == array)
            return product;
    return NULL;
}

// Takes from the first write which axis each subscript follows. Each long axis must have one.
static bool find_axes(Product *product, const Access *write)
{
    const Stage *stage = product->producer;
    unsigned followed = 0;
    for (int dimension = 0; dimension < product->array->rank; dimension++) {
        Expr *subscript = write->place->operands[dimension];
        int axis = list_count(stage->loops) - 1;
        while (axis >= 0 && !expr_mentions(subscript, stage_loop(stage, axis)->counter))
            axis--;
        const Expr *slope =
            axis < 0 ? expr_index(1) : expr_slope(subscript, stage_loop(stage, axis)->counter);
        if (!slope || slope->kind != EXPR_INTEGER || slope->integer < 1 ||
            slope->integer > MOST_CHANNELS || (axis >= 0 && (followed >> axis & 1U)))
            return false;
        product->axis[dimension] = axis;
        product->scale[dimension] = slope->integer;
        followed |= axis >= 0 ? 1U << axis : 0;
    }
    return followed + 1 == 1U << list_count(stage->loops);
}

static bool place_write(const Pipeline *pipeline, Product *product, const Access *write,
                        bool is_first)
{
    if (is_first && !find_axes(product, write))
        return false;
    const Reach *reach = reach_of(pipeline, product->producer, write, product);
    for (int dimension = 0; dimension < product->array->rank; dimension++) {
        Span span = reach->spans[dimension], *own = &product->span[dimension];
        if (!reach->is_near[dimension])
            return false;
        *own = is_first ? span
                        : (Span){MIN(own->lowest, span.lowest), MAX(own->highest, span.highest)};
        if (product->axis[dimension] >= 0 &&
            own->highest - own->lowest >= product->scale[dimension])
            return false;
    }
    return true;
}

static bool is_touched_before(const Pipeline *pipeline, const Stage *last, const Access *write)
{
    FOR_EACH (const Stage, stage, pipeline->stages)
        FOR_EACH (const Access, access, stage == last ? NULL : stage->accesses)
            if (model_may_coincide(pipeline->scope.model, access->object, write->object))
                return true;
    return false;
}

static bool is_needed_whole(const Array *array, const List *others)
{
    bool is_needed = !others || !array->is_dead_after;
    FOR_EACH (Piece, piece, is_needed ? NULL : others) {
        if (!piece->arrays_read)
            piece->arrays_read = stmt_uses(piece->source).arrays_read;
        is_needed |= list_has(piece->arrays_read, array);
    }
    return is_needed;
}

// Neighbouring tiles compute the same points, so a stage may not change what an earlier one reads.
static const char *add_products(Pipeline *pipeline, Stage *stage)
{
    FOR_EACH (const Access, write, stage->accesses) {
        if (!write->writes)
            continue;
        if (is_touched_before(pipeline, stage, write) || write->place->array->may_coincide)
            return arena_printf("'%s' is overwritten while neighbouring tiles may still need it",
                                access_name(write));
        Product *product = find_product(pipeline, write->object);
        bool is_first = product == NULL;
        if (is_first) {
            product = arena_copy(&(Product){.array = write->place->array, .producer = stage},
                                 sizeof(Product));
            list_add(pipeline->products, product);
        }
        if (!product->is_astray && !place_write(pipeline, product, write, is_first)) {
            product->is_astray = true;
            for (int dimension = 0; dimension < product->array->rank; dimension++) {
                product->axis[dimension] = -1;
                product->span[dimension] = (Span){0, 0};
            }
        }
    }
    return NULL;
}

static const char *refuse_stray(const Product *product)
{
    return arena_printf("the points of its nest do not each write their own place in '%s'",
                        product->array->name);
}

// Whether the access stays among the elements of one point, along the subscripts asked for.
static bool is_within_point(const Product *product, const Reach *reach, bool asks_for_axes)
{
    for (int dimension = 0; dimension < product->array->rank; dimension++) {
        Span span = reach->spans[dimension], own = product->span[dimension];
        if ((asks_for_axes || product->axis[dimension] < 0) &&
            (!reach->is_near[dimension] || span.lowest < own.lowest || span.highest > own.highest))
            return false;
    }
    return true;
}

// From now on the product's tile is filled with its background first, if it has one.
static bool use_background(Product *product)
{
    int64_t elements = 1;
    for (int dimension = 0; dimension < product->array->rank; dimension++)
        elements *= product->span[dimension].highest - product->span[dimension].lowest + 1;
    GHashTable *backgrounds = product->producer->piece->backgrounds;
    if (backgrounds && elements <= MOST_CHANNELS)
        product->background = g_hash_table_lookup(backgrounds, product->array);
    return product->background != NULL;
}

static const char *add_edge(Pipeline *pipeline, Stage *consumer, const Access *read,
                            Product *product)
{
    if (product->is_astray)
        return refuse_stray(product);
    const Reach *reach = reach_of(pipeline, consumer, read, product);
    if (!reach->is_produced && !(is_within_point(product, reach, false) && use_background(product)))
        return arena_printf("it may read elements of '%s' that the earlier nest does not write",
                            access_name(read));
    for (int dimension = 0; dimension < product->array->rank; dimension++)
        if (product->axis[dimension] >= 0 && !reach->is_near[dimension])
            return arena_printf("it reads '%s' at places far from its own", access_name(read));
    product->is_consumed = true;
    if (!expr_is_integer(reach->condition, 1) &&
        !scope_implies(scope_assume(pipeline->scope, pipeline->condition), reach->condition))
        pipeline->condition = expr_and(pipeline->condition, reach->condition);
    list_add(pipeline->edges, arena_copy(&(Edge){consumer, product, read, reach}, sizeof(Edge)));
    return NULL;
}

static const char *add_edges(Pipeline *pipeline, Stage *consumer)
{
    FOR_EACH (const Access, read, consumer->accesses) {
        Product *product = read->reads ? find_product(pipeline, read->object) : NULL;
        const char *refusal = product && product->producer != consumer
                                  ? add_edge(pipeline, consumer, read, product)
                                  : NULL;
        if (refusal)
            return refusal;
    }
    return NULL;
}

// A stage that runs past its tile keeps all that it writes in the tile, which starts out empty.
static const char *check_tile_is_filled(const Pipeline *pipeline, Product *product)
{
    if (product->is_astray)
        return refuse_stray(product);
    FOR_EACH (const Access, access, product->producer->accesses) {
        if (access->object != product->array || (access->is_exact && !access->reads))
            continue;
        const Reach *reach = reach_of(pipeline, product->producer, access, product);
        if (is_within_point(product, reach, true) && use_background(product))
            continue;
        return access->reads ? arena_printf("'%s' is updated in place", access_name(access))
                             : arena_printf("its data decides which elements of '%s' are written",
                                            access_name(access));
    }
    return NULL;
}

bool stage_needs_tiles(const Pipeline *pipeline, const Stage *stage)
{
    FOR_EACH (const Product, product, pipeline->products)
        if (product->producer == stage && product->is_consumed)
            return true;
    return false;
}

static const char *add_stage(Pipeline *pipeline, const Piece *piece)
{
    Stage *stage = arena_copy(piece->stage, sizeof(Stage));
    stage->piece = piece;
    list_add(pipeline->stages, stage);
    if (list_count(stage->loops) != pipeline_rank(pipeline))
        return "the two nests have different numbers of loops";
    const char *refusal = add_products(pipeline, stage);
    return refusal ? refusal : add_edges(pipeline, stage);
}

Pipeline *pipeline_of(const Planner *planner, Scope scope, const List *pieces, const List *others,
                      const char **refusal)
{
    Pipeline *pipeline = ARENA_NEW(Pipeline);
    *pipeline = (Pipeline){.planner = planner,
                           .scope = scope,
                           .stages = list_new(),
                           .products = list_new(),
                           .edges = list_new(),
                           .condition = expr_bool(true)};
    *refusal = NULL;
    FOR_EACH (Piece, piece, pieces) {
        if (!piece->stage)
            piece->stage = stage_of_piece(scope, piece);
        if (!piece->stage || (*refusal = add_stage(pipeline, piece)))
            return NULL;
    }
    FOR_EACH (Product, product, pipeline->products) {
        product->is_needed_whole = is_needed_whole(product->array, others);
        if (stage_needs_tiles(pipeline, product->producer) &&
            (*refusal = check_tile_is_filled(pipeline, product)))
            return NULL;
    }
    *refusal = pipeline_add_halos(pipeline);
    return *refusal ? NULL : pipeline;
}
