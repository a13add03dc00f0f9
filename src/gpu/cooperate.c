// Needs a kernel whose points hold loops that the plan found parallel, as a softmax's rows or a
// solver's steps do; gives a variant in which a block runs each point.
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/team.h"
#include "gpu/traffic.h"

enum {
    ONLY_POINT_THREADS = 512,
    POINT_THREADS = 128,
};

// Whether some shared loop is long, as far as the host can tell.
static Expr *is_long(const Team *team, const List *ranges, Stmt *work)
{
    Expr *any = expr_bool(false);
    FOR_EACH (const Stmt, stmt, team->shared) {
        Expr *length = expr_simplify(expr_subtract(stmt->loop.upper, stmt->loop.lower));
        if (has_loads(length) || expr_mentions_any(length, declared_variables(work)) ||
            expr_mentions_any(length, range_counters(ranges)))
            return expr_bool(true);
        any = expr_or(any, at_least(length, expr_index(MIN_SHARED_LENGTH)));
    }
    return any;
}

// With many points, a thread for each does as well, unless its neighbours' accesses are far away.
static Expr *is_worthwhile(const Team *team, const List *ranges, Stmt *work, Expr *points)
{
    const Kernel *kernel = team->lowering->kernel;
    Expr *are_few = expr_less(points, expr_scale(device_value("processor_count"), BLOCK_THREADS));
    if (kernel->shape == SHAPE_GENERAL)
        return expr_bool(true);
    // The loops of a blocked solve are short, so threads do better side by side in its rows.
    if (g_strcmp0(kernel->optimisation, "block") == 0 && list_count(ranges) > 0 &&
        !is_strided_along(work, ((Range *)list_last(ranges))->counter))
        return expr_bool(false);
    FOR_EACH (Stmt, loop, team->shared)
        if (list_count(ranges) == 0 ||
            (is_strided_along(loop, ((Range *)list_last(ranges))->counter) &&
             !is_strided_along(loop, loop->loop.counter)))
            are_few = expr_bool(true);
    return expr_and(are_few, is_long(team, ranges, work));
}

// Leaves what every thread runs for itself.
static Stmt *without_shares(Stmt *stmt, void *context)
{
    const Team *team = context;
    FOR_EACH (Expr, control,
              stmt->kind == STMT_FOR || stmt->kind == STMT_IF ? stmt_own_exprs(stmt) : NULL)
        if (expr_mentions(control, team->thread->variable))
            return NULL;
    return stmt;
}

bool cooperate_lower(Lowering *lowering, bool only_around_sum)
{
    const Kernel *kernel = lowering->kernel;
    Stmt *point = boxed_point(lowering);
    bool has_work = only_around_sum
                        ? holds_shareable(kernel->before) || holds_shareable(kernel->after)
                        : holds_shareable(point);
    bool has_many_points = kernel->shape == SHAPE_STENCIL && list_count(kernel->axes) > 1;
    if (!has_work || has_many_points || has_ordered_scatter(kernel) ||
        !may(lowering, "gpu-cooperate"))
        return false;
    List *ranges = ranges_of(lowering, kernel->axes);
    Expr *points = ranges_volume(lowering, ranges, "points");
    int threads = list_count(ranges) > 0 ? POINT_THREADS : ONLY_POINT_THREADS;
    const char *name = arena_printf("team%d", threads);
    Routine *routine = routine_new(
        lowering, name, "A block runs each point, and its threads share the inner loops.", threads);
    FOR_EACH (Stmt, loop, stmt_find(point, STMT_FOR))
        routine->rereads_thread |= holds_shareable(loop->loop.body);
    Team team = team_new(lowering, declare_thread(routine->body), threads, routine->body);
    Expr *is_point = ranges_hold(ranges);
    Stmt *block = stmt_block(NULL), *work = block;
    if (list_count(ranges) > 0) {
        Repeat each =
            loop_between(block, "point", grid_value("block_x"), points, grid_value("blocks_x"));
        ranges_decode(each.body, ranges, each.counter);
        work = each.body;
        if (!expr_is_integer(is_point, 1))
            is_point = stmt_let(work, "is_point", is_point);
    }
    Stmt *spread = stmt_block(NULL);
    team_run(&team, spread, point, is_point);
    stmt_splice(work, spread);
    stmt_splice(routine->body, block);
    routine->body = stmt_clone(routine->body);
    if (gpu_shared_bytes(routine) > GPU_STATIC_SHARED_LIMIT)
        return false;
    Variant *variant = variant_add(lowering, name, is_worthwhile(&team, ranges, block, points));
    variant_add_step(lowering, variant, routine, expr_minimum(points, expr_index(GRID_X_LIMIT)),
                     expr_index(1));
    variant_request(variant, traffic_of_kernel(kernel, NULL));
    Expr *repeated = traffic_of_points(kernel->axes, stmt_rewrite(spread, without_shares, &team));
    variant_request(variant, expr_scale(repeated, threads - 1));
    decide(lowering, "gpu-cooperate", "a block of %d threads shares the inner loops of each point",
           team.threads);
    return true;
}
