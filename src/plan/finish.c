// Completes the chosen host code: drops stores that nothing reads, marks the inner loops of each
// kernel, and works out names, footprints and what the plan covers.
#include "plan/planner.h"

#include "model/dependence.h"
#include "model/footprint.h"
#include "model/lockstep.h"

typedef struct {
    const Planner *planner;
    const char *name;
    Plan *plan;
    Scope scope;
} Finish;

static bool has_fixed_targets(const List *accesses, const Stmt *loop, const List *updated)
{
    const List *outside = stmt_uses((Stmt *)loop).variables_read;
    FOR_EACH (const Access, access, accesses) {
        if (!access->update || !list_has(updated, access->object))
            continue;
        if (access->update->on_win || list_count(expr_find(access->place, EXPR_LOAD)) > 1)
            return false;
        FOR_EACH (const Variable, variable,
                  access->place->count ? expr_uses(access->place).variables_read : NULL)
            if (!list_has(outside, variable))
                return false;
    }
    return true;
}

static Stmt *mark_loops(Stmt *stmt, void *context)
{
    const Finish *finish = context;
    Scope scope = finish->scope;
    if (stmt->kind != STMT_FOR)
        return stmt_has_loops(stmt) ? stmt_map_parts(stmt, mark_loops, context) : stmt;
    Finish inside = *finish;
    inside.scope = scope_enter_loop(scope, &stmt->loop);
    Stmt *marked = stmt_map_parts(stmt, mark_loops, &inside);
    if (stmt->loop.is_independent || stmt->loop.is_sequential)
        return marked;
    const List *accesses = model_accesses(scope, stmt);
    Carried carried = model_carried(scope.model, accesses, stmt, NULL);
    marked->loop.is_independent = carried_is_nothing(carried);
    marked->loop.is_reorderable = !marked->loop.is_independent && !carried.blocker &&
                                  !carried.is_ordered &&
                                  has_fixed_targets(accesses, stmt, carried.updated);
    marked->loop.is_lockstep = carried.blocker && planner_allows(finish->planner, "lockstep") &&
                               band_runs_in_lockstep(scope.model, accesses, list_of(stmt));
    return marked;
}

static Expr *less_or_equal(Expr *left, Expr *right)
{
    return expr_binary(OP_LESS_EQUAL, left, right);
}

static List *boxed_axes(const List *axes)
{
    List *boxed = list_new();
    FOR_EACH (const Axis, axis, axes)
        list_add(boxed,
                 axis_new(axis->counter, expr_maximum(axis->lower, expr_variable(axis->box_lower)),
                          expr_minimum(axis->upper, expr_variable(axis->box_upper))));
    return boxed;
}

static List *box_footprints(Scope scope, const Kernel *kernel)
{
    FOR_EACH (const Axis, axis, kernel_all_axes(kernel)) {
        scope =
            scope_assume(scope, less_or_equal(axis->hull_lower, expr_variable(axis->box_lower)));
        scope =
            scope_assume(scope, less_or_equal(expr_variable(axis->box_upper), axis->hull_upper));
    }
    Kernel boxed = *kernel;
    boxed.axes = boxed_axes(kernel->axes);
    boxed.sum_axes = boxed_axes(kernel->sum_axes);
    const List *accesses = model_accesses(scope, kernel_as_loops(&boxed));
    List *footprints = model_footprints(scope, accesses);
    FOR_EACH (Footprint, footprint, footprints)
        FOR_EACH (const Access, access,
                  list_has(kernel->scattered, footprint->array) ? accesses : NULL)
            if (access->object == footprint->array)
                footprint->scatter = access->update->op;
    return footprints;
}

// A loop is covered unless all its work is in serial kernels. Its statements may be gone
// altogether, recomputed in other kernels.
static List *covered_loops(const Region *region, Stmt *host)
{
    List *serial = list_new(), *parallel = list_new(), *covers = list_new();
    FOR_EACH (const Stmt, launch, stmt_find(host, STMT_LAUNCH))
        list_add_all(launch->kernel->shape == SHAPE_SERIAL ? serial : parallel,
                     stmt_source_loops(kernel_as_loops(launch->kernel)));
    FOR_EACH (const SourceLoop, loop, region->loops)
        if (list_has(parallel, loop) || !list_has(serial, loop))
            list_add(covers, loop);
    return covers;
}

static Stmt *finish_part(const Finish *finish, Scope scope, Stmt *part)
{
    Finish inside = *finish;
    inside.scope = scope;
    return mark_loops(part, &inside);
}

static Scope enter_axes(Scope scope, const List *axes)
{
    FOR_EACH (const Axis, axis, axes)
        scope = scope_enter_loop(
            scope, &(Loop){.counter = axis->counter, .lower = axis->lower, .upper = axis->upper});
    return scope;
}

// Their loops are marked already, and their bounds are beyond analysis.
static bool runs_time_tiles(const Kernel *kernel)
{
    return g_strcmp0(kernel->optimisation, "tile-steps") == 0;
}

static Stmt *without_time_tiles(Stmt *stmt, void *context)
{
    (void)context;
    const Stmt *last =
        stmt->kind == STMT_FOR && stmt->loop.stands_for && !stmt_is_empty(stmt->loop.body)
            ? list_last(stmt_children(stmt->loop.body))
            : NULL;
    return last && last->kind == STMT_LAUNCH && runs_time_tiles(last->kernel)
               ? stmt->loop.stands_for
               : stmt;
}

static Kernel *finish_kernel(const Finish *finish, const Kernel *planned)
{
    Kernel *kernel = arena_copy(planned, sizeof *planned);
    Plan *plan = finish->plan;
    kernel->name = arena_printf("%s_%s%d", finish->name,
                                finish->planner->is_gpu         ? "kernel"
                                : finish->planner->is_for_ranks ? "rank"
                                                                : "cpu",
                                list_count(plan->kernels));
    list_add(plan->kernels, kernel);

    Scope point = enter_axes(finish->scope, kernel->axes);
    kernel->before = finish_part(finish, point, kernel->before);
    if (!runs_time_tiles(kernel))
        kernel->body = finish_part(finish, enter_axes(point, kernel->sum_axes), kernel->body);
    kernel->after = finish_part(finish, point, kernel->after);
    bool needs_footprints =
        finish->planner->is_gpu ||
        (finish->planner->options->uses_mpi && kernel->shape != SHAPE_GENERAL) ||
        list_count(kernel->scattered) > 0;
    kernel->footprints = needs_footprints ? box_footprints(finish->scope, kernel) : list_new();
    kernel_sort_in_registers(finish->planner, kernel);
    return kernel;
}

static Stmt *finish_host(Stmt *stmt, void *context)
{
    Finish inside = *(const Finish *)context;
    if (stmt->kind == STMT_LAUNCH) {
        Stmt *launch = stmt_copy(stmt);
        launch->kernel = finish_kernel(&inside, stmt->kernel);
        return launch;
    }
    if (stmt->kind == STMT_FOR)
        inside.scope = scope_enter_loop(inside.scope, &stmt->loop);
    if (stmt->kind == STMT_IF && stmt_is_empty(stmt->branch.otherwise))
        inside.scope = scope_assume(inside.scope, stmt->branch.condition);
    return stmt_map_parts(stmt, finish_host, &inside);
}

// What the source touches bounds what the plan does, so only temporaries need new boxes.
static List *plan_footprints(Scope scope, Stmt *work, const List *source_footprints)
{
    Uses uses = stmt_uses(work);
    List *footprints = list_new();
    FOR_EACH (const Footprint, source, source_footprints) {
        Footprint *footprint = arena_copy(source, sizeof *source);
        bool is_read = list_has(uses.arrays_read, source->array);
        bool is_written = list_has(uses.arrays_written, source->array);
        footprint->read = !is_read ? NULL : source->read ? source->read : source->written;
        footprint->written = is_written ? source->written : NULL;
        if (source->array->storage == STORAGE_USER && (is_read || is_written))
            list_add(footprints, footprint);
    }
    List *temporaries = list_new();
    bool has_temporaries = false;
    FOR_EACH (const Array, array, uses.arrays_written)
        has_temporaries |= array->storage == STORAGE_TEMPORARY;
    FOR_EACH (const Access, access, has_temporaries ? model_accesses(scope, work) : NULL)
        if (access->place->kind == EXPR_LOAD && access->place->array->storage == STORAGE_TEMPORARY)
            list_add(temporaries, access);
    list_add_all(footprints, model_footprints(scope, temporaries));
    return footprints;
}

// The last bit of a float can change a pixel or a subscript that a later kernel makes of it.
static void mark_exact_kernels(const List *kernels)
{
    List *arrays = list_new();
    for (int count = -1; count < list_count(arrays);) {
        count = list_count(arrays);
        FOR_EACH (Kernel, kernel, kernels) {
            Uses uses = stmt_uses(kernel_as_loops(kernel));
            bool is_pointwise = kernel->shape == SHAPE_MAP || kernel->shape == SHAPE_STENCIL ||
                                kernel->shape == SHAPE_PIPELINE;
            kernel->feeds_rounding |= is_pointwise && arrays_may_meet(uses.arrays_written, arrays);
            if (!kernel->feeds_rounding && !kernel_rounds_to_integer(kernel))
                continue;
            FOR_EACH (const Array, array, uses.arrays_read)
                if (type_is_float(array->element))
                    list_add_once(arrays, array);
        }
    }
}

Plan *plan_finish(const Planner *planner, Scope scope, Stmt *host, const Program *program)
{
    Plan *plan = ARENA_NEW(Plan);
    *plan = (Plan){.kernels = list_new(), .covers = covered_loops(program->region, host)};
    host = without_dead_stores(host);

    Stmt *work = host_as_loops(stmt_rewrite(host, without_time_tiles, NULL));
    plan->footprints = plan_footprints(scope, work, program->footprints);
    plan->host = finish_host(host_with_single_kernels(planner, host),
                             &(Finish){planner, program->name, plan, scope});
    if (!planner->is_gpu)
        mark_exact_kernels(plan->kernels);
    plan->cost = estimate_cost(plan->host, !planner->is_gpu);
    return plan;
}
