// Needs any kernel; gives variants in which one thread runs each point whole.
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/traffic.h"
#include "gpu/traverse.h"

enum {
    LONG_POINT_THREADS = 128, // Smaller blocks spread few long points over more processors
    TILE_POINT_THREADS = 64,
    SMALL_DEVICE_THREADS = 1,
    MAX_POINTS_PER_THREAD = 4096,
    // A block with its own bins takes this many steps at least, to pay for them.
    MIN_BINNED_STEPS = 4,
};

static int strided_accesses(Stmt *body, const Range *range)
{
    int count = 0;
    FOR_EACH (const Access, access, accesses_of(body))
        if (is_strided(access->load, range->counter))
            count += access->is_write ? 2 : 1;
    return count;
}

static bool bounds_mention(const List *ranges, const Range *other)
{
    FOR_EACH (const Range, range, ranges)
        if (expr_mentions(range->lower, other->counter) ||
            expr_mentions(range->upper, other->counter))
            return true;
    return false;
}

// Moves the range along which the fewest accesses are strided to the end.
static void coalesce(Lowering *lowering, List *ranges, Stmt *body)
{
    if (list_count(ranges) < 2)
        return;
    Range *best = list_last(ranges);
    if (may(lowering, "gpu-coalesce")) {
        FOR_EACH (Range, range, ranges)
            if (strided_accesses(body, range) < strided_accesses(body, best) &&
                !bounds_mention(ranges, range))
                best = range;
        decide(lowering, "gpu-coalesce", "neighbouring threads run along %s", best->counter->name);
    } else if (!bounds_mention(ranges, list_at(ranges, 0))) {
        best = list_at(ranges, 0);
    }
    g_ptr_array_remove(ranges, best);
    list_add(ranges, best);
}

// The points that any thread may run, and what each does.
static List *independent_ranges(Lowering *lowering, Stmt **body)
{
    const Kernel *kernel = lowering->kernel;
    List *ranges = ranges_of(lowering, kernel->axes);
    bool only_scatters = list_count(kernel->accumulators) == 0 && !kernel->is_ordered &&
                         stmt_is_empty(kernel->before) && stmt_is_empty(kernel->after);
    List *sums = ranges_of(lowering, kernel->sum_axes);
    FOR_EACH (const Range, range, sums)
        only_scatters &= !range->is_irregular;
    *body = only_scatters ? kernel->body : boxed_point(lowering);
    if (only_scatters)
        list_add_all(ranges, sums);
    return ranges;
}

static void add_traversal_step(Lowering *lowering, Variant *variant, Routine *routine,
                               const Traversal *traversal, bool uses_bins, Expr *is_needed)
{
    const SizeList *grid = &lowering->sizes.grid;
    Expr *along = expr_minimum(
        traversal->segments, expr_index(MIN(sizes_from_last(grid, 0, GRID_X_LIMIT), GRID_X_LIMIT)));
    Expr *across =
        expr_minimum(traversal->row_steps, expr_index(sizes_from_last(grid, 1, GPU_GRID_Y_LIMIT)));
    Expr *thread = declare_thread(routine->body);
    stmt_splice(routine->body,
                traversal_run(traversal, thread, blocks_along_x(), blocks_along_y()));
    if (uses_bins) {
        Expr *steps = expr_multiply(traversal->segments, traversal->row_steps);
        Expr *most = expr_minimum(blocks_to_fill(lowering, routine),
                                  expr_divide_up(steps, MIN_BINNED_STEPS));
        GroupCounts counts = traversal_fit(lowering, traversal, most);
        along = expr_minimum(along, counts.along);
        across = expr_minimum(across, counts.across);
        variant_request(variant, expr_multiply(expr_multiply(along, across),
                                               bins_keep_per_block(lowering, routine)));
    }
    variant_add_step(lowering, variant, routine, expr_select(is_needed, along, expr_index(0)),
                     across);
}

static void add_single_thread(Lowering *lowering, Variant *variant, const char *suffix,
                              const char *comment, Stmt *body, Expr *is_needed)
{
    Routine *routine = routine_new(lowering, suffix, comment, 1);
    stmt_splice(routine->body, stmt_clone(body));
    variant_add_step(lowering, variant, routine, widen(is_needed), expr_index(1));
}

void map_add_step(Lowering *lowering, Variant *variant, const char *suffix, const char *comment,
                  Stmt *body, Expr *is_needed)
{
    List *ranges = ranges_of(lowering, lowering->kernel->axes);
    if (list_count(ranges) == 0) {
        add_single_thread(lowering, variant, suffix, comment, body, is_needed);
        return;
    }
    GroupShape shape = {.threads = LONG_POINT_THREADS, .groups = 1, .stays_scalar = true};
    add_traversal_step(lowering, variant, routine_new(lowering, suffix, comment, shape.threads),
                       traversal_plan(lowering, ranges, body, shape), false, is_needed);
}

bool has_ordered_scatter(const Kernel *kernel)
{
    FOR_EACH (const Stmt, stmt, stmt_find(kernel_point(kernel), STMT_UPDATE)) {
        const Expr *target = stmt->update.target;
        if (stmt->update.is_ordered && target->kind == EXPR_LOAD &&
            list_has(kernel->scattered, target->array))
            return true;
    }
    return false;
}

static bool add_if_serial(Lowering *lowering, Expr *preference)
{
    Stmt *body;
    List *ranges = independent_ranges(lowering, &body);
    if (list_count(ranges) > 0 && !has_ordered_scatter(lowering->kernel))
        return false;
    Variant *variant = variant_add(lowering, "serial", preference);
    add_single_thread(lowering, variant, "serial", "One thread runs it all, in order.",
                      ranges_as_loops(ranges, body), expr_bool(true));
    variant_request(variant, traffic_of_kernel(lowering->kernel, NULL));
    return true;
}

static Variant *add_variant(Lowering *lowering, GroupShape shape, Expr *preference, bool uses_bins)
{
    Stmt *body;
    List *ranges = independent_ranges(lowering, &body);
    coalesce(lowering, ranges, body);
    Traversal *traversal = traversal_plan(lowering, ranges, body, shape);
    int points = traversal_step_points(traversal) / shape.threads;
    const char *name = arena_printf("map%dx%d", shape.threads, points);
    Variant *variant = variant_add(lowering, name, preference);
    const char *comment = points == 1
                              ? "Each thread runs one point at a time."
                              : arena_printf("Each thread runs %d points at a time.", points);
    add_traversal_step(lowering, variant, routine_new(lowering, name, comment, shape.threads),
                       traversal, uses_bins, expr_bool(true));
    const Kernel *kernel = lowering->kernel;
    variant_request(variant, traffic_of_kernel(kernel, uses_bins ? binned_arrays(lowering) : NULL));
    // A thread's neighbouring points share what is the same along the row.
    int shared =
        traversal->vectors ? traffic_of_fixed_loads(body, list_of(traversal->last->counter)) : 0;
    Expr *saved =
        expr_scale(traffic_tile_count(kernel_all_axes(kernel), NULL, 1), shared * (1 - points));
    variant_request(variant, divide(saved, expr_index(points)));
    return variant;
}

static GroupShape usual_shape(Lowering *lowering)
{
    Stmt *body;
    independent_ranges(lowering, &body);
    int threads = stmt_has_loops(body) ? LONG_POINT_THREADS : BLOCK_THREADS;
    bool runs_tiles = lowering->kernel->shape == SHAPE_GENERAL && stmt_has_loops(body);
    return (GroupShape){.threads = runs_tiles ? TILE_POINT_THREADS : threads, .groups = 1};
}

// The block's last size is its width, and the tile's last size is the length of a segment.
static void add_sized_variant(Lowering *lowering)
{
    const Sizes *sizes = &lowering->sizes;
    int tile = sizes_from_last(&sizes->tile, 0, 0);
    GroupShape shape = {.threads = sizes_product(&sizes->block), .stays_scalar = true};
    shape.width = sizes_from_last(&sizes->block, 0, MIN(tile, lowering->target->warp_width));
    if (sizes->block.count == 0)
        shape.threads = shape.width * MIN(sizes_from_last(&sizes->tile, 1, 1), 8);
    shape.groups = MAX((tile + shape.width - 1) / shape.width, 1);
    if (shape.groups > MAX_POINTS_PER_THREAD)
        refuse_sizes(lowering, "%d points per thread, but the limit is %d", shape.groups,
                     MAX_POINTS_PER_THREAD);
    else
        add_variant(lowering, shape, expr_bool(true), bins_suit(lowering));
}

static void add_candidates(Lowering *lowering, GroupShape usual)
{
    static const GroupShape SHAPES[] = {{64, 1, 0, false},  {128, 1, 0, false}, {256, 1, 0, false},
                                        {512, 1, 0, false}, {256, 2, 0, false}, {256, 4, 0, false},
                                        {256, 4, 0, true}};
    bool is_binned = bins_suit(lowering);
    for (size_t index = 0; index < G_N_ELEMENTS(SHAPES); index++)
        if (SHAPES[index].threads != usual.threads || SHAPES[index].groups != usual.groups)
            add_variant(lowering, SHAPES[index], expr_bool(false), is_binned);
    if (is_binned)
        add_variant(lowering, usual, expr_bool(false), false);
}

void map_lower_if(Lowering *lowering, Expr *preference)
{
    if (!add_if_serial(lowering, preference))
        add_variant(lowering, usual_shape(lowering), preference, bins_suit(lowering));
}

void map_lower(Lowering *lowering)
{
    if (add_if_serial(lowering, expr_bool(true)))
        return;
    bool is_main_recipe = list_count(lowering->kernel->variants) == 0;
    if (is_main_recipe && sizes_set_shape(&lowering->sizes))
        add_sized_variant(lowering);
    map_lower_if(lowering, expr_bool(true));
    if (is_main_recipe && lowering->options->explores)
        add_candidates(lowering, usual_shape(lowering));
}

void map_lower_for_small_devices(Lowering *lowering)
{
    const Variant *last = list_last(lowering->kernel->variants);
    if (expr_is_integer(last->requirement, 1))
        return;
    GroupShape shape = {SMALL_DEVICE_THREADS, 1, SMALL_DEVICE_THREADS, true};
    Lowering silent = *lowering;
    silent.remarks = list_new();
    silent.decided = list_new();
    if (!add_if_serial(&silent, expr_bool(true)))
        add_variant(&silent, shape, expr_bool(true), false);
    variant_require(list_last(lowering->kernel->variants),
                    equals(device_value("compute_capability"), expr_index(0)));
}
