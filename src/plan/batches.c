// Plans a loop whose iterations each get a copy of what they shared. Copies for all of them could
// dwarf the data, so a long loop takes them a batch at a time.
#include "plan/planner.h"

#include "ir/polynomial.h"

enum {
    CPU_LINES = 256,
    CPU_SCALARS = 2048,
    GPU_LINES = 4096,
    GPU_SCALARS = 65536,
};

// The loop over batches, without a body. `part` receives the loop over one.
static Stmt *cut_in_batches(const Stmt *loop, int64_t size, Stmt **part)
{
    Variable *batch = variable_new(arena_printf("%s_batch", loop->loop.counter->name), type_index);
    Expr *extent = expr_simplify(expr_subtract(loop->loop.upper, loop->loop.lower));
    Expr *first = expr_add(loop->loop.lower, expr_scale(expr_variable(batch), size));
    *part = stmt_copy(loop);
    (*part)->loop.lower = first;
    (*part)->loop.upper = expr_minimum(expr_offset(first, size), loop->loop.upper);
    return stmt_for(batch, expr_index(0), expr_divide_up(extent, size), NULL);
}

static List *plan_scratch(Planner *planner, Scope scope, Stmt *loop)
{
    Stmt *whole = expand_scratch(scope, loop), *part = NULL;
    if (!whole)
        return NULL;
    int64_t size = planner->is_gpu ? GPU_LINES : CPU_LINES;
    int64_t trips = band_constant_size(list_of(loop));
    bool needs_all_threads = planner->is_gpu && loop_depth(loop) < 3;
    if ((trips >= 0 && trips <= size) || needs_all_threads || planner->is_for_ranks ||
        list_count(perfect_band(loop)) > 1)
        return plan_block(planner, scope, whole);
    Stmt *batches = cut_in_batches(loop, size, &part);
    Scope inside = scope_enter_loop(scope, &batches->loop);
    Stmt *expanded = expand_scratch(inside, part);
    if (!expanded)
        return plan_block(planner, scope, whole);
    Stmt *body = pieces_as_host(plan_block(planner, inside, expanded));
    return list_of(piece_on_host(loop, band_around(list_of(batches), body)));
}

// That is the loop that would fill a scratch array. NULL if the host cannot tell.
static Expr *first_loop_has_trips(Stmt *nest)
{
    FOR_EACH (const Stmt, child, stmt_children(band_body(perfect_band(nest)))) {
        if (child->kind != STMT_FOR)
            continue;
        Expr *has_trips = expr_less(child->loop.lower, child->loop.upper);
        bool is_fixed =
            host_can_evaluate(has_trips) && !expr_mentions_any(has_trips, declared_variables(nest));
        return is_fixed && has_trips->kind != EXPR_INTEGER ? has_trips : NULL;
    }
    return NULL;
}

List *plan_expanded(Planner *planner, Scope scope, Stmt *loop)
{
    if (planner->is_modest || !planner_allows(planner, "expand"))
        return NULL;
    List *pieces = plan_scratch(planner, scope, loop);
    Expr *is_filled = pieces ? NULL : first_loop_has_trips(loop);
    if (!is_filled)
        return pieces;
    pieces = plan_scratch(planner, scope_assume(scope, is_filled), loop);
    if (!pieces)
        return NULL;
    Stmt *in_one_thread = stmt_block(list_of(launch_in_one_thread(stmt_clone(loop))));
    return list_of(piece_on_host(loop, stmt_if(is_filled, pieces_as_host(pieces), in_one_thread)));
}

typedef struct {
    const Loop *part;
    const List *known; // Arrays that are no copies
} Numbering;

static Expr *number_within_batch(Expr *expr, void *context)
{
    const Numbering *numbering = context;
    if (expr->kind != EXPR_LOAD || expr->array->storage != STORAGE_TEMPORARY ||
        list_has(numbering->known, expr->array))
        return expr;
    Variable *counter = numbering->part->counter;
    Expr *number = expr_subtract(expr_variable(counter), numbering->part->lower);
    return expr_simplify(expr_replace(expr, counter, number));
}

List *plan_scalars_in_batches(const Planner *planner, Scope scope, Stmt *loop)
{
    if (planner->is_for_ranks || planner->is_modest || planner->is_prepared ||
        planner->is_rescheduled || !planner_allows(planner, "expand") ||
        !loop_has_host_bounds(loop))
        return NULL;
    Stmt *part = NULL,
         *batches = cut_in_batches(loop, planner->is_gpu ? GPU_SCALARS : CPU_SCALARS, &part);
    scope = scope_enter_loop(scope, &batches->loop);
    Stmt *expanded = expand_scalars(scope, inline_scalars(part));
    Uses uses = stmt_uses(loop);
    list_add_all(uses.arrays_read, uses.arrays_written);
    expanded = stmt_rewrite_exprs(expanded, number_within_batch,
                                  &(Numbering){&part->loop, uses.arrays_read});
    Planner once = *planner;
    once.is_prepared = true;
    Stmt *body = pieces_as_host(plan_block(&once, scope, stmt_block(list_of(expanded))));
    return list_of(piece_on_host(loop, band_around(list_of(batches), body)));
}
