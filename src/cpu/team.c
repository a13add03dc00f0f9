// Builds the statements that start threads and divide work among them.
#include "cpu/team.h"

enum {
    // Waking two threads and joining them costs about a third of this many instructions.
    WORK_FOR_TWO_THREADS = 24000,
    WORK_FOR_EACH_THREAD = 1500,
    // A box is never cut along an inner axis this short, so its loop can be unrolled.
    SHORT_AXIS = 16,
};

Expr *team_thread(void)
{
    return expr_intrinsic("thread", type_index, 0, NULL);
}

Expr *team_size(void)
{
    return expr_intrinsic("threads", type_index, 0, NULL);
}

Expr *team_limit(void)
{
    return expr_intrinsic("thread_limit", type_index, 0, NULL);
}

Expr *team_is_worthwhile(Lowering *lowering, Expr *work)
{
    if (!lowering_allows(lowering, TACTIC_SMALL_LAUNCH))
        return expr_bool(true);
    lowering_note(lowering, TACTIC_SMALL_LAUNCH);
    Expr *least = expr_offset(expr_scale(team_limit(), WORK_FOR_EACH_THREAD),
                              WORK_FOR_TWO_THREADS - 2 * WORK_FOR_EACH_THREAD);
    return expr_binary(OP_GREATER, work, expr_cast(type_double, least));
}

// It is all threads or one, because OpenMP ends the threads that a smaller team leaves out.
Stmt *team_start(Lowering *lowering, Expr *condition)
{
    if (!lowering_allows(lowering, TACTIC_THREADS))
        return NULL;
    lowering_note(lowering, TACTIC_THREADS);
    Expr *count = expr_select(condition, team_limit(), expr_index(1));
    return stmt_evaluate(expr_intrinsic("start_threads", type_void, 1, &count));
}

Stmt *team_barrier(void)
{
    return stmt_evaluate(expr_intrinsic("barrier", type_void, 0, NULL));
}

Stmt *team_take_tasks(Variable *task, Expr *count, Stmt *body)
{
    Stmt *turn = stmt_block(NULL), *block = stmt_block(NULL);
    stmt_splice(turn, body);
    Expr *ticket = expr_intrinsic("next_ticket", type_index, 0, NULL);
    stmt_append(turn, stmt_assign(expr_variable(task), expr_add(team_size(), ticket)));
    stmt_append(block, stmt_declare(task, team_thread()));
    stmt_append(block, stmt_while(expr_less(expr_variable(task), count), turn));
    return block;
}

Stmt *team_deal_tasks(Variable *task, Expr *count, Stmt *body)
{
    return stmt_for_step(task, team_thread(), count, team_size(), body);
}

Range team_share(Stmt *block, const char *name, Range range, Expr *part, Expr *parts, Expr *grain)
{
    bool is_fine = expr_is_integer(grain, 1);
    Expr *grains = quotient_up(expr_maximum(range_extent(range), expr_index(0)), grain);
    grains = stmt_let(block, arena_printf("%s_%s", name, is_fine ? "count" : "groups"), grains);
    Expr *cuts[2];
    for (int side = 0; side < 2; side++) {
        Expr *cut = expr_binary(OP_DIVIDE, expr_multiply(grains, expr_offset(part, side)), parts);
        cuts[side] = expr_add(range.lower, expr_multiply(cut, grain));
    }
    Expr *end = is_fine ? cuts[1] : expr_minimum(cuts[1], range.upper);
    return range_let(block, arena_printf("my_%s", name), (Range){cuts[0], end});
}

Range axis_launched(const Kernel *kernel, const Axis *axis)
{
    Range hull = {axis->hull_lower, axis->hull_upper};
    int64_t extent;
    bool is_first = list_at(kernel_all_axes(kernel), 0) == axis;
    if (!is_first && hull.lower && hull.upper && range_is_constant(hull, &extent) &&
        extent <= SHORT_AXIS)
        return hull;
    return (Range){expr_variable(axis->box_lower), expr_variable(axis->box_upper)};
}

Range axis_within(const Axis *axis, Range part)
{
    if (!expr_equal(axis->lower, axis->hull_lower))
        part.lower = expr_maximum(axis->lower, part.lower);
    if (!expr_equal(axis->upper, axis->hull_upper))
        part.upper = expr_minimum(axis->upper, part.upper);
    return part;
}
