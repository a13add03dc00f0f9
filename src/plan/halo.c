// Needs a pipeline's edges; works out how many points each stage has in a cell of a tile, and how
// far past a tile it must compute.
#include "plan/pipeline.h"

#include "ir/polynomial.h"

enum {
    MOST_POINTS = 64
};

// Has so many factors that any stage's points are a whole number, until they are cut down.
static const int64_t FIRST_POINTS = INT64_C(64) * 27 * 5 * 7;

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return expr_binary(OP_FLOOR_DIVIDE, expr_index(value), expr_index(divisor))->integer;
}

static int64_t common_divisor(int64_t first, int64_t second)
{
    return second == 0 ? first : common_divisor(second, first % second);
}

static int dimension_along(const Product *product, int axis)
{
    int dimension = 0;
    while (product->axis[dimension] != axis)
        dimension++;
    return dimension;
}

// Sets the points at one end of an edge from those at the other. Says whether the ends agree.
static bool pass_points(const Edge *edge, int axis, bool *has_changed)
{
    int dimension = dimension_along(edge->product, axis);
    Pace pace = edge->reach->paces[dimension];
    int64_t *producer = &edge->product->producer->points[axis];
    int64_t *consumer = &edge->consumer->points[axis];
    int64_t written = pace.steps * edge->product->scale[dimension];
    if ((*producer == 0) != (*consumer == 0)) {
        *has_changed = true;
        if (*consumer == 0)
            *consumer = *producer * written / pace.elements;
        else
            *producer = *consumer * pace.elements / written;
    }
    return *producer * written == *consumer * pace.elements &&
           MAX(*producer, *consumer) <= FIRST_POINTS * MOST_POINTS;
}

static const char *set_points(const Pipeline *pipeline, int axis)
{
    const char *refusal = "its stages change size by factors that no one tile suits";
    int64_t divisor = 0;
    FOR_EACH (Stage, stage, pipeline->stages) {
        bool has_changed = stage->points[axis] == 0;
        if (has_changed)
            stage->points[axis] = FIRST_POINTS;
        while (has_changed) {
            has_changed = false;
            FOR_EACH (const Edge, edge, pipeline->edges)
                if (!pass_points(edge, axis, &has_changed))
                    return refusal;
        }
        divisor = common_divisor(stage->points[axis], divisor);
    }
    FOR_EACH (Stage, stage, pipeline->stages)
        if ((stage->points[axis] /= MAX(divisor, 1)) > MOST_POINTS)
            return refusal;
    return NULL;
}

// The first or last of the producer's points that the consumer reads at one of its own. Both count
// from the corner of a cell.
static int64_t point_read(const Edge *edge, int axis, int64_t point, bool is_last)
{
    const Product *product = edge->product;
    int dimension = dimension_along(product, axis);
    Pace pace = edge->reach->paces[dimension];
    Span span = edge->reach->spans[dimension];
    int64_t distance = is_last ? span.highest : span.lowest + pace.steps - 1;
    int64_t element = floor_divide(pace.elements * point + distance, pace.steps);
    return floor_divide(element - product->span[dimension].lowest, product->scale[dimension]);
}

static void set_halos(const Pipeline *pipeline, int axis)
{
    for (int index = list_count(pipeline->edges) - 1; index >= 0; index--) {
        const Edge *edge = list_at(pipeline->edges, index);
        Span needed = edge->consumer->halo[axis], *halo = &edge->product->producer->halo[axis];
        halo->lowest = MIN(halo->lowest, point_read(edge, axis, needed.lowest, false));
        halo->highest = MAX(halo->highest, point_read(edge, axis, needed.highest - 1, true) + 1);
    }
}

// When a pipeline is streamed, each stage runs ahead by the far side of its halo.
static void set_lags(const Pipeline *pipeline)
{
    FOR_EACH (const Edge, edge, pipeline->edges) {
        Product *product = edge->product;
        int64_t oldest = point_read(edge, 0, edge->consumer->halo[0].highest, false);
        product->lag = MAX(product->lag, product->producer->halo[0].highest - oldest);
    }
}

static bool have_same_range(const Loop *first, const Loop *second)
{
    int64_t lower, upper;
    return expr_constant_difference(first->lower, second->lower, &lower) && lower == 0 &&
           expr_constant_difference(first->upper, second->upper, &upper) && upper == 0;
}

// A halo can come from the other side of the image only if all stages agree on where that is.
static const char *set_period(Pipeline *pipeline, int axis)
{
    const Edge *wrapping = NULL;
    FOR_EACH (const Edge, edge, pipeline->edges)
        if (edge->reach->unwrapped[dimension_along(edge->product, axis)])
            wrapping = edge;
    if (!wrapping)
        return NULL;
    pipeline->is_periodic[axis] = true;
    bool agree = true;
    FOR_EACH (const Stage, stage, pipeline->stages)
        agree &=
            stage->points[axis] == 1 &&
            have_same_range(stage_loop(stage, axis), stage_loop(wrapping->product->producer, axis));
    FOR_EACH (const Edge, edge, pipeline->edges)
        agree &= !edge->product->background;
    return agree ? NULL
                 : arena_printf("'%s' wraps round, and the nests cover different ranges",
                                wrapping->product->array->name);
}

const char *pipeline_add_halos(Pipeline *pipeline)
{
    for (int axis = 0; axis < pipeline_rank(pipeline); axis++) {
        const char *refusal = set_points(pipeline, axis);
        if (refusal || (refusal = set_period(pipeline, axis)))
            return refusal;
        set_halos(pipeline, axis);
    }
    set_lags(pipeline);
    return NULL;
}
