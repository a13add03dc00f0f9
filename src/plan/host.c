// Decides, from the outside in, which loops the host runs and which become kernels.
#include "plan/planner.h"

enum {
    FEWEST_POINTS_PER_LAUNCH = 32
};

bool planner_allows(const Planner *planner, const char *optimisation)
{
    return options_enable(planner->options, optimisation);
}

static bool is_worth_a_launch(const List *pieces)
{
    FOR_EACH (const Kernel, kernel, pieces_kernels(pieces)) {
        int64_t size = band_constant_size(stmt_find(kernel_as_loops(kernel), STMT_FOR));
        if (kernel->shape != SHAPE_SERIAL && (size < 0 || size >= FEWEST_POINTS_PER_LAUNCH))
            return true;
    }
    return false;
}

// The host cannot wait for data to decide, so the nests inside must be regions of their own.
static Piece *plan_data_dependent(Planner *planner, Scope scope, Stmt *stmt)
{
    FOR_EACH (Stmt, part, stmt_parts(stmt)) {
        if (planner->refusal->text || !stmt_has_loops(part))
            continue;
        Planner trial = *planner;
        trial.refusal = ARENA_NEW(Remark);
        if (is_worth_a_launch(plan_block(&trial, scope, part)) || trial.refusal->text)
            *planner->refusal = (Remark){
                .kind = REMARK_LEFT_ALONE,
                .location = stmt_location(stmt),
                .text =
                    "its data decides whether the loops inside it run, so it stays on the host"};
    }
    return piece_new(stmt);
}

Piece *plan_host_loop(Planner *planner, Scope scope, Stmt *loop)
{
    if (!stmt_has_loops(loop->loop.body))
        return piece_new(loop);
    if (!loop_has_host_bounds(loop))
        return plan_data_dependent(planner, scope, loop);
    List *inside = plan_block(planner, scope_enter_loop(scope, &loop->loop), loop->loop.body);
    if (!is_worth_a_launch(inside))
        return piece_new(loop);
    Stmt *host = band_around(list_of(loop), pieces_as_host(inside));
    // Its iterations now share the arrays that were private to each.
    host->loop.is_promised = false;
    return piece_on_host(loop, host);
}

static Piece *plan_if(Planner *planner, Scope scope, Stmt *stmt)
{
    Expr *condition = stmt->branch.condition;
    if (!host_can_evaluate(condition))
        return plan_data_dependent(planner, scope, stmt);
    List *then = plan_block(planner, scope_assume(scope, condition), stmt->branch.then);
    List *otherwise =
        plan_block(planner, scope_assume(scope, expr_not(condition)), stmt->branch.otherwise);
    if (!pieces_are_parallel(then) && !pieces_are_parallel(otherwise))
        return piece_new(stmt);
    return piece_on_host(stmt, stmt_if(condition, pieces_as_host(then), pieces_as_host(otherwise)));
}

// `is_body` says that the block is the whole region.
static List *plan_children(Planner *planner, Scope scope, Stmt *block, bool is_body)
{
    List *pieces = list_new();
    block = block_with_cells(block);
    FOR_EACH (Stmt, child, block->children) {
        Piece *planes =
            is_body && child->kind == STMT_FOR ? plan_planes(planner, scope, block, child) : NULL;
        if (planes)
            list_add(pieces, planes);
        else if (child->kind == STMT_DECLARE)
            list_add(pieces, piece_on_host(child, child));
        else if (!stmt_has_loops(child))
            list_add(pieces, piece_new(child));
        else if (child->kind == STMT_FOR)
            list_add_all(pieces, plan_loop(planner, scope, child));
        else if (child->kind == STMT_IF)
            list_add(pieces, plan_if(planner, scope, child));
        else
            list_add(pieces, plan_data_dependent(planner, scope, child));
    }
    return fuse_pieces(planner, scope, pieces);
}

List *plan_block(Planner *planner, Scope scope, Stmt *block)
{
    return plan_stages(planner, scope, block, NULL);
}

List *plan_stages(Planner *planner, Scope scope, Stmt *block, const List *needed)
{
    return fuse_pipelines(planner, scope, plan_children(planner, scope, block, false), needed);
}

List *plan_body(Planner *planner, Scope scope, Stmt *body)
{
    if (!planner->is_modest && planner_allows(planner, "fuse") &&
        planner_allows(planner, "join-borders"))
        body = join_borders(scope, body);
    List *pieces = recompute_temporaries(planner, scope, plan_children(planner, scope, body, true));
    find_contents(pieces);
    return tabulate_functions(planner, scope, fuse_pipelines(planner, scope, pieces, list_new()));
}
