// Needs a fused pipeline, whose points are tiles; gives a variant in which a block runs each tile.
// The arrays between the stages go to shared memory, and so do the windows of the inputs, once for
// all the stages that read them.
//
//     fill the windows; barrier; stage 1 over its tile and halo; barrier; stage 2; ...
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/masks.h"
#include "gpu/strips.h"
#include "gpu/traffic.h"

typedef struct {
    Layout layout;
    StripWork work;
    Expr *condition;    // The same in every thread
    const Loop *repeat; // A loop around it and its neighbours, or NULL
    bool is_otherwise;  // It runs in place of the phase before
    bool is_for_edges;  // It runs in place of nothing, as the loads of a grid's border do
} Phase;

typedef struct {
    Lowering *lowering;
    Stmt *declarations;
    List *moving; // The variables that say which tile it is
    List *phases;
    List *sides; // Of the tile without halos, with counters of their own
    List *ranges;
    bool changes_size; // Its stages shrink or stretch the image, so no window serves them all
    Masks masks;
} Pipeline;

// Takes apart max(own, origin + c) or min(own, origin + c).
static Expr *bound_part(const Pipeline *pipeline, Expr *bound, Operator op, bool is_moving)
{
    if (bound->kind == EXPR_BINARY && bound->op == op)
        for (int side = 0; side < 2; side++)
            if (expr_mentions_any(bound->operands[side], pipeline->moving) == is_moving &&
                expr_mentions_any(bound->operands[1 - side], pipeline->moving) != is_moving)
                return bound->operands[side];
    return NULL;
}

static const Loop *tile_loop(Stmt *stmt)
{
    const Stmt *only = stmt_only_child(stmt);
    return only && only->kind == STMT_FOR && only->loop.most_trips > 0 && only->loop.is_independent
               ? &only->loop
               : NULL;
}

static bool add_side(const Pipeline *pipeline, Phase *phase, const Loop *loop, List *ranges)
{
    Expr *lower = bound_part(pipeline, loop->lower, OP_MAXIMUM, false);
    Expr *upper = bound_part(pipeline, loop->upper, OP_MINIMUM, false);
    if (!lower || !upper || phase->layout.count == MAX_SIDES)
        return false;
    Range *range = ARENA_NEW(Range);
    *range = (Range){.axis = axis_new(loop->counter, lower, upper),
                     .counter = loop->counter,
                     .lower = lower,
                     .upper = upper};
    list_add(ranges, range);
    int index = phase->layout.count++;
    phase->layout.strips[index] = (Strip){.range = range, .size = (int)loop->most_trips};
    phase->work.origins[index] = bound_part(pipeline, loop->lower, OP_MAXIMUM, true);
    return constraints_add_range(phase->work.bounds, range, range_counters(ranges));
}

static void divide_among_threads(Layout *layout, int threads)
{
    for (int index = layout->count - 1; index >= 0; index--) {
        Strip *strip = &layout->strips[index];
        strip->points = (strip->size + threads - 1) / threads;
        strip->threads = index == layout->count - 1
                             ? MIN(threads, strip->size)
                             : (strip->size + strip->points - 1) / strip->points;
        threads /= strip->threads;
    }
}

// `setting` says when it runs.
static bool add_phase(Pipeline *pipeline, Stmt *stmt, const Phase *setting)
{
    Phase *phase = arena_copy(setting, sizeof *setting);
    phase->work = (StripWork){.layout = &phase->layout, .bounds = list_new()};
    List *ranges = list_new();
    for (const Loop *loop; (loop = tile_loop(stmt)); stmt = loop->body)
        if (!add_side(pipeline, phase, loop, ranges))
            return false;
    Expr *requirement = expr_bool(true);
    Stmt *exposed = expose_subscripts(stmt);
    Stmt *limited = limit_window_loops(exposed, ranges, &requirement);
    phase->work.body = expr_is_integer(requirement, 1) ? limited : exposed;
    phase->work.interior = interior_of(phase->work.body, ranges);
    list_add(pipeline->phases, phase);
    return phase->layout.count > 0;
}

static bool add_phases(Pipeline *pipeline, Stmt *stmt, Phase setting)
{
    if (list_count(stmt_uses(stmt).arrays_written) == 0)
        return true;
    if (stmt->kind == STMT_IF) {
        Phase otherwise = setting;
        otherwise.condition = expr_and(setting.condition, expr_not(stmt->branch.condition));
        otherwise.is_for_edges = stmt_is_empty(stmt->branch.then);
        otherwise.is_otherwise = !otherwise.is_for_edges;
        setting.condition = expr_and(setting.condition, stmt->branch.condition);
        return add_phases(pipeline, stmt->branch.then, setting) &&
               add_phases(pipeline, stmt->branch.otherwise, otherwise);
    }
    if (stmt->kind == STMT_FOR && !stmt->loop.is_independent && !setting.repeat) {
        setting.repeat = &stmt->loop;
        setting.condition = expr_and(
            setting.condition, expr_less(expr_variable(stmt->loop.counter), stmt->loop.upper));
        return add_phases(pipeline, stmt->loop.body, setting);
    }
    if (stmt->kind != STMT_BLOCK)
        return add_phase(pipeline, stmt, &setting);
    FOR_EACH (Stmt, child, stmt->children)
        if (!add_phases(pipeline, child, setting))
            return false;
    return true;
}

// The common tile is that of the stage with the least halo along each side.
static bool find_common_tile(Pipeline *pipeline)
{
    const Phase *first = list_at(pipeline->phases, 0);
    for (int index = 0; index < first->layout.count; index++) {
        const Phase *least = first;
        FOR_EACH (const Phase, phase, pipeline->phases) {
            if (phase->layout.count != first->layout.count)
                return false;
            if (phase->layout.strips[index].size < least->layout.strips[index].size)
                least = phase;
        }
        const Strip *strip = &least->layout.strips[index];
        Range *range = arena_copy(strip->range, sizeof(Range));
        range->counter = variable_new(range->counter->name, type_index);
        list_add(pipeline->ranges, range);
        list_add(pipeline->sides,
                 side_new(range->counter, least->work.origins[index], strip->size));
        FOR_EACH (Phase, phase, pipeline->phases) {
            int64_t shift = 0;
            if (!expr_constant_difference(phase->work.origins[index], least->work.origins[index],
                                          &shift))
                pipeline->changes_size = true;
            phase->work.shifts[index] = (int)shift;
            phase->work.window_sides = pipeline->sides;
        }
    }
    return true;
}

static bool describe(Pipeline *pipeline)
{
    const Kernel *kernel = pipeline->lowering->kernel;
    FOR_EACH (const Axis, axis, kernel->axes)
        list_add(pipeline->moving, axis->counter);
    GHashTable *shared = table_new();
    FOR_EACH (Stmt, child, stmt_children(kernel->body)) {
        if (child->kind == STMT_DECLARE) {
            list_add(pipeline->moving, child->declare.variable);
            stmt_append(pipeline->declarations, child);
        } else if (child->kind == STMT_DECLARE_ARRAY) {
            Array *array = arena_copy(child->array, sizeof(Array));
            array->storage = STORAGE_SHARED;
            array->alignment = VECTOR_BYTES;
            g_hash_table_insert(shared, child->array, array);
            stmt_append(pipeline->declarations, stmt_declare_array(array));
        } else if (!add_phases(pipeline, stmt_substitute(child, shared),
                               (Phase){.condition = expr_bool(true)})) {
            return false;
        }
    }
    return list_count(pipeline->phases) > 0 && find_common_tile(pipeline);
}

// What one point of the common tile stands for: a stage's points at each corner of its halo.
static Stmt *reach_of_point(const Pipeline *pipeline)
{
    Stmt *block = stmt_block(NULL);
    FOR_EACH (const Phase, phase, pipeline->phases)
        for (int corner = 0; corner < 2 << phase->layout.count; corner++) {
            Stmt *body = corner % 2 ? phase->work.body : phase->work.interior.body;
            for (int index = 0; index < phase->layout.count; index++) {
                const Strip *strip = &phase->layout.strips[index];
                const Side *side = list_at(pipeline->sides, index);
                int shift = phase->work.shifts[index] +
                            (corner >> (index + 1)) % 2 * (strip->size - side->size);
                body = stmt_replace(body, strip->range->counter,
                                    expr_offset(expr_variable(side->counter), shift));
            }
            stmt_append(block, body);
        }
    return block;
}

static List *ranges_of_phase(const Phase *phase)
{
    List *ranges = list_new();
    for (int index = 0; index < phase->layout.count; index++)
        list_add(ranges, phase->layout.strips[index].range);
    return ranges;
}

// A stage that reads each element once gains nothing from a window.
static bool is_reread(const Pipeline *pipeline, const Array *array)
{
    FOR_EACH (const Phase, phase, pipeline->phases) {
        const List *ranges = ranges_of_phase(phase);
        FOR_EACH (const Window, window,
                  windows_find(pipeline->lowering, phase->work.interior.body, ranges))
            FOR_EACH (const Range, range, ranges)
                if (window->array == array && window_has_halo(window, range->counter))
                    return true;
    }
    return false;
}

static bool changes_between_repeats(const Pipeline *pipeline, Expr *load)
{
    FOR_EACH (const Phase, phase, pipeline->phases)
        if (phase->repeat && expr_mentions(load, phase->repeat->counter))
            return true;
    return false;
}

static List *choose_windows(const Pipeline *pipeline, int64_t room)
{
    Lowering *lowering = pipeline->lowering;
    List *windows = list_new();
    const Side *along = list_last(pipeline->sides);
    FOR_EACH (Window, window, windows_find(lowering, reach_of_point(pipeline), pipeline->ranges)) {
        int64_t bytes = window_fit(lowering, window, pipeline->sides) + VECTOR_BYTES;
        Expr *base = expr_load(window->array, window->base);
        if (is_reread(pipeline, window->array) && bytes <= room &&
            expr_mentions(base, along->counter) && !changes_between_repeats(pipeline, base)) {
            list_add(windows, window);
            room -= bytes;
        }
    }
    return windows;
}

// Opens the block that a phase goes in: the routine's own, or the body of its loop. That takes all
// its turns, some perhaps idle, since PoCL fails on barriers in a loop that may not run.
static Stmt *enter_repeat(const Phase *phase, Stmt *outer)
{
    const Loop *loop = phase->repeat;
    if (!loop)
        return outer;
    Repeat turn = repeat(outer, "turn", (int)loop->most_trips, "unroll 1");
    stmt_append(turn.body, stmt_declare(loop->counter, expr_add(loop->lower, widen(turn.counter))));
    return turn.body;
}

typedef struct {
    Expr *thread;
    int threads;
    Expr *has_tile;
} Team;

static Stmt *tell_of_phase(Uses uses)
{
    const char *written = array_names(uses.arrays_written);
    if (list_count(uses.arrays_read) == 0)
        return stmt_comment(arena_printf("Set %s.", written));
    return stmt_comment(arena_printf("Set %s from %s.", written, array_names(uses.arrays_read)));
}

static void run_phases(const Pipeline *pipeline, const List *windows, Stmt *outer, Team team)
{
    List *read = list_new(), *written = list_new();
    FOR_EACH (const Window, window, windows)
        list_add(written, window->tile);
    const Loop *repeat = NULL;
    Stmt *block = outer;
    FOR_EACH (Phase, phase, pipeline->phases) {
        divide_among_threads(&phase->layout, team.threads);
        phase->work.windows = windows;
        Stmt *work = strips_run(&phase->work, team.thread);
        Uses uses = stmt_uses(work);
        bool is_tied = arrays_may_meet(written, uses.arrays_read) ||
                       arrays_may_meet(written, uses.arrays_written) ||
                       arrays_may_meet(read, uses.arrays_written);
        if (is_tied || phase->repeat != repeat) {
            stmt_append(block, barrier());
            read = list_new();
            written = list_new();
        }
        if (phase->repeat != repeat)
            block = enter_repeat(phase, outer);
        repeat = phase->repeat;
        list_add_all(read, uses.arrays_read);
        list_add_all(written, uses.arrays_written);
        int used = layout_threads(&phase->layout);
        Expr *has_work = expr_and(team.has_tile, phase->condition);
        if (used < team.threads)
            has_work = expr_and(has_work, expr_less(team.thread, small(used)));
        stmt_append(block, tell_of_phase(uses));
        stmt_append(block, stmt_if(has_work, work, NULL));
    }
    if (repeat)
        stmt_append(block, barrier());
}

// The points that all tiles run along one side of a phase. Those at its ends stop at its bounds.
static Expr *points_along(const Pipeline *pipeline, const Phase *phase, int index, List *axes)
{
    const Strip *strip = &phase->layout.strips[index];
    Expr *origin = phase->work.origins[index];
    Expr *extent = expr_subtract(strip->range->upper, strip->range->lower);
    FOR_EACH (const Stmt, stmt, stmt_find(pipeline->declarations, STMT_DECLARE))
        origin = expr_replace(origin, stmt->declare.variable, stmt->declare.value);
    FOR_EACH (Axis, axis, axes) {
        const Expr *step = expr_slope(origin, axis->counter);
        if (!step || step->kind != EXPR_INTEGER || step->integer <= 0 || has_loads(extent) ||
            expr_mentions_any(extent, declared_variables(pipeline->lowering->kernel->body)))
            continue;
        g_ptr_array_remove(axes, axis);
        Expr *overlaps = expr_offset(traffic_tile_count(list_of(axis), NULL, 1), -1);
        return expr_add(extent, expr_scale(overlaps, strip->size - step->integer));
    }
    return expr_index(strip->size);
}

static Expr *points_of_phase(const Pipeline *pipeline, const Phase *phase)
{
    const List *all = pipeline->lowering->kernel->axes;
    List *axes = list_copy(all);
    Expr *points = expr_index(1), *inner = expr_index(phase->is_for_edges);
    for (int index = 0; index < phase->layout.count; index++) {
        points = expr_multiply(points, points_along(pipeline, phase, index, axes));
        inner = expr_scale(inner, phase->layout.strips[index].size);
    }
    FOR_EACH (const Axis, axis, phase->is_for_edges ? all : NULL) {
        Expr *tiles = traffic_tile_count(list_of(axis), NULL, 1);
        inner = expr_multiply(inner, expr_maximum(expr_offset(tiles, -2), expr_index(0)));
    }
    return expr_subtract(expr_multiply(points, traffic_tile_count(axes, NULL, 1)), inner);
}

static Expr *requested_bytes(const Pipeline *pipeline, const List *windows)
{
    Expr *bytes = expr_index(0);
    FOR_EACH (const Window, window, windows)
        bytes = expr_offset(bytes, window_cells(window) * window->array->element->size);
    bytes = expr_multiply(traffic_tile_count(pipeline->lowering->kernel->axes, NULL, 1), bytes);
    FOR_EACH (const Phase, phase, pipeline->phases) {
        Expr *each = traffic_of_points(NULL, strips_global_part(&phase->work));
        if (phase->repeat)
            each = expr_multiply(each, expr_subtract(phase->repeat->upper, phase->repeat->lower));
        if (!phase->is_otherwise)
            bytes = expr_add(bytes, expr_multiply(each, points_of_phase(pipeline, phase)));
    }
    return bytes;
}

// Shared arrays must be declared at the top of an OpenCL kernel.
static int declare_arrays(const Pipeline *pipeline, Routine *routine)
{
    FOR_EACH (Stmt, declaration, stmt_find(pipeline->declarations, STMT_DECLARE_ARRAY))
        stmt_append(routine->body, declaration);
    return gpu_shared_bytes(routine);
}

static Variant *add_variant(const Pipeline *pipeline, int threads, int shared_limit,
                            Expr *preference)
{
    Lowering *lowering = pipeline->lowering;
    const char *name = arena_printf("stages%d%s", threads, pipeline->masks.bytes > 0 ? "c" : "");
    Variant *variant = variant_add(lowering, name, preference);
    Routine *routine = routine_new(
        lowering, name, "A block runs every stage over one tile, in shared memory.", threads);
    int room = shared_limit - declare_arrays(pipeline, routine);
    List *windows = may(lowering, "gpu-stage") && !pipeline->changes_size
                        ? choose_windows(pipeline, room)
                        : NULL;
    List *tiles = ranges_of(lowering, lowering->kernel->axes);
    Expr *count = ranges_volume(lowering, tiles, "tiles");
    Stmt *block = stmt_block(NULL);
    stmt_splice(block, pipeline->masks.declarations);
    variant_require(variant, pipeline->masks.requirement);
    Expr *thread = declare_thread(block);
    Expr *tile = stmt_let(block, "tile",
                          expr_add(expr_multiply(grid_value("block_y"), grid_value("blocks_x")),
                                   grid_value("block_x")));
    ranges_decode(block, tiles, tile);
    // A spare block goes through the barriers too, since PoCL miscompiles an early return.
    Expr *is_tile =
        stmt_let(block, "is_tile", expr_and(expr_less(tile, count), ranges_hold(tiles)));
    FOR_EACH (Stmt, declaration, stmt_find(pipeline->declarations, STMT_DECLARE))
        stmt_append(block, declaration);
    FOR_EACH (Window, window, windows) {
        window_fill(lowering, window, pipeline->sides, routine->body, block, thread, threads);
        decide(lowering, "gpu-stage", "the stages read %s from one window in shared memory",
               window->array->name);
    }
    run_phases(pipeline, windows, block, (Team){thread, threads, is_tile});
    stmt_splice(routine->body, block);
    routine->body = stmt_clone(routine->body);
    variant_add_step(lowering, variant, routine, expr_minimum(count, expr_index(GRID_X_LIMIT)),
                     expr_divide_up(count, GRID_X_LIMIT));
    variant_request(variant, requested_bytes(pipeline, windows));
    return variant;
}

static void add_variant_with_masks(Pipeline pipeline)
{
    const List *phases = pipeline.phases;
    List *moving = list_copy(pipeline.moving);
    pipeline.phases = list_new();
    pipeline.masks = masks_new();
    FOR_EACH (const Phase, original, phases) {
        Phase *phase = arena_copy(original, sizeof *original);
        phase->work.layout = &phase->layout;
        if (phase->repeat)
            list_add_once(moving, phase->repeat->counter);
        phase->work.interior.body =
            masks_take(pipeline.lowering, &pipeline.masks, phase->work.interior.body,
                       ranges_of_phase(phase), moving);
        list_add(pipeline.phases, phase);
    }
    if (pipeline.masks.bytes > 0)
        add_variant(&pipeline, BLOCK_THREADS, GPU_STATIC_SHARED_LIMIT, expr_bool(true));
}

bool pipeline_lower(Lowering *lowering)
{
    Pipeline pipeline = {.lowering = lowering,
                         .declarations = stmt_block(NULL),
                         .moving = list_new(),
                         .phases = list_new(),
                         .sides = list_new(),
                         .ranges = list_new(),
                         .masks = masks_new()};
    if (lowering->kernel->shape != SHAPE_PIPELINE || !may(lowering, "gpu-cooperate") ||
        !describe(&pipeline))
        return false;
    decide(lowering, "gpu-cooperate", "a block runs the %d stages of each tile, in shared memory",
           list_count(pipeline.phases));
    Expr *always = expr_bool(true);
    if (lowering->sizes.block.count > 0)
        add_variant(&pipeline, sizes_product(&lowering->sizes.block), GPU_STATIC_SHARED_LIMIT,
                    always);
    add_variant_with_masks(pipeline);
    const Variant *usual = add_variant(&pipeline, BLOCK_THREADS, GPU_STATIC_SHARED_LIMIT, always);
    const Routine *routine = ((const Step *)list_at(usual->steps, 0))->routine;
    if (gpu_shared_bytes(routine) > SMALL_SHARED_BYTES &&
        declare_arrays(&pipeline, &(Routine){.body = stmt_block(NULL)}) <= SMALL_SHARED_BYTES)
        variant_require(add_variant(&pipeline, BLOCK_THREADS, SMALL_SHARED_BYTES, always),
                        equals(device_value("compute_capability"), expr_index(0)));
    if (lowering->options->explores) {
        add_variant(&pipeline, BLOCK_THREADS / 2, GPU_STATIC_SHARED_LIMIT, expr_bool(false));
        add_variant(&pipeline, BLOCK_THREADS * 2, GPU_STATIC_SHARED_LIMIT, expr_bool(false));
        add_variant(&pipeline, BLOCK_THREADS, 0, expr_bool(false));
    }
    return true;
}
