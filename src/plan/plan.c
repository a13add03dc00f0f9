// From a region to its guard and its two plans.
#include "plan/plan.h"

#include "model/footprint.h"
#include "model/lockstep.h"
#include "plan/approximate.h"
#include "plan/planner.h"

enum {
    // In isl operations, for the guard and for each attempt at a plan.
    ANALYSIS_BUDGET = 3000000,
    BUDGET_PER_NEST = 300000,
    LONGEST_SERIAL_NEST = 4096
};

static void start_phase(Scope scope, Stmt *body)
{
    unsigned long nests = (unsigned long)list_count(stmt_children(body));
    model_set_budget(scope.model, ANALYSIS_BUDGET + nests * BUDGET_PER_NEST);
}

static bool refuse(Remark *refusal, Location location, const char *text, const char *advice)
{
    *refusal =
        (Remark){.kind = REMARK_LEFT_ALONE, .location = location, .text = text, .advice = advice};
    return false;
}

static bool is_within_budget(Scope scope, const Program *program, Remark *refusal)
{
    return !model_is_over_budget(scope.model) ||
           refuse(refusal, program->region->location, "analysing it would take too long",
                  "fewer conditions and subscripts in one nest would help");
}

// The innermost loop at fault would have the region split in the wrong place.
static Location nest_location(Stmt *body, const Array *array)
{
    FOR_EACH (Stmt, child, stmt_children(body)) {
        Uses uses = stmt_uses(child);
        if (stmt_has_loops(child) &&
            (list_has(uses.arrays_read, array) || list_has(uses.arrays_written, array)))
            return stmt_location(child);
    }
    return stmt_location(body);
}

static bool refuse_unbounded(Remark *refusal, Stmt *body, const Array *array)
{
    return refuse(
        refusal, nest_location(body, array),
        arena_printf("its own results decide which elements of '%s' it touches", array->name),
        arena_printf("'#pragma heddle extent(%s, COUNT)' would bound them", array->name));
}

// A plan may load and store a scalar of the entry even where the source's loops are empty.
static void touch_always(Footprint *footprint)
{
    footprint->read = arena_copy(&(Box){.is_touched = expr_bool(true)}, sizeof(Box));
    footprint->written = footprint->written ? footprint->read : NULL;
    footprint->fills_written = expr_bool(false);
    footprint->is_uncertain = false;
}

static bool add_inspector(Program *program, Stmt *body, const List *arrays, const List *doubtful)
{
    program->inspector = model_inspector(body, arrays);
    program->inspects_loosely = !program->inspector;
    if (program->inspects_loosely)
        program->inspector = model_loose_inspector(body, arrays, doubtful);
    program->inspection_steps = program->inspector ? estimate_steps(program->inspector) : NULL;
    return program->inspector != NULL;
}

static bool add_footprints(Scope scope, Program *program, Stmt *body, Remark *refusal)
{
    program->footprints = list_new();
    List *doubtful = list_new(), *unbounded = list_new();
    const List *accesses = model_accesses(scope, body);
    FOR_EACH (Footprint, footprint, model_footprints(scope, accesses)) {
        if (footprint->array->storage != STORAGE_USER)
            continue;
        if (footprint->array->variable)
            touch_always(footprint);
        list_add(program->footprints, footprint);
        if (footprint->is_uncertain || footprint->is_unbounded)
            list_add(doubtful, footprint->array);
        if (footprint->is_unbounded)
            list_add(unbounded, footprint->array);
    }
    if (list_count(doubtful) > 0 && !add_inspector(program, body, doubtful, doubtful) &&
        list_count(unbounded) > 0 && !add_inspector(program, body, unbounded, doubtful))
        return refuse_unbounded(refusal, body, list_at(unbounded, 0));
    program->coinciding =
        pairs_safe_to_inspect(scope, program->coinciding, accesses, program->inspector);
    return true;
}

static bool add_guard(Scope scope, Program *program, Stmt *body, Remark *refusal)
{
    program->clauses = list_copy(program->region->clauses);
    const Stmt *unproven = model_add_requirements(scope, program->region->body, program->clauses);
    if (unproven)
        return refuse(refusal,
                      unproven->origin ? unproven->origin->location : program->region->location,
                      unproven->require.reason, "signed index arithmetic would help");
    // The original text reads all of a predicted array.
    Stmt *both = stmt_block(list_of(body));
    FOR_EACH (const Prediction, prediction, program->predictions)
        stmt_append(both, stmt_clone(stmt_block(prediction->stencils)));
    return add_footprints(scope, program, list_count(program->predictions) ? both : body, refusal);
}

// A long serial nest gains nothing here and would crawl on a GPU, so the region ends at it.
static bool has_only_parallel_nests(Scope scope, const List *pieces, Stmt *body, Remark *refusal)
{
    bool is_parallel = pieces_are_parallel(pieces);
    FOR_EACH (const Piece, piece, pieces)
        FOR_EACH (Stmt, stmt, piece->kernel || piece->host ? NULL : stmt_children(piece->source)) {
            int64_t size = band_constant_size(stmt_find(stmt, STMT_FOR));
            bool is_long = size < 0 || size > LONGEST_SERIAL_NEST ||
                           list_count(stmt_find(stmt, STMT_WHILE)) > 0;
            if (stmt_has_loops(stmt) && (is_long || !is_parallel)) {
                explain_serial(scope, stmt, refusal);
                return false;
            }
        }
    return is_parallel || refuse(refusal, stmt_location(body), "it has no work to share out", NULL);
}

static bool has_bounded_temporaries(const Plan *plan, Stmt *body, Remark *refusal)
{
    FOR_EACH (const Footprint, footprint, plan->footprints)
        if (footprint->array->storage == STORAGE_TEMPORARY && footprint->is_unbounded)
            return refuse_unbounded(refusal, body, footprint->array);
    return true;
}

static Plan *try_plan(Planner *planner, Scope scope, Program *program, Stmt *body)
{
    start_phase(scope, body);
    planner->refusal->text = NULL;
    List *pieces = plan_body(planner, scope, body);
    Plan *plan = NULL;
    // The guard is left until there is a plan, since most nests that are refused need none.
    if (!planner->refusal->text && has_only_parallel_nests(scope, pieces, body, planner->refusal) &&
        (program->cpu || add_guard(scope, program, body, planner->refusal)))
        plan = plan_finish(planner, scope, pieces_as_host(pieces), program);
    if (!is_within_budget(scope, program, planner->refusal))
        return NULL;
    return plan && has_bounded_temporaries(plan, body, planner->refusal) ? plan : NULL;
}

static Plan *plan_target(Planner planner, Scope scope, Program *program, Stmt *body)
{
    Plan *plan = try_plan(&planner, scope, program, body);
    if (plan || !model_is_over_budget(scope.model))
        return plan;
    planner.is_modest = true;
    return try_plan(&planner, scope, program, body);
}

// Whether `a[i] += a[i + offset]` needs its own results depends on the offset, which the guard can
// test.
static Plan *plan_with_offsets(Planner planner, Scope scope, Program *program, Stmt **body)
{
    if (model_is_over_budget(scope.model))
        return NULL;
    List *clauses = list_new();
    Stmt *assumed = model_assume_lockstep(scope, *body, clauses);
    planner.refusal = ARENA_NEW(Remark);
    Plan *plan = assumed && !model_is_over_budget(scope.model)
                     ? plan_target(planner, scope, program, assumed)
                     : NULL;
    if (plan) {
        list_add_all(program->clauses, clauses);
        *body = assumed;
    }
    return plan;
}

// A variable from outside a loop that it assigns, other than as a sum or the like; or NULL.
static const Variable *find_recurrence(Stmt *loop)
{
    const List *outer = stmt_uses(loop).variables_written;
    FOR_EACH (const Stmt, update, stmt_find(loop, STMT_UPDATE))
        if (update->update.on_win)
            return NULL;
    FOR_EACH (const Stmt, assignment, stmt_find(loop, STMT_ASSIGN))
        if (assignment->assign.target->kind == EXPR_VARIABLE &&
            list_has(outer, assignment->assign.target->variable))
            return assignment->assign.target->variable;
    return NULL;
}

// Turns down, before any analysis, the commonest nests that have nothing to share out.
static bool has_hope(Stmt *body, Remark *refusal)
{
    const Variable *carried = NULL;
    FOR_EACH (Stmt, loop, stmt_find(body, STMT_FOR)) {
        carried = find_recurrence(loop);
        if (!carried)
            return true;
    }
    explain_hopeless(body, carried, refusal);
    return false;
}

static Expr *box_bytes(const Array *array, const Box *box)
{
    Expr *bytes = expr_real(type_double, (double)array->element->size);
    for (int dimension = 0; dimension < array->rank; dimension++)
        bytes = expr_multiply(bytes, expr_cast(type_double, expr_subtract(box->upper[dimension],
                                                                          box->lower[dimension])));
    return expr_select(box->is_touched, bytes, expr_real(type_double, 0));
}

// NULL if there are none. A temporary with one subscript is too small to count.
static Expr *total_bytes(const Plan *plan, Storage storage)
{
    Expr *total = NULL;
    FOR_EACH (const Footprint, footprint, plan->footprints) {
        const Box *box = footprint->written ? footprint->written : footprint->read;
        if (footprint->array->storage != storage ||
            footprint->array->rank < (storage == STORAGE_USER ? 1 : 2) || !box)
            continue;
        Expr *bytes = box_bytes(footprint->array, box);
        total = total ? expr_add(total, bytes) : bytes;
    }
    return total;
}

// A copy of a scratch array for every iteration can dwarf the program's own data.
static void limit_temporaries(Program *program, const Plan *plan)
{
    const double always_allowed = 1 << 30, times_the_data = 8;
    Expr *own = total_bytes(plan, STORAGE_TEMPORARY),
         *data = own ? total_bytes(plan, STORAGE_USER) : NULL;
    if (!own)
        return;
    Expr *limit = expr_real(type_double, always_allowed);
    if (data)
        limit = expr_add(limit, expr_multiply(expr_real(type_double, times_the_data), data));
    list_add(program->clauses,
             clause_new(expr_less(own, limit),
                        "its temporaries would take far more memory than its data"));
}

static bool has_skewed_tiles(const Plan *plan)
{
    FOR_EACH (const Kernel, kernel, plan->kernels)
        if (kernel->shape == SHAPE_GENERAL)
            return true;
    return false;
}

// NULL if the region has exits or swaps pointers, and cannot be made to do without.
static Stmt *prepare_factorisations(const Planner *planner, Scope scope, Region *region, Stmt *body)
{
    body = with_bounded_pivots(planner, scope, body);
    if (region->row_order)
        body = with_swapped_contents(scope, region->row_order, body);
    return body && region->exits ? with_undo(scope, region, body) : body;
}

static bool plan_program(Scope scope, Program *program, const Options *options, Remark *refusal)
{
    start_phase(scope, program->region->body);
    Stmt *body = tidy_body(scope, with_clamped_limits(program->region->body));
    if (!has_hope(body, refusal))
        return false;
    body = approximate_body(scope, program, body, options->approximated);
    Planner planner = {.options = options, .refusal = refusal};
    body = with_checked_pivots(&planner, program->region, body);
    planner.has_exits = program->region->exits != NULL;
    bool may_coincide = !program->region->may_run_twice && !program->region->fallback.text &&
                        options_enable(options, "in-place");
    program->coinciding = may_coincide ? find_coinciding(scope, body) : list_new();
    program->iterations = with_wrapping_sums(estimate_iterations(body));
    if (!is_within_budget(scope, program, refusal))
        return false;
    planner.locals = declared_variables(body);
    body = prepare_factorisations(&planner, scope, program->region, body);
    program->cpu = body ? plan_target(planner, scope, program, body) : NULL;
    if (program->region->fallback.text && !(program->cpu && plan_repays_undo(program->cpu))) {
        *refusal = program->region->fallback;
        return false;
    }
    if (!program->cpu && planner_allows(&planner, "lockstep"))
        program->cpu = plan_with_offsets(planner, scope, program, &body);
    if (options->uses_mpi && program->cpu && has_skewed_tiles(program->cpu)) {
        Planner for_ranks = planner;
        for_ranks.is_for_ranks = true;
        program->ranks = plan_target(for_ranks, scope, program, body);
        if (!program->ranks)
            return false;
        limit_temporaries(program, program->ranks);
    }
    planner.is_gpu = true;
    program->gpu = program->cpu ? plan_target(planner, scope, program, body) : NULL;
    if (!program->gpu)
        return false;
    limit_temporaries(program, program->cpu);
    limit_temporaries(program, program->gpu);
    start_phase(scope, body);
    if (planner_allows(&planner, "gpu-time-tile") && planner_allows(&planner, "gpu-cooperate"))
        plan_join_steps(scope, program);
    model_add_headroom(scope, program->region->body, program->clauses);
    return true;
}

Program *plan_region(Region *region, const char *name, const Options *options, List *remarks,
                     Remark *refusal)
{
    Program *program = ARENA_NEW(Program);
    *program = (Program){.name = name, .region = region};
    Scope scope = model_open(region, options);
    bool is_planned = plan_program(scope, program, options, refusal);
    model_close(scope.model);
    if (!is_planned && list_count(program->predictions) > 0) {
        Options *exact = arena_copy(options, sizeof *options);
        exact->approximated = NULL;
        return plan_region(region, name, exact, remarks, refusal);
    }
    if (!is_planned) {
        if (refusal->location.line == 0)
            refusal->location = region->location;
        return NULL;
    }
    approximate_explain(program, remarks);
    explain_plan(program->cpu, "CPU", remarks);
    explain_plan(program->gpu, "GPU", remarks);
    return program;
}
