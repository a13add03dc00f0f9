// Needs a map whose loads overlap, as a stencil's do, or cross the stores, as a transpose's do;
// gives a variant in which a block copies its windows to shared memory first.
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/masks.h"
#include "gpu/strips.h"
#include "gpu/traffic.h"

enum {
    MAX_CHANNELS = 4,
    MAX_WINDOW_TERMS = 512,
    MIN_USEFUL_EXTENT = 8,
};

typedef struct {
    Lowering *lowering;
    List *ranges;
    Stmt *body;
    Interior interior;
    List *windows;
    Expr *requirement;
    Masks masks;
    Range *along, *across; // `across` is set for a transpose
} Staging;

static int64_t constant_extent(const Range *range)
{
    int64_t extent;
    return expr_constant_difference(range->axis->upper, range->axis->lower, &extent) ? extent : -1;
}

// A short sum, such as a convolution's, is just a part of the point.
static bool take_body(Staging *staging)
{
    Lowering *lowering = staging->lowering;
    int64_t terms = 1;
    FOR_EACH (const Range, range, ranges_of(lowering, lowering->kernel->sum_axes)) {
        const Axis *axis = range->axis;
        if (constant_extent(range) < 1 || range->is_irregular)
            return false;
        terms = MIN(terms * MIN(constant_extent(range), INT16_MAX), INT16_MAX);
        staging->requirement =
            expr_and(staging->requirement, expr_and(equals(range->start, axis->hull_lower),
                                                    equals(range->end, axis->hull_upper)));
    }
    staging->body = expose_subscripts(stmt_clone(kernel_point(lowering->kernel)));
    staging->body = limit_window_loops(staging->body, staging->ranges, &staging->requirement);
    return terms <= MAX_WINDOW_TERMS;
}

static bool stores_are_strided(const Staging *staging, const Range *range)
{
    FOR_EACH (const Access, access, accesses_of(staging->body))
        if (access->is_write && is_strided(access->load, range->counter))
            return true;
    return false;
}

static bool has_halo(const Staging *staging, const Range *range)
{
    FOR_EACH (const Window, window, staging->windows)
        if (window_has_halo(window, range->counter))
            return true;
    return false;
}

// The range along which a crossed window is contiguous, or NULL.
static Range *range_across(const Staging *staging, const Window *window)
{
    if (!window_is_crossed(window, staging->along->counter) ||
        !may(staging->lowering, "gpu-coalesce"))
        return NULL;
    FOR_EACH (Range, range, staging->ranges)
        if (ABS(access_slope(expr_load(window->array, window->base), range->counter)) == 1)
            return range;
    return NULL;
}

static void choose_windows(Staging *staging)
{
    staging->along = list_last(staging->ranges);
    FOR_EACH (Range, range, staging->ranges)
        if (stores_are_strided(staging, staging->along) && !stores_are_strided(staging, range))
            staging->along = range;
    staging->windows = list_new();
    FOR_EACH (Window, window,
              windows_find(staging->lowering, staging->interior.body, staging->ranges)) {
        Range *across = range_across(staging, window);
        if (!staging->across)
            staging->across = across;
        bool overlaps = false;
        FOR_EACH (const Range, range, staging->ranges)
            overlaps |= window_has_halo(window, range->counter);
        bool moves = expr_mentions(expr_load(window->array, window->base), staging->along->counter);
        if ((across && across == staging->across) || (overlaps && moves && window->reads > 2))
            list_add(staging->windows, window);
    }
}

// A row of a tile must be many sectors long, or its halo takes as many as it does.
static int points_along_row(const Staging *staging)
{
    int64_t widest = 1;
    FOR_EACH (const Window, window, staging->windows)
        widest = MAX(widest, window->array->element->size);
    return list_count(staging->windows) > 0 ? (int)MAX(type_float->size / widest, 1) : 1;
}

static Layout usual_layout(const Staging *staging)
{
    int warp = staging->lowering->target->warp_width;
    if (staging->across)
        return (Layout){2,
                        {{staging->across, BLOCK_THREADS / warp, warp / 4, 0},
                         {staging->along, warp, 64 / warp, 0}}};
    List *others = list_copy(staging->ranges);
    g_ptr_array_remove(others, staging->along);
    int count = list_count(others), channels = (int)constant_extent(staging->along);
    Range *second = count >= 1 ? list_at(others, count - 1) : NULL;
    Range *third = count >= 2 ? list_at(others, count - 2) : NULL;
    int points = points_along_row(staging);
    if (third && channels >= 1 && channels <= MAX_CHANNELS)
        return (Layout){3,
                        {{third, 1, 16 / MIN(points, 2), 0},
                         {second, 64 * MIN(points, 2), 1, 0},
                         {staging->along, channels, 1, 0}}};
    if (third && has_halo(staging, third))
        return (Layout){
            3,
            {{third, 1, 8, 0}, {second, BLOCK_THREADS / warp, 1, 0}, {staging->along, warp, 1, 0}}};
    if (second)
        return (Layout){
            2,
            {{second, BLOCK_THREADS / 64, points > 2 ? 4 : 8, 0}, {staging->along, 64, points, 0}}};
    return (Layout){1, {{staging->along, BLOCK_THREADS, 4, 0}}};
}

static int64_t fit_windows(const Staging *staging, const Layout *layout)
{
    int64_t bytes = 0;
    FOR_EACH (Window, window, staging->windows)
        bytes += window_fit(staging->lowering, window, layout_sides(layout, NULL));
    return bytes;
}

static bool shrink_to_fit(const Staging *staging, Layout *layout)
{
    while (fit_windows(staging, layout) > SMALL_SHARED_BYTES) {
        Strip *longest = &layout->strips[0];
        for (int index = 1; index < layout->count; index++)
            if (layout->strips[index].points > 1 &&
                (longest->points == 1 || strip_size(&layout->strips[index]) >= strip_size(longest)))
                longest = &layout->strips[index];
        if (longest->points == 1)
            return false;
        longest->points /= 2;
    }
    return true;
}

// A routine under construction.
typedef struct {
    const Staging *staging;
    StripWork work;
    List *batch;
} Tile;

// Declares the tile's origin, and gives the number of tiles.
static Expr *place_tile(Tile *tile, Stmt *block)
{
    Lowering *lowering = tile->staging->lowering;
    Expr *rest = stmt_let(block, "tile", narrow(grid_value("block_x")));
    Expr *total = ranges_volume(lowering, tile->batch, "batch");
    for (int index = tile->work.layout->count - 1; index >= 0; index--) {
        const Strip *strip = &tile->work.layout->strips[index];
        const Range *range = strip->range;
        const char *name = range->counter->name;
        Expr *start = range->start;
        if (index == tile->work.layout->count - 1 && strip_size(strip) % SECTOR_ELEMENTS == 0) {
            start = round_down(start, SECTOR_ELEMENTS);
            list_add(tile->work.bounds,
                     constraint_at_most(range->start, expr_variable(range->counter)));
        }
        Expr *length = expr_maximum(expr_subtract(range->end, start), expr_index(0));
        Expr *count = host_value(lowering, arena_printf("%s_tiles", name),
                                 expr_divide_up(length, strip_size(strip)));
        bool is_outermost = index == 0 && list_count(tile->batch) == 0;
        Expr *number = is_outermost ? rest : modulo(rest, narrow(count));
        tile->work.origins[index] =
            stmt_let(block, arena_printf("%s_origin", name),
                     expr_add(start, expr_scale(widen(number), strip_size(strip))));
        rest = divide(rest, narrow(count));
        total = expr_multiply(total, count);
    }
    ranges_decode(block, tile->batch, rest);
    tile->work.window_sides = layout_sides(tile->work.layout, tile->work.origins);
    return host_value(lowering, "tiles", total);
}

static bool find_bounds(Tile *tile)
{
    List *tiled = side_counters(layout_sides(tile->work.layout, NULL));
    FOR_EACH (Range, range, tile->staging->ranges) {
        bool is_tiled = list_has(tiled, range->counter);
        if (!is_tiled)
            list_add(tile->batch, range);
        if ((is_tiled || range->lower || range->upper) &&
            !constraints_add_range(tile->work.bounds, range, tiled))
            return false;
    }
    return true;
}

static Expr *requested_bytes(const Tile *tile, int points)
{
    const List *axes = tile->staging->lowering->kernel->axes;
    int64_t bytes = 0;
    FOR_EACH (const Window, window, tile->staging->windows)
        bytes += window_cells(window) * window->array->element->size;
    Expr *staged = expr_scale(traffic_tile_count(axes, NULL, 1), bytes);
    return expr_add(traffic_of_points(axes, strips_global_part(&tile->work)),
                    divide(staged, expr_index(points)));
}

static void tell(const Staging *staging, const Layout *layout, const char *shape)
{
    List *arrays = list_new();
    FOR_EACH (const Window, window, staging->windows)
        list_add(arrays, window->array);
    decide(staging->lowering, "gpu-stage",
           "each tile of %s points reads %s from shared memory; interior tiles test no bounds",
           shape, list_count(arrays) > 0 ? array_names(arrays) : "nothing");
    if (staging->across)
        decide(staging->lowering, "gpu-coalesce",
               "threads load along %s and store along %s, through a padded tile",
               staging->across->counter->name, staging->along->counter->name);
    if (layout->strips[0].points > 1)
        decide(staging->lowering, "gpu-merge", "a thread runs %d points along %s",
               layout->strips[0].points, layout->strips[0].range->counter->name);
}

static bool add_variant(const Staging *staging, const Layout *layout, Expr *preference)
{
    Lowering *lowering = staging->lowering;
    if (list_count(lowering->kernel->variants) == 0 && layout->count > 1)
        lowering->kernel->rows_per_thread = layout->strips[layout->count - 2].points;
    StripWork work = {.layout = layout,
                      .bounds = list_new(),
                      .body = staging->body,
                      .interior = staging->interior,
                      .windows = staging->windows};
    Tile tile = {staging, work, list_new()};
    if (!find_bounds(&tile))
        return false;
    int threads = layout_threads(layout), points = 1;
    GString *shape = arena_string();
    for (int index = 0; index < layout->count; index++) {
        points *= strip_size(&layout->strips[index]);
        g_string_append_printf(shape, "%s%d", index ? "x" : "", strip_size(&layout->strips[index]));
    }
    const char *name = arena_printf("tile%s%s", shape->str, staging->masks.bytes > 0 ? "c" : "");
    Variant *variant = variant_add(lowering, name, preference);
    Routine *routine = routine_new(
        lowering, name, arena_printf("A block runs a tile of %s points.", shape->str), threads);
    Stmt *block = stmt_block(NULL);
    stmt_splice(block, staging->masks.declarations);
    Expr *thread = declare_thread(block), *tiles = place_tile(&tile, block);
    FOR_EACH (Window, window, staging->windows)
        window_fill(lowering, window, tile.work.window_sides, routine->body, block, thread,
                    threads);
    if (list_count(staging->windows) > 0)
        stmt_append(block, barrier());
    stmt_splice(block, strips_run(&tile.work, thread));
    stmt_splice(routine->body, block);
    routine->body = stmt_clone(routine->body);
    variant_require(variant, expr_and(staging->requirement, staging->masks.requirement));
    variant_require(variant, at_least(expr_index(GRID_X_LIMIT), tiles));
    variant_add_step(lowering, variant, routine, tiles, expr_index(1));
    variant_request(variant, requested_bytes(&tile, points));
    tell(staging, layout, shape->str);
    return true;
}

static void add_sized_variant(const Staging *staging, Layout layout)
{
    const Sizes *sizes = &staging->lowering->sizes;
    for (int back = 0; back < layout.count; back++) {
        Strip *strip = &layout.strips[layout.count - 1 - back];
        int size = sizes_from_last(&sizes->tile, back, 0);
        int threads = size > 0 ? MIN(strip->threads, size & -size) : strip->threads;
        strip->threads = sizes->block.count > 0 ? sizes_from_last(&sizes->block, back, 1) : threads;
        if (size % strip->threads != 0)
            refuse_sizes(staging->lowering,
                         "a tile side of %d, which must be a multiple of the block's %d", size,
                         strip->threads);
        else if (size > 0)
            strip->points = size / strip->threads;
    }
    int64_t bytes = fit_windows(staging, &layout);
    if (bytes > GPU_STATIC_SHARED_LIMIT)
        refuse_sizes(staging->lowering,
                     "tiles of %.0f bytes, but the limit of shared memory per block is %d",
                     (double)bytes, GPU_STATIC_SHARED_LIMIT);
    if (!staging->lowering->error)
        add_variant(staging, &layout, expr_bool(true));
}

// Half and twice the points of a thread, and half and twice the block's width.
static void add_candidates(const Staging *staging, const Layout *usual)
{
    for (int choice = 0; choice < 4; choice++) {
        Layout layout = *usual;
        Strip *first = &layout.strips[0], *last = &layout.strips[layout.count - 1];
        int *changed = choice < 2 ? &first->points : &last->threads;
        if (choice >= 2 && last->threads <= MAX_CHANNELS)
            continue;
        *changed = choice % 2 ? *changed * 2 : *changed / 2;
        if (*changed > 0 && fit_windows(staging, &layout) <= GPU_STATIC_SHARED_LIMIT)
            add_variant(staging, &layout, expr_bool(false));
    }
}

static Expr *fills_tiles(const Layout *layout)
{
    Expr *fills = expr_bool(true);
    for (int index = 0; index < layout->count; index++) {
        const Strip *strip = &layout->strips[index];
        int least = MIN(MIN_USEFUL_EXTENT, strip_size(strip) / 2);
        fills = expr_and(fills, at_least(strip->range->extent, expr_index(least)));
    }
    return fills;
}

static void add_variant_with_masks(Staging staging, const Layout *layout)
{
    staging.masks = masks_new();
    staging.interior.body =
        masks_take(staging.lowering, &staging.masks, staging.interior.body, staging.ranges, NULL);
    if (staging.masks.bytes > 0)
        add_variant(&staging, layout, fills_tiles(layout));
}

bool stage_lower(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    Staging staging = {.lowering = lowering,
                       .ranges = ranges_of(lowering, kernel->axes),
                       .requirement = expr_bool(true),
                       .masks = masks_new()};
    if (list_count(kernel->axes) == 0 || list_count(kernel->scattered) > 0 ||
        kernel->shape == SHAPE_GENERAL || kernel->shape == SHAPE_PIPELINE ||
        !may(lowering, "gpu-stage") || !take_body(&staging))
        return false;
    staging.interior = interior_of(staging.body, staging.ranges);
    choose_windows(&staging);
    bool has_borders =
        kernel->shape == SHAPE_STENCIL && list_count(staging.interior.assumptions) > 0;
    if (list_count(staging.windows) == 0 && !has_borders)
        return false;
    Layout layout = usual_layout(&staging);
    for (int index = 0; index < layout.count && !may(lowering, "gpu-merge"); index++)
        layout.strips[index].points = 1;
    if (sizes_set_shape(&lowering->sizes))
        add_sized_variant(&staging, layout);
    if (!shrink_to_fit(&staging, &layout))
        return list_count(kernel->variants) > 0;
    add_variant_with_masks(staging, &layout);
    if (add_variant(&staging, &layout, fills_tiles(&layout)) && lowering->options->explores)
        add_candidates(&staging, &layout);
    return list_count(kernel->variants) > 0;
}
