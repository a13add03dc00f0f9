// Needs a kernel with sum axes; gives variants in which threads share each sum. By rows, a group of
// neighbouring threads walks along one point's sum. By columns, neighbouring threads take
// neighbouring points. When points are few, blocks take parts of a sum too, and a second step adds
// those in a fixed order.
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/fold.h"
#include "gpu/traffic.h"
#include "gpu/traverse.h"
#include "gpu/window.h"

enum {
    MAX_ACCUMULATOR_BYTES = 64, // So that the slots of a block take at most 16 KB
    SHORT_SUM = 16,             // One thread does better with a sum this short
    IRREGULAR_GROUP = 8,
    MIN_STEPS_PER_PART = 4,
    MIN_TERMS_PER_THREAD = 32,
    MAX_COLUMN_PARTS = 128,
};

typedef struct {
    Lowering *lowering;
    Fold fold;
    List *points, *sums; // Range
    Expr *point_count, *term_count;
    Stmt *prelude; // The part of `before` that the sum needs; every thread runs it
    Stmt *body;
} Reduction;

static bool lists_meet(const List *first, const List *second)
{
    FOR_EACH (const void, item, first)
        if (list_has(second, item))
            return true;
    return false;
}

// The statements of `before` that give the variables and private arrays which `user` reads.
static Stmt *needed_part(const Kernel *kernel, Stmt *user)
{
    List *children = stmt_children(kernel->before), *kept = list_new();
    Uses needed = stmt_uses(user);
    FOR_EACH (Array, array, kernel->scattered)
        g_ptr_array_remove(needed.arrays_read, array);
    for (int index = list_count(children) - 1; index >= 0; index--) {
        Stmt *child = list_at(children, index);
        Uses uses = stmt_uses(child);
        if (child->kind == STMT_DECLARE)
            list_add(uses.variables_written, child->declare.variable);
        if (child->kind == STMT_DECLARE_ARRAY)
            list_add(uses.arrays_written, child->array);
        if (!lists_meet(uses.variables_written, needed.variables_read) &&
            !arrays_may_meet(uses.arrays_written, needed.arrays_read))
            continue;
        g_ptr_array_insert(kept, 0, child);
        list_add_all(needed.variables_read, uses.variables_read);
        list_add_all(needed.variables_read, uses.variables_written);
        list_add_all(needed.arrays_read, uses.arrays_read);
    }
    return stmt_block(kept);
}

static Stmt *initial_values(const Kernel *kernel)
{
    Stmt *block = stmt_block(NULL);
    stmt_splice(block, kernel->before);
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators)
        stmt_append(block, stmt_evaluate(accumulator->initial));
    return block;
}

// `before` runs whole only after the sum, in the thread that runs `after`.
static bool can_share(const Kernel *kernel, Stmt *prelude, Stmt *sum)
{
    Uses in_sum = stmt_uses(sum), early = stmt_uses(initial_values(kernel));
    Uses late = stmt_uses(kernel->after);
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators)
        g_ptr_array_remove(in_sum.variables_written, accumulator->total);
    FOR_EACH (const Array, array, in_sum.arrays_written)
        if (!is_global(array))
            return false;
    // Scattered updates are atomic, and may come in any order.
    FOR_EACH (Array, array, kernel->scattered)
        g_ptr_array_remove(in_sum.arrays_written, array);
    return list_count(in_sum.variables_written) == 0 &&
           list_count(stmt_uses(prelude).arrays_written) == 0 &&
           !arrays_may_meet(in_sum.arrays_written, early.arrays_read) &&
           !arrays_may_meet(in_sum.arrays_written, early.arrays_written) &&
           !arrays_may_meet(in_sum.arrays_written, late.arrays_read) &&
           !arrays_may_meet(in_sum.arrays_written, late.arrays_written);
}

// Rows are numbered within a box, so only the last range may have bounds that data decides anew
// for each row. The ranges after such a one become loops of the body.
static void keep_numbered_ranges(Reduction *reduction)
{
    List *sums = reduction->sums;
    for (int index = 1; index < list_count(sums) - 1; index++) {
        if (!((Range *)list_at(sums, index))->is_irregular)
            continue;
        List *inner = ranges_between(sums, index + 1, list_count(sums));
        reduction->body = ranges_as_loops(inner, reduction->body);
        reduction->sums = ranges_between(sums, 0, index + 1);
        return;
    }
}

static bool prefers_rows(const Reduction *reduction)
{
    if (list_count(reduction->points) == 0)
        return true;
    FOR_EACH (const Range, range, reduction->sums)
        if (range->is_irregular)
            return true;
    if (!may(reduction->lowering, "gpu-coalesce"))
        return false;
    const Range *point = list_last(reduction->points), *term = list_last(reduction->sums);
    List *changing = range_counters(reduction->sums);
    list_add_all(changing, declared_variables(reduction->body));
    int votes = 0;
    FOR_EACH (const Access, access, accesses_of(reduction->body))
        if (expr_mentions_any(access->load, changing))
            votes +=
                is_strided(access->load, point->counter) - is_strided(access->load, term->counter);
    return votes > 0;
}

// Adds the loop in which a block takes `per_block` of `count` things at a time, and gives the
// first of them. All its threads go round together.
static Repeat each_batch(Stmt *block, Expr *count, Expr *per_block)
{
    if (expr_is_integer(count, 1))
        return (Repeat){expr_index(0), block};
    Share share = blocks_along_x();
    return loop_between(block, "first", expr_multiply(share.index, per_block), count,
                        expr_multiply(share.count, per_block));
}

static Expr *batch_blocks(Expr *count, Expr *per_block)
{
    return expr_minimum(divide_up(count, per_block), expr_index(GRID_X_LIMIT));
}

// Declares the counters of a point, and gives whether it is one of the kernel's.
static Expr *enter_point(const Reduction *reduction, Stmt *block, Expr *point)
{
    if (list_count(reduction->points) == 0)
        return expr_bool(true);
    ranges_decode(block, reduction->points, point);
    Expr *is_point =
        expr_and(expr_less(point, reduction->point_count), ranges_hold(reduction->points));
    return stmt_let(block, "is_point", is_point);
}

static Stmt *finish_or_store(const Reduction *reduction, const List *scratch, Expr *parts,
                             Expr *part, Expr *point)
{
    return stmt_if(has_several(parts),
                   fold_store(&reduction->fold, scratch, (Expr *[]){part, point}),
                   fold_finish_point(reduction->lowering->kernel, &reduction->fold));
}

// One group of threads in a routine that goes by rows.
typedef struct {
    Stmt *block;
    Expr *thread, *lane, *point, *is_point;
    Expr *first; // The point of the block's first group
    int size;
} Group;

static Group start_group(Reduction *reduction, Routine *routine, int size)
{
    Group group = {.size = size, .thread = declare_thread(routine->body)};
    fold_declare_slots(&reduction->fold, routine->body, routine->block[0]);
    int per_block = routine->block[0] / size;
    Repeat batch = each_batch(routine->body, reduction->point_count, expr_index(per_block));
    group.block = batch.body;
    group.lane = group.thread;
    group.first = group.point = batch.counter;
    if (per_block > 1) {
        group.lane = stmt_let(group.block, "lane", modulo(group.thread, small(size)));
        group.point = stmt_let(group.block, "point",
                               expr_add(batch.counter, widen(divide(group.thread, small(size)))));
    }
    group.is_point = enter_point(reduction, group.block, group.point);
    fold_start(&reduction->fold, group.block);
    return group;
}

static void end_group(Reduction *reduction, Routine *routine, Group group, Stmt *result)
{
    fold_group(reduction->lowering, &reduction->fold, group.block, group.thread, group.size);
    Expr *leads = expr_and(group.is_point, equals(group.lane, small(0)));
    stmt_splice(when(group.block, leads), result);
    if (group.block != routine->body)
        stmt_append(group.block, barrier());
    routine->body = stmt_clone(routine->body);
}

// The few groups of a warp would each load their own row's bounds, so the block loads them all.
static Stmt *with_bounds_on_chip(const Reduction *reduction, Routine *routine, Group group,
                                 Stmt *work)
{
    Lowering *lowering = reduction->lowering;
    if (list_count(reduction->points) != 1 || group.size >= lowering->target->warp_width ||
        !((Range *)list_last(reduction->sums))->is_irregular || !may(lowering, "gpu-stage"))
        return work;
    const Range *row = list_last(reduction->points);
    Expr *own = divide(group.thread, small(group.size));
    List *sides = list_of(
        side_new(row->counter, expr_add(row->start, group.first), routine->block[0] / group.size));
    List *windows = list_new();
    Stmt *declarations = stmt_block(NULL);
    FOR_EACH (Window, window, windows_find(lowering, work, reduction->points))
        if (window->array->rank == 1 && slope_in(window->base[0], row->counter) == 1 &&
            window_has_halo(window, row->counter) && list_count(windows) == 0) {
            window_fit(lowering, window, sides);
            window_fill(lowering, window, sides, declarations, group.block, group.thread,
                        routine->block[0]);
            stmt_append(group.block, barrier());
            g_ptr_array_insert(routine->body->children, 0, list_last(declarations->children));
            list_add(windows, window);
        }
    return windows_read(windows, work, sides, &own);
}

static void add_row_finish(Reduction *reduction, Variant *variant, int size, const List *scratch,
                           Expr *parts)
{
    Lowering *lowering = reduction->lowering;
    int threads = MAX(size, BLOCK_THREADS);
    if (list_count(reduction->points) == 0)
        threads = size;
    Routine *routine = routine_new(lowering, "finish",
                                   "Adds up the parts of each sum, in a fixed order.", threads);
    Group group = start_group(reduction, routine, size);
    Repeat part = loop_between(when(group.block, group.is_point), "part", widen(group.lane), parts,
                               expr_index(size));
    stmt_splice(part.body,
                fold_in(&reduction->fold, scratch, (Expr *[]){part.counter, group.point}));
    end_group(reduction, routine, group, fold_finish_point(lowering->kernel, &reduction->fold));
    Expr *blocks = batch_blocks(reduction->point_count, expr_index(threads / size));
    variant_add_step(lowering, variant, routine,
                     expr_select(has_several(parts), blocks, expr_index(0)), expr_index(1));
}

static bool may_split(Lowering *lowering)
{
    if (!may(lowering, "gpu-split-sum"))
        return false;
    decide(lowering, "gpu-split-sum",
           "when points are few, several blocks take parts of each sum, added in a fixed order");
    return true;
}

static GroupCounts count_row_parts(Reduction *reduction, Routine *routine,
                                   const Traversal *traversal, Expr *batches)
{
    Lowering *lowering = reduction->lowering;
    bool is_unknown = traversal->last->is_irregular && list_count(reduction->points) > 0;
    if (is_unknown || !may_split(lowering))
        return (GroupCounts){expr_index(1), expr_index(1)};
    Expr *steps = expr_multiply(traversal->segments, traversal->row_steps);
    Expr *wanted = divide(blocks_to_fill(lowering, routine), expr_maximum(batches, expr_index(1)));
    if (lowering->sizes.grid.count > 0)
        wanted = expr_index(MIN(sizes_from_last(&lowering->sizes.grid, 0, 1), GPU_GRID_Y_LIMIT));
    return traversal_fit(lowering, traversal,
                         expr_minimum(wanted, expr_divide_up(steps, MIN_STEPS_PER_PART)));
}

// Each of a sum's threads loads for itself what is the same for all terms.
static void request_sums(const Reduction *reduction, Variant *variant, Expr *threads,
                         const List *binned)
{
    const Kernel *kernel = reduction->lowering->kernel;
    int repeated = traffic_of_fixed_loads(reduction->body, range_counters(reduction->sums)) +
                   traffic_of_fixed_loads(reduction->prelude, NULL);
    Expr *others =
        expr_multiply(traffic_tile_count(kernel->axes, NULL, 1), expr_offset(threads, -1));
    variant_request(variant,
                    expr_add(traffic_of_kernel(kernel, binned), expr_scale(others, repeated)));
}

static void add_rows(Reduction *reduction, int size, int groups, Expr *preference)
{
    Lowering *lowering = reduction->lowering;
    bool is_whole = list_count(reduction->points) == 0;
    const char *name = arena_printf("%s%dx%d", is_whole ? "sum" : "rows", size, groups);
    Variant *variant = variant_add(lowering, name, preference);
    Routine *routine =
        routine_new(lowering, name, arena_printf("Groups of %d threads run along each sum.", size),
                    is_whole ? size : MAX(size, BLOCK_THREADS));
    GroupShape shape = {.threads = size, .groups = groups};
    Traversal *traversal = traversal_plan(lowering, reduction->sums, reduction->body, shape);
    Expr *batches =
        host_value(lowering, "batches",
                   batch_blocks(reduction->point_count, expr_index(routine->block[0] / size)));
    GroupCounts counts = count_row_parts(reduction, routine, traversal, batches);
    Expr *parts = host_value(lowering, "parts", expr_multiply(counts.along, counts.across));
    List *scratch =
        fold_add_scratch(lowering, &reduction->fold, variant, parts, reduction->point_count);

    Group group = start_group(reduction, routine, size);
    Expr *part = expr_is_integer(parts, 1) ? expr_index(0) : grid_value("block_y");
    Share along = {part, counts.along}, across = {expr_index(0), counts.across};
    if (!expr_is_integer(counts.across, 1)) {
        along.index = widen(modulo(narrow(part), narrow(counts.along)));
        across.index = widen(divide(narrow(part), narrow(counts.along)));
    }
    Stmt *work = stmt_block(NULL);
    stmt_splice(work, reduction->prelude);
    stmt_splice(work, traversal_run(traversal, group.lane, along, across));
    work = with_bounds_on_chip(reduction, routine, group, work);
    stmt_append(when(group.block, group.is_point), stmt_clone(work));
    end_group(reduction, routine, group,
              finish_or_store(reduction, scratch, parts, part, group.point));
    if (is_whole)
        variant_request(variant, expr_multiply(parts, bins_keep_per_block(lowering, routine)));
    variant_add_step(lowering, variant, routine, batches, parts);
    if (!expr_is_integer(parts, 1))
        add_row_finish(reduction, variant, size, scratch, parts);
    request_sums(reduction, variant, expr_scale(parts, size),
                 is_whole ? binned_arrays(lowering) : NULL);
}

// The terms of a point fall into `count` runs along the first sum axis.
static void run_slice(const Reduction *reduction, Stmt *block, Expr *slice, Expr *count)
{
    List *sums = ranges_between(reduction->sums, 0, list_count(reduction->sums));
    Range *first = list_at(sums, 0);
    Expr *length = host_value(reduction->lowering, "slice_length", divide_up(first->extent, count));
    Stmt *work = stmt_block(NULL);
    stmt_splice(work, reduction->prelude);
    first->start =
        stmt_let(work, "slice_begin", expr_add(first->start, expr_multiply(slice, length)));
    first->end = expr_minimum(first->end, expr_add(first->start, length));
    Stmt *loops = ranges_as_loops(sums, reduction->body);
    if (!stmt_has_loops(reduction->body))
        ((Stmt *)list_last(stmt_find(loops, STMT_FOR)))->loop.pragma = "unroll 8";
    stmt_append(work, loops);
    stmt_append(block, stmt_clone(work));
}

// A block is a warp wide, unless the points are fewer, or are so many that no sum need be shared.
static Expr *column_width_log2(Reduction *reduction, int threads, Expr *blocks_wanted)
{
    int most = log2_of(threads), warp = MIN(log2_of(reduction->lowering->target->warp_width), most);
    Expr *are_many = at_least(reduction->point_count, expr_scale(blocks_wanted, threads));
    Expr *is_short = at_least(expr_index(SHORT_SUM), reduction->term_count);
    return host_value(reduction->lowering, "width_log2",
                      expr_select(expr_or(are_many, is_short), small(most),
                                  ceiling_log2(reduction->point_count, warp)));
}

static Expr *count_column_parts(Reduction *reduction, Expr *blocks_wanted, Expr *batches,
                                Expr *slices)
{
    if (!may_split(reduction->lowering))
        return expr_index(1);
    const Range *first = list_at(reduction->sums, 0);
    Expr *one = expr_index(1);
    Expr *wanted = divide(blocks_wanted, expr_maximum(batches, one));
    Expr *worth = expr_minimum(divide(reduction->term_count, expr_index(MIN_TERMS_PER_THREAD)),
                               first->extent);
    Expr *parts = expr_minimum(expr_minimum(wanted, divide(worth, widen(slices))),
                               expr_index(MAX_COLUMN_PARTS));
    return host_value(reduction->lowering, "parts", expr_maximum(parts, one));
}

static void add_columns(Reduction *reduction, int threads, Expr *preference)
{
    Lowering *lowering = reduction->lowering;
    Fold *fold = &reduction->fold;
    const char *name = arena_printf("columns%d", threads);
    Variant *variant = variant_add(lowering, name, preference);
    Routine *routine = routine_new(
        lowering, name, "Neighbouring threads take neighbouring sums, each in slices.", threads);
    Expr *wanted = host_value(lowering, "blocks_wanted", blocks_to_fill(lowering, routine));
    Expr *power = column_width_log2(reduction, threads, wanted);
    Expr *width = host_value(lowering, "block_width", expr_binary(OP_SHIFT_LEFT, small(1), power));
    Expr *slices = expr_binary(OP_SHIFT_RIGHT, small(threads), power);
    Expr *batches =
        host_value(lowering, "batches", batch_blocks(reduction->point_count, widen(width)));
    Expr *parts = count_column_parts(reduction, wanted, batches, slices);
    List *scratch = fold_add_scratch(lowering, fold, variant, parts, reduction->point_count);

    Expr *thread = declare_thread(routine->body), *part = grid_value("block_y");
    fold_declare_slots(fold, routine->body, threads);
    Repeat batch = each_batch(routine->body, reduction->point_count, widen(width));
    Expr *column = expr_binary(OP_BIT_AND, thread, expr_offset(width, -1));
    Expr *point = stmt_let(batch.body, "point", expr_add(batch.counter, widen(column)));
    Expr *is_point = enter_point(reduction, batch.body, point);
    fold_start(fold, batch.body);
    Expr *slice =
        expr_add(expr_multiply(narrow(part), slices), expr_binary(OP_SHIFT_RIGHT, thread, power));
    run_slice(reduction, when(batch.body, is_point), widen(slice),
              expr_multiply(parts, widen(slices)));
    Stmt *leader = fold_columns(fold, batch.body, thread, width, threads, is_point);
    stmt_splice(leader, finish_or_store(reduction, scratch, parts, part, point));
    stmt_append(batch.body, barrier());
    routine->body = stmt_clone(routine->body);
    variant_add_step(lowering, variant, routine, batches, parts);
    if (!expr_is_integer(parts, 1))
        fold_add_finishing_step(lowering, fold, variant, scratch, parts);
    request_sums(reduction, variant, expr_multiply(parts, widen(slices)), NULL);
}

// The threads that --sizes puts on one sum, or 0.
static int sized_threads(Lowering *lowering)
{
    int threads = sizes_product(&lowering->sizes.block);
    if (threads == 0 || list_count(lowering->kernel->variants) > 0)
        return 0;
    return 1 << log2_of(MAX(threads, lowering->target->warp_width));
}

static void lower_by_rows(Reduction *reduction, int sized, bool explores)
{
    Lowering *lowering = reduction->lowering;
    const Range *last = list_last(reduction->sums);
    bool is_whole = list_count(reduction->points) == 0;
    int size = last->is_irregular ? IRREGULAR_GROUP : lowering->target->warp_width;
    int groups = last->is_irregular || stmt_has_loops(reduction->body) ? 1 : 2;
    if (is_whole)
        size = BLOCK_THREADS;
    else
        decide(lowering, "gpu-coalesce", "%d neighbouring threads run along %s", size,
               last->counter->name);
    if (sized)
        add_rows(reduction, sized, groups, expr_bool(true));
    else if (!is_whole && !last->is_irregular && list_count(lowering->kernel->variants) == 0)
        map_lower_if(lowering, at_least(expr_index(SHORT_SUM), reduction->term_count));
    add_rows(reduction, size, groups, expr_bool(true));
    if (!explores)
        return;
    add_rows(reduction, size, 2 * groups, expr_bool(false));
    add_rows(reduction, is_whole ? 2 * size : 4 * size, groups, expr_bool(false));
    add_rows(reduction, size / 2, groups, expr_bool(false));
}

static void lower_by_columns(Reduction *reduction, int sized, bool explores)
{
    const Range *last = list_last(reduction->points);
    if (may(reduction->lowering, "gpu-coalesce"))
        decide(reduction->lowering, "gpu-coalesce", "neighbouring threads run along %s",
               last->counter->name);
    if (sized)
        add_columns(reduction, sized, expr_bool(true));
    add_columns(reduction, BLOCK_THREADS, expr_bool(true));
    if (!explores)
        return;
    add_columns(reduction, BLOCK_THREADS / 2, expr_bool(false));
    add_columns(reduction, BLOCK_THREADS * 2, expr_bool(false));
    add_rows(reduction, reduction->lowering->target->warp_width, 1, expr_bool(false));
}

Stmt *prelude_of_shared_sum(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    if (kernel->is_ordered || has_ordered_scatter(kernel) ||
        list_count(kernel->accumulators) == 0 || list_count(kernel->sum_axes) == 0 ||
        !may(lowering, "gpu-reduce"))
        return NULL;
    Stmt *sum = ranges_as_loops(ranges_of(lowering, kernel->sum_axes), kernel->body);
    Stmt *prelude = needed_part(kernel, sum);
    return can_share(kernel, prelude, sum) ? prelude : NULL;
}

bool reduce_lower(Lowering *lowering)
{
    Kernel *kernel = lowering->kernel;
    Reduction reduction = {.lowering = lowering,
                           .fold = fold_new(kernel->accumulators, kernel->combine),
                           .points = ranges_of(lowering, kernel->axes),
                           .sums = ranges_of(lowering, kernel->sum_axes),
                           .prelude = prelude_of_shared_sum(lowering),
                           .body = kernel->body};
    if (!reduction.prelude || fold_bytes(&reduction.fold) > MAX_ACCUMULATOR_BYTES)
        return false;
    keep_numbered_ranges(&reduction);
    reduction.point_count = ranges_volume(lowering, reduction.points, "points");
    reduction.term_count = ranges_volume(lowering, reduction.sums, "terms");
    bool explores = lowering->options->explores && list_count(kernel->variants) == 0;
    bool by_rows = prefers_rows(&reduction);
    decide(lowering, "gpu-reduce", "threads share each sum, by %s", by_rows ? "rows" : "columns");
    (by_rows ? lower_by_rows : lower_by_columns)(&reduction, sized_threads(lowering), explores);
    return true;
}
