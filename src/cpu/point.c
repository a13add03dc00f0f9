// Needs a kernel; gives the code of one point, with the flags that let its sum be vectorised.
#include "cpu/point.h"

#include "cpu/cost.h"
#include "cpu/loops.h"
#include "cpu/team.h"

enum {
    // With fewer points than this for each thread, a long sum is split instead. Columns need many,
    // for each thread to read long stretches of a row.
    FEW_ROWS = 2,
    FEW_COLUMNS = 256,
    LONG_SUM = 32,
    // Lanes that each follow their own best value and its position.
    SEARCH_LANES = 32,
    SKIMMED_LENGTH = 32 * SEARCH_LANES,
    CHEAP_SEARCH = 10,
};

static bool has_search(const Kernel *kernel)
{
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators)
        if (accumulator->op == OP_NONE)
            return true;
    return false;
}

// Whether iterations of the sum meet only in accumulators and scattered arrays. Each stores to
// elements of its own, or else the plan would have ordered the sum.
static bool may_reorder(const Kernel *kernel)
{
    return !kernel->is_ordered && !has_search(kernel);
}

static Range sum_range(const Kernel *kernel, const Axis *axis)
{
    Range range = {axis->lower, axis->upper};
    Expr *bounds = expr_add(axis->lower, axis->upper);
    bool has_hull = axis->hull_lower && axis->hull_upper &&
                    list_count(expr_find(bounds, EXPR_LOAD)) == 0 &&
                    !expr_mentions_any(bounds, declared_scalars(kernel->before));
    return has_hull ? axis_within(axis, axis_launched(kernel, axis)) : range;
}

typedef struct {
    Expr *top;
    Operator op;
} Skim;

static Stmt *keep_only_value(Stmt *stmt, void *context)
{
    const Skim *skim = context;
    return stmt->kind == STMT_UPDATE ? stmt_update(skim->top, skim->op, stmt->update.value) : stmt;
}

// The update of a body that is one cheap search and changes nothing else, or NULL.
static const Update *only_search(const Kernel *kernel)
{
    const List *updates = stmt_find(kernel->body, STMT_UPDATE);
    const Update *update =
        list_count(updates) == 1 ? &((const Stmt *)list_at(updates, 0))->update : NULL;
    bool is_alone = update && update->on_win && update->target->kind == EXPR_VARIABLE &&
                    list_count(stmt_find(kernel->body, STMT_ASSIGN)) ==
                        list_count(stmt_find(update->on_win, STMT_ASSIGN));
    return is_alone && stmt_cost(kernel->body) <= CHEAP_SEARCH ? update : NULL;
}

// Runs `groups` over a range. Following positions costs more than reading the data does, so each
// stretch is first skimmed for its best value, and skipped if the first lane already has a better.
static Stmt *search_stretches(const Kernel *kernel, Variable *counter, Range range,
                              const List *parts, Stmt *groups)
{
    const Update *update = only_search(kernel);
    if (!update)
        return loop_remade(&groups->loop, range, groups->loop.body);
    Expr *known = NULL;
    for (int index = 0; index < list_count(parts); index++)
        if (((const Accumulator *)list_at(kernel->accumulators, index))->total ==
            update->target->variable)
            known =
                expr_load(((const Expr *)list_at(parts, index))->array, (Expr *[]){expr_index(0)});
    Variable *start = variable_new("stretch", type_index);
    Stmt *body = stmt_block(NULL);
    Range stretch =
        range_let(body, start->name,
                  range_piece(expr_variable(start), expr_index(SKIMMED_LENGTH), range.upper));
    Skim skim = {stmt_let(body, "top", operator_identity(update->op, update->target->type)),
                 update->op};
    Stmt *skimming =
        range_loop(counter, stretch, 1, stmt_rewrite(kernel->body, keep_only_value, &skim));
    skimming->loop.is_reorderable = true;
    stmt_append(body, stmt_clone(skimming));
    Expr *may_win = expr_binary(update->op == OP_MAXIMUM ? OP_GREATER : OP_LESS, skim.top, known);
    if (update->wins_ties)
        may_win = expr_or(may_win, expr_binary(OP_EQUAL, skim.top, known));
    stmt_append(body,
                stmt_if(may_win, loop_remade(&groups->loop, stretch, groups->loop.body), NULL));
    return range_loop(start, range, SKIMMED_LENGTH, body);
}

// A search such as an argmin has no operator to fold lanes by. So each lane keeps totals of its own
// in an array, and the kernel's way of joining parts joins those.
static Stmt *search_in_lanes(const Kernel *kernel, Variable *counter, Range range)
{
    Stmt *block = stmt_block(NULL), *clear = stmt_block(NULL), *step = stmt_block(NULL);
    Variable *lane = variable_new("lane", type_index), *group = variable_new("group", type_index);
    Expr *in_group = expr_subtract(expr_variable(counter), expr_variable(group));
    Stmt *keep = stmt_block(NULL);
    GHashTable *own_totals = table_new();
    List *parts = list_new();
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators) {
        const Variable *total = accumulator->total;
        Array *totals = array_new_local(arena_printf("%s_lanes", total->name), total->type,
                                        STORAGE_PRIVATE, 1, (int64_t[]){SEARCH_LANES});
        totals->alignment = CACHE_LINE_BYTES;
        stmt_append(block, stmt_declare_array(totals));
        list_add(parts, expr_load(totals, (Expr *[]){expr_variable(lane)}));
        stmt_append(clear, stmt_assign(list_last(parts), accumulator->identity));
        Expr *own = stmt_let(step, total->name, expr_load(totals, &in_group));
        g_hash_table_insert(own_totals, accumulator->total, own);
        stmt_append(keep, stmt_assign(expr_load(totals, &in_group), own));
    }
    stmt_splice(step, stmt_substitute(kernel->body, own_totals));
    stmt_splice(step, keep);
    Range lanes = {expr_index(0), expr_index(SEARCH_LANES)};
    Expr *left_over = expr_binary(OP_REMAINDER, range_extent(range), lanes.upper);
    Expr *rest = stmt_let(block, arena_printf("%s_rest", counter->name),
                          expr_subtract(range.upper, left_over));
    Stmt *groups = stmt_block(NULL);
    Range one_group = {expr_variable(group), expr_offset(expr_variable(group), SEARCH_LANES)};
    stmt_append(groups, independent_loop(lane, lanes, clear));
    stmt_append(groups, search_stretches(kernel, counter, (Range){range.lower, rest}, parts,
                                         range_loop(group, range, SEARCH_LANES,
                                                    independent_loop(counter, one_group, step))));
    stmt_append(groups,
                range_loop(lane, lanes, 1,
                           accumulators_fold(kernel->accumulators, parts, kernel->combine)));
    stmt_append(block, stmt_if(expr_less(range.lower, rest), groups, NULL));
    stmt_append(block,
                stmt_clone(range_loop(counter, (Range){rest, range.upper}, 1, kernel->body)));
    return block;
}

static bool suits_search_in_lanes(const Lowering *lowering, const Axis *axis)
{
    const Kernel *kernel = lowering->kernel;
    Loop loop = {.lower = axis->lower, .upper = axis->upper, .step = expr_index(1)};
    return has_search(kernel) && !kernel->is_ordered && !lowering->is_compact &&
           list_count(kernel->axes) == 0 && lowering_allows(lowering, TACTIC_VECTORISE) &&
           loop_trips(&loop) >= 4 * SEARCH_LANES;
}

// `first` is the range of the first sum axis, or NULL for all of it.
static Stmt *sum_loops(const Lowering *lowering, const Range *first)
{
    const Kernel *kernel = lowering->kernel;
    Stmt *body = kernel->body;
    for (int index = list_count(kernel->sum_axes) - 1; index >= 0; index--) {
        const Axis *axis = list_at(kernel->sum_axes, index);
        Range range = index == 0 && first ? *first : sum_range(kernel, axis);
        if (axis == list_last(kernel->sum_axes) && suits_search_in_lanes(lowering, axis)) {
            body = search_in_lanes(kernel, axis->counter, range);
            continue;
        }
        body = range_loop(axis->counter, range, 1, body);
        body->loop.is_reorderable = may_reorder(kernel);
    }
    return body;
}

static Stmt *start_point(const Kernel *kernel, Expr *has_first_part)
{
    Stmt *point = stmt_block(NULL);
    stmt_splice(point, kernel->before);
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators) {
        Expr *start = accumulator->initial;
        if (!expr_is_integer(has_first_part, 1) && !expr_equal(start, accumulator->identity))
            start = expr_select(has_first_part, start, accumulator->identity);
        stmt_append(point, stmt_declare(accumulator->total, start));
    }
    return point;
}

Stmt *point_whole(Lowering *lowering)
{
    Stmt *point = start_point(lowering->kernel, expr_bool(true));
    stmt_splice(point, sum_loops(lowering, NULL));
    stmt_splice(point, lowering->kernel->after);
    return point;
}

bool point_can_split(const Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    if (list_count(kernel->sum_axes) == 0 || kernel->is_ordered || list_count(kernel->axes) > 1 ||
        !lowering_allows(lowering, TACTIC_SPLIT_SUM) ||
        list_count(stmt_uses(kernel->before).arrays_written) > 0)
        return false;
    // What `before` reads must not change while other threads run it.
    FOR_EACH (const Array, array, stmt_uses(kernel->body).arrays_written)
        if (list_has(stmt_uses(kernel->before).arrays_read, array))
            return false;
    if (list_count(kernel->axes) == 0)
        return true;
    const Axis *sum = list_at(kernel->sum_axes, 0), *axis = list_at(kernel->axes, 0);
    int64_t extent;
    return !lowering->is_compact && list_count(kernel->scattered) == 0 &&
           expr_equal(sum->lower, sum->hull_lower) && expr_equal(sum->upper, sum->hull_upper) &&
           list_count(expr_find(expr_add(sum->lower, sum->upper), EXPR_LOAD)) == 0 &&
           !(range_is_constant((Range){sum->lower, sum->upper}, &extent) &&
             extent < 2 * LONG_SUM) &&
           !(range_is_constant((Range){axis->lower, axis->upper}, &extent) &&
             extent >= 16 * FEW_COLUMNS);
}

static int few_points(const Kernel *kernel)
{
    if (list_count(kernel->axes) == 0)
        return 1;
    const Axis *axis = list_at(kernel->axes, 0), *sum = list_last(kernel->sum_axes);
    FOR_EACH (const Expr, load, stmt_find_exprs(kernel->body, EXPR_LOAD)) {
        int64_t slope;
        if (load_constant_slope(load, axis->counter, &slope) && slope == 1 &&
            expr_mentions((Expr *)load, sum->counter) &&
            !(load_constant_slope(load, sum->counter, &slope) && ABS(slope) == 1))
            return FEW_COLUMNS;
    }
    return FEW_ROWS;
}

static Stmt *join_parts(const Kernel *kernel, const List *stores, Expr *place)
{
    Stmt *point = stmt_block(NULL);
    Variable *part = variable_new("part", type_index);
    List *others = list_new();
    stmt_splice(point, kernel->before);
    for (int index = 0; index < list_count(stores); index++) {
        const Accumulator *accumulator = list_at(kernel->accumulators, index);
        Array *store = list_at(stores, index);
        stmt_append(point, stmt_declare(accumulator->total,
                                        expr_load(store, (Expr *[]){expr_index(0), place})));
        list_add(others, expr_load(store, (Expr *[]){expr_variable(part), place}));
    }
    stmt_append(point, stmt_for(part, expr_index(1), team_size(),
                                accumulators_fold(kernel->accumulators, others, kernel->combine)));
    stmt_splice(point, kernel->after);
    return point;
}

SplitSum point_split(Lowering *lowering)
{
    lowering_note(lowering, TACTIC_SPLIT_SUM);
    const Kernel *kernel = lowering->kernel;
    const Axis *axis = list_count(kernel->axes) > 0 ? list_at(kernel->axes, 0) : NULL;
    const Axis *sum = list_at(kernel->sum_axes, 0);
    Range whole = sum_range(kernel, sum);
    SplitSum split = {expr_bool(true), stmt_block(NULL), NULL, NULL};
    Expr *place = expr_index(0), *most_points = expr_index(1);
    if (axis) {
        Range points = axis_launched(kernel, axis);
        Expr *is_few = expr_less(range_extent(points), expr_scale(team_size(), few_points(kernel)));
        Expr *is_long = expr_less(expr_scale(team_size(), LONG_SUM), range_extent(whole));
        Expr *has_others = expr_less(expr_index(1), team_size());
        split.is_split =
            stmt_let(split.setup, "splits_sum", expr_and(has_others, expr_and(is_few, is_long)));
        place = expr_subtract(expr_variable(axis->counter), points.lower);
        most_points = expr_scale(team_limit(), few_points(kernel));
    }
    Expr *part = expr_select(split.is_split, team_thread(), expr_index(0));
    Expr *parts = expr_select(split.is_split, team_size(), expr_index(1));
    split.point = start_point(kernel, expr_binary(OP_EQUAL, part, expr_index(0)));
    int grain = list_count(kernel->sum_axes) == 1 && !axis ? CACHE_LINE_BYTES : 1;
    Range mine = team_share(axis ? split.setup : split.point, sum->counter->name, whole, part,
                            parts, expr_index(grain));
    stmt_splice(split.point, sum_loops(lowering, &mine));

    Stmt *keep = stmt_block(NULL);
    List *stores = list_new();
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators) {
        Variable *total = accumulator->total;
        list_add(stores, lowering_scratch(lowering, arena_printf("%s_parts", total->name),
                                          total->type, 1, &most_points));
        Expr *slot = expr_load(list_last(stores), (Expr *[]){team_thread(), place});
        stmt_append(keep, stmt_assign(slot, expr_variable(total)));
    }
    stmt_splice(split.point, stmt_if(split.is_split, keep, kernel->after));

    Stmt *join = join_parts(kernel, stores, place);
    if (axis)
        join = range_loop(axis->counter, axis_launched(kernel, axis), 1, join);
    Stmt *finish = stmt_block(list_of(team_barrier()));
    stmt_append(finish, stmt_if(expr_binary(OP_EQUAL, team_thread(), expr_index(0)),
                                stmt_clone(join), NULL));
    split.finish = stmt_if(split.is_split, finish, NULL);
    return split;
}
