// The recipe for any kernel: threads take parts of its axes, and each runs its part as fast loops.
#include "cpu/nest.h"

#include "cpu/cost.h"
#include "cpu/loops.h"
#include "cpu/point.h"
#include "cpu/team.h"

enum {
    // Where points differ in work, threads take many small parts as they come free.
    UNEVEN_PARTS_PER_THREAD = 16,
    // An axis with so many values for each thread is cut evenly enough.
    ENOUGH_FOR_EACH_PART = 8,
    // Parts of the last axis start whole vectors and cache lines apart.
    ROW_GRAIN = 16,
};

static Range *launched_ranges(const Kernel *kernel)
{
    Range *ranges = ARENA_ARRAY(Range, list_count(kernel->axes) + 1);
    for (int index = 0; index < list_count(kernel->axes); index++)
        ranges[index] = axis_launched(kernel, list_at(kernel->axes, index));
    return ranges;
}

static Stmt *axis_loops(const Kernel *kernel, const Range *ranges, Stmt *body)
{
    for (int index = list_count(kernel->axes) - 1; index >= 0; index--) {
        const Axis *axis = list_at(kernel->axes, index);
        body = independent_loop(axis->counter, axis_within(axis, ranges[index]), body);
    }
    return body;
}

Expr *nest_work(Lowering *lowering)
{
    Lowering trial = *lowering;
    trial.is_compact = true;
    Stmt *loops = axis_loops(trial.kernel, launched_ranges(trial.kernel), point_whole(&trial));
    double gain = MIN(loops_optimise(&trial, loops).cost / MAX(stmt_cost(loops), 1), 1);
    // Two digits read better, and are all that the estimate has.
    gain = (double)(int)(100 * gain + 1) / 100;
    return expr_multiply(expr_real(type_double, gain), stmt_work(loops));
}

// Whether points differ in work, by their bounds or by their data.
static bool is_uneven(const Kernel *kernel)
{
    Stmt *loops = kernel_as_loops(kernel);
    List *varying = list_new();
    FOR_EACH (const Axis, axis, kernel->axes)
        list_add(varying, axis->counter);
    list_add_all(varying, declared_scalars(loops));
    FOR_EACH (const Stmt, loop, stmt_find(loops, STMT_FOR))
        if (expr_mentions_any(range_extent((Range){loop->loop.lower, loop->loop.upper}), varying))
            return true;
    return list_count(stmt_find(loops, STMT_WHILE)) > 0;
}

static bool can_cut(const Range *ranges, int index)
{
    int64_t extent;
    return !range_is_constant(ranges[index], &extent);
}

// The first axis that is long enough, or else the longest.
static Expr *choose_cut(const Kernel *kernel, const Range *ranges, Expr *parts)
{
    Expr *choice = NULL, *longest_after = NULL;
    for (int index = list_count(kernel->axes) - 1; index >= 0; index--) {
        if (!can_cut(ranges, index))
            continue;
        Expr *extent = range_extent(ranges[index]);
        if (!choice) {
            choice = expr_index(index);
            longest_after = index == list_count(kernel->axes) - 1
                                ? expr_binary(OP_DIVIDE, extent, expr_index(ROW_GRAIN))
                                : extent;
            continue;
        }
        Expr *enough = expr_minimum(expr_scale(parts, ENOUGH_FOR_EACH_PART), longest_after);
        choice =
            expr_select(expr_binary(OP_GREATER_EQUAL, extent, enough), expr_index(index), choice);
        longest_after = expr_maximum(longest_after, extent);
    }
    return choice;
}

// Narrows `ranges` to one of `parts` parts, along one axis.
static void cut_ranges(Stmt *block, const Kernel *kernel, Range *ranges, Expr *part, Expr *parts)
{
    Expr *cut = choose_cut(kernel, ranges, team_size());
    if (cut->kind != EXPR_INTEGER)
        cut = stmt_let(block, "cut_axis", cut);
    for (int index = 0; index < list_count(kernel->axes); index++) {
        if (!can_cut(ranges, index))
            continue;
        const Axis *axis = list_at(kernel->axes, index);
        Expr *is_cut = expr_binary(OP_EQUAL, cut, expr_index(index));
        Expr *grain = expr_index(axis == list_last(kernel->axes) ? ROW_GRAIN : 1);
        // A few heavy points are still worth sharing one by one.
        if (list_count(kernel->axes) == 1 && stmt_has_loops(kernel_point(kernel))) {
            Expr *are_many =
                expr_less(expr_scale(team_size(), 2 * ROW_GRAIN), range_extent(ranges[index]));
            grain = stmt_let(block, "grain", expr_select(are_many, grain, expr_index(1)));
        }
        ranges[index] = team_share(block, axis->counter->name, ranges[index],
                                   expr_select(is_cut, part, expr_index(0)),
                                   expr_select(is_cut, parts, expr_index(1)), grain);
    }
}

static void add_loops(Lowering *lowering, Stmt *block, Range *ranges, Stmt *point)
{
    Stmt *inside = add_cache_blocks(lowering, block, ranges);
    stmt_splice(inside, loops_optimise(lowering, axis_loops(lowering->kernel, ranges, point)).code);
    if (lowering->bypassed)
        stmt_append(block,
                    stmt_if(lowering->bypasses,
                            stmt_evaluate(expr_intrinsic("fence_stores", type_void, 0, NULL)),
                            NULL));
}

static Stmt *run_tasks(Variable *task, Expr *count, Stmt *body, bool is_fixed)
{
    return is_fixed ? team_deal_tasks(task, count, body) : team_take_tasks(task, count, body);
}

// Each point of the axes is a tile, and a task of its own.
static Stmt *share_tiles(Lowering *lowering, bool is_fixed)
{
    const Kernel *kernel = lowering->kernel;
    Range *ranges = launched_ranges(kernel);
    Variable *task = variable_new("tile", type_index);
    Stmt *block = stmt_block(NULL), *body = stmt_block(NULL);
    Expr *count = expr_index(1), *is_inside = expr_bool(true);
    for (int index = list_count(kernel->axes) - 1; index >= 0; index--) {
        const Axis *axis = list_at(kernel->axes, index);
        Expr *extent = stmt_let(block, arena_printf("%s_count", axis->counter->name),
                                expr_maximum(range_extent(ranges[index]), expr_index(0)));
        Expr *place = expr_binary(OP_DIVIDE, expr_variable(task), count);
        if (index > 0)
            place = expr_binary(OP_REMAINDER, place, extent);
        stmt_append(body, stmt_declare(axis->counter, expr_add(ranges[index].lower, place)));
        count = expr_multiply(count, extent);
        if (!expr_equal(axis->lower, axis->hull_lower) ||
            !expr_equal(axis->upper, axis->hull_upper))
            is_inside = expr_and(
                range_holds((Range){axis->lower, axis->upper}, expr_variable(axis->counter)),
                is_inside);
    }
    stmt_splice(body,
                stmt_if(is_inside, loops_optimise(lowering, point_whole(lowering)).code, NULL));
    stmt_splice(block, run_tasks(task, count, body, is_fixed));
    return block;
}

static Stmt *share_sum(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    SplitSum split = point_split(lowering);
    Stmt *block = split.setup;
    Range *ranges = launched_ranges(kernel);
    if (list_count(kernel->axes) > 0)
        cut_ranges(block, kernel, ranges, expr_select(split.is_split, expr_index(0), team_thread()),
                   expr_select(split.is_split, expr_index(1), team_size()));
    add_loops(lowering, block, ranges, split.point);
    stmt_splice(block, split.finish);
    return block;
}

static Stmt *run_alone(Lowering *lowering)
{
    Stmt *block = stmt_block(NULL);
    add_loops(lowering, block, launched_ranges(lowering->kernel), point_whole(lowering));
    return block;
}

static bool can_share(const Lowering *lowering)
{
    return lowering_allows(lowering, TACTIC_THREADS) &&
           (list_count(lowering->kernel->axes) > 0 || point_can_split(lowering));
}

Stmt *nest_share(Lowering *lowering, bool is_fixed)
{
    const Kernel *kernel = lowering->kernel;
    bool counts_tiles = kernel->shape == SHAPE_GENERAL || kernel->shape == SHAPE_PIPELINE;
    if (!can_share(lowering))
        return NULL;
    if (counts_tiles && list_count(kernel->axes) > 0)
        return share_tiles(lowering, is_fixed);
    if (point_can_split(lowering) && (list_count(kernel->axes) == 0 || !is_uneven(kernel)))
        return share_sum(lowering);
    Range *ranges = launched_ranges(kernel);
    Stmt *block = stmt_block(NULL), *body = stmt_block(NULL);
    if (!is_uneven(kernel)) {
        cut_ranges(block, kernel, ranges, team_thread(), team_size());
        add_loops(lowering, block, ranges, point_whole(lowering));
        return block;
    }
    Variable *part = variable_new("part", type_index);
    Expr *many = expr_scale(team_size(), UNEVEN_PARTS_PER_THREAD);
    Expr *parts = stmt_let(block, "parts",
                           expr_select(expr_less(expr_index(1), team_size()), many, expr_index(1)));
    cut_ranges(body, kernel, ranges, expr_variable(part), parts);
    add_loops(lowering, body, ranges, point_whole(lowering));
    stmt_splice(block, run_tasks(part, parts, body, is_fixed));
    return block;
}

// The plan sizes tiles so that each is worth a thread.
static Expr *is_worth_threads(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    if (kernel->shape != SHAPE_GENERAL || !kernel->optimisation)
        return team_is_worthwhile(lowering, nest_work(lowering));
    Expr *tiles = expr_index(1);
    FOR_EACH (const Axis, axis, kernel->axes)
        tiles = expr_multiply(tiles, range_extent(axis_launched(kernel, axis)));
    return lowering_allows(lowering, TACTIC_SMALL_LAUNCH) ? expr_less(expr_index(1), tiles)
                                                          : expr_bool(true);
}

Stmt *lower_nest(Lowering *lowering)
{
    if (list_count(lowering->kernel->scattered) > 0 || !can_share(lowering))
        return run_alone(lowering);
    Stmt *block = stmt_block(NULL);
    stmt_append(block, team_start(lowering, is_worth_threads(lowering)));
    stmt_splice(block, nest_share(lowering, false));
    return block;
}
