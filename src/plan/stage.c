// Works out how the stages of a pipeline feed each other, and how far each must reach past a tile.
#include "plan/pipeline.h"

#include "ir/polynomial.h"
#include "model/dependence.h"
#include "model/footprint.h"
#include "model/schedule.h"

enum {
    WIDEST_HALO = 64,
    MOST_CHANNELS = 8
};

int pipeline_rank(const Pipeline *pipeline)
{
    return list_count(((const Stage *)list_at(pipeline->stages, 0))->loops);
}

int64_t product_extent(const Pipeline *pipeline, const Product *product, int dimension)
{
    int axis = product->axis[dimension];
    Span own = product->span[dimension], halo = product->producer->halo[MAX(axis, 0)];
    int64_t steps = axis < 0 ? 0 : pipeline->tile[axis] + halo.highest - halo.lowest - 1;
    return product->scale[dimension] * steps + own.highest - own.lowest + 1;
}

static Variable *stage_counter(const Stage *stage, int axis)
{
    return axis < 0 ? NULL : ((const Stmt *)list_at(stage->loops, axis))->loop.counter;
}

static bool is_short_axis(const Stmt *loop)
{
    return loop_is_short(stmt_for(loop->loop.counter, loop->loop.lower, loop->loop.upper, NULL));
}

// The long axes must be the outermost, and form a box.
static Stage *stage_new(Scope scope, Stmt *nest, int axes)
{
    Stage *stage = ARENA_NEW(Stage);
    *stage = (Stage){.nest = nest, .loops = list_new(), .reaches = table_new()};
    const List *band = perfect_band(nest), *counters = band_counters(band);
    for (int index = 0; index < axes && !is_short_axis(list_at(band, index)); index++) {
        const Stmt *loop = list_at(band, index);
        if (expr_mentions_any(expr_less(loop->loop.lower, loop->loop.upper), counters))
            return NULL;
        list_add(stage->loops, loop);
    }
    if (list_count(stage->loops) == 0 || list_count(stage->loops) > MAX_TILED_AXES)
        return NULL;
    stage->accesses = model_accesses(scope, nest);
    return stage;
}

static Stage *stage_of_piece(Scope scope, const Piece *piece)
{
    const Kernel *kernel = piece->kernel;
    if (!kernel || (kernel->shape != SHAPE_MAP && kernel->shape != SHAPE_STENCIL))
        return NULL;
    return stage_new(scope, band_around(piece->band, kernel->body), list_count(piece->band));
}

static Product *find_product(const Pipeline *pipeline, const void *array)
{
    FOR_EACH (Product, product, pipeline->products)
        if (product->array == array)
            return product;
    return NULL;
}

// Where an access lies from its stage's point, along each subscript of a product.
typedef struct {
    const Stmt *producer;
    Span spans[MAX_RANK];
    bool is_near[MAX_RANK];
    bool is_produced; // It touches only elements that the producer surely writes
} Reach;

static bool is_produced_first(Scope scope, const Product *product, const Access *read)
{
    List *accesses = list_new();
    FOR_EACH (const Access, write, product->producer->accesses)
        if (write->object == product->array)
            list_add(accesses, write);
    list_add(accesses, read);
    return accesses_write_first(scope.model, accesses);
}

static const Reach *reach_of(Scope scope, const Stage *stage, const Access *access,
                             const Product *product)
{
    Reach *reach = g_hash_table_lookup(stage->reaches, access);
    if (reach && reach->producer == product->producer->nest)
        return reach;
    reach = ARENA_NEW(Reach);
    reach->producer = product->producer->nest;
    reach->is_produced = access->writes || is_produced_first(scope, product, access);
    for (int dimension = 0; dimension < product->array->rank; dimension++) {
        Variable *counter = stage_counter(stage, product->axis[dimension]);
        Span *span = &reach->spans[dimension];
        reach->is_near[dimension] =
            accesses_distance(scope.model, access, dimension, counter, product->scale[dimension],
                              &span->lowest, &span->highest) &&
            span->highest - span->lowest <= 2 * (int64_t)WIDEST_HALO;
    }
    g_hash_table_insert(stage->reaches, (void *)access, reach);
    return reach;
}

static void widen(Span *span, Span other)
{
    span->lowest = MIN(span->lowest, other.lowest);
    span->highest = MAX(span->highest, other.highest);
}

// Takes from the first write which axis each subscript follows. Each long axis must have one.
static bool find_axes(Product *product, const Access *write)
{
    const Stage *stage = product->producer;
    unsigned followed = 0;
    for (int dimension = 0; dimension < product->array->rank; dimension++) {
        Expr *subscript = write->place->operands[dimension];
        int axis = list_count(stage->loops) - 1;
        while (axis >= 0 && !expr_mentions(subscript, stage_counter(stage, axis)))
            axis--;
        const Expr *slope =
            axis < 0 ? expr_index(1) : expr_slope(subscript, stage_counter(stage, axis));
        if (!slope || slope->kind != EXPR_INTEGER || slope->integer < 1 ||
            slope->integer > MOST_CHANNELS || (axis >= 0 && (followed >> axis & 1U)))
            return false;
        product->axis[dimension] = axis;
        product->scale[dimension] = slope->integer;
        followed |= axis >= 0 ? 1U << axis : 0;
    }
    return followed + 1 == 1U << list_count(stage->loops);
}

static bool place_write(Scope scope, Product *product, const Access *write, bool is_first)
{
    if (is_first && !find_axes(product, write))
        return false;
    const Reach *reach = reach_of(scope, product->producer, write, product);
    for (int dimension = 0; dimension < product->array->rank; dimension++) {
        Span span = reach->spans[dimension], *own = &product->span[dimension];
        if (!reach->is_near[dimension])
            return false;
        if (is_first)
            *own = span;
        widen(own, span);
        if (product->axis[dimension] >= 0 &&
            own->highest - own->lowest >= product->scale[dimension])
            return false;
    }
    return true;
}

static bool is_touched_before(const Pipeline *pipeline, const Stage *last, const Model *model,
                              const Access *write)
{
    FOR_EACH (const Stage, stage, pipeline->stages)
        FOR_EACH (const Access, access, stage == last ? NULL : stage->accesses)
            if (model_may_coincide(model, access->object, write->object))
                return true;
    return false;
}

// Neighbouring tiles compute the same points, so a stage may not change what an earlier one reads.
static const char *add_products(Scope scope, Pipeline *pipeline, Stage *stage)
{
    FOR_EACH (const Access, write, stage->accesses) {
        if (!write->writes)
            continue;
        if (is_touched_before(pipeline, stage, scope.model, write) ||
            write->place->array->may_coincide)
            return arena_printf("'%s' is overwritten while neighbouring tiles may still need it",
                                access_name(write));
        Product *product = find_product(pipeline, write->object);
        bool is_first = product == NULL;
        if (is_first) {
            product = arena_copy(&(Product){.array = write->place->array, .producer = stage},
                                 sizeof(Product));
            list_add(pipeline->products, product);
        }
        if (!place_write(scope, product, write, is_first))
            return arena_printf("the points of its nest do not each write their own place in '%s'",
                                access_name(write));
    }
    return NULL;
}

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return expr_binary(OP_FLOOR_DIVIDE, expr_index(value), expr_index(divisor))->integer;
}

static const char *widen_halo(Scope scope, const Stage *consumer, const Access *read,
                              Product *product)
{
    const Reach *reach = reach_of(scope, consumer, read, product);
    if (!reach->is_produced && !list_has(product->producer->sole_arrays, product->array))
        return arena_printf("it may read elements of '%s' that the earlier nest does not write",
                            access_name(read));
    product->is_consumed = true;
    for (int dimension = 0; dimension < product->array->rank; dimension++) {
        int axis = product->axis[dimension];
        Span span = reach->spans[dimension];
        if (axis < 0)
            continue;
        if (!reach->is_near[dimension])
            return arena_printf("it reads '%s' at places far from its own", access_name(read));
        // The producer's points that wrote the first and the last of those elements.
        int64_t start = product->span[dimension].lowest, scale = product->scale[dimension];
        widen(&product->producer->halo[axis],
              (Span){consumer->halo[axis].lowest + floor_divide(span.lowest - start, scale),
                     consumer->halo[axis].highest + floor_divide(span.highest - start, scale)});
    }
    return NULL;
}

static const char *add_halos(Scope scope, const Pipeline *pipeline)
{
    for (int index = list_count(pipeline->stages) - 1; index > 0; index--) {
        const Stage *consumer = list_at(pipeline->stages, index);
        FOR_EACH (const Access, read, consumer->accesses) {
            Product *product = read->reads ? find_product(pipeline, read->object) : NULL;
            const char *refusal = product && product->producer != consumer
                                      ? widen_halo(scope, consumer, read, product)
                                      : NULL;
            if (refusal)
                return refusal;
        }
    }
    return NULL;
}

// A stage that runs past its tile keeps all that it writes in the tile, which starts out empty.
static const char *check_tiles_are_filled(const Pipeline *pipeline)
{
    FOR_EACH (const Product, product, pipeline->products) {
        if (!stage_needs_tiles(pipeline, product->producer))
            continue;
        FOR_EACH (const Access, access, product->producer->accesses) {
            if (access->object == product->array && access->reads)
                return arena_printf("'%s' is updated in place", access_name(access));
            if (access->object == product->array && !access->is_exact)
                return arena_printf("its data decides which elements of '%s' are written",
                                    access_name(access));
        }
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

Pipeline *pipeline_of(Scope scope, const List *pieces, const char **refusal)
{
    Pipeline *pipeline = ARENA_NEW(Pipeline);
    *pipeline = (Pipeline){.stages = list_new(), .products = list_new()};
    *refusal = NULL;
    FOR_EACH (Piece, piece, pieces) {
        if (!piece->stage)
            piece->stage = stage_of_piece(scope, piece);
        if (!piece->stage)
            return NULL;
        Stage *stage = arena_copy(piece->stage, sizeof(Stage));
        stage->sole_arrays = piece->sole_arrays;
        list_add(pipeline->stages, stage);
        if (list_count(stage->loops) != pipeline_rank(pipeline))
            *refusal = "the two nests have different numbers of loops";
        else
            *refusal = add_products(scope, pipeline, stage);
        if (*refusal)
            return NULL;
    }
    *refusal = add_halos(scope, pipeline);
    if (!*refusal)
        *refusal = check_tiles_are_filled(pipeline);
    return *refusal ? NULL : pipeline;
}
