// Puts the plan's decisions, and its reasons for giving up, in the user's terms.
#include "plan/planner.h"

#include "ir/print.h"
#include "model/dependence.h"

static const char *counter_names(const List *axes)
{
    GString *names = arena_string();
    FOR_EACH (const Axis, axis, axes)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", axis->counter->name);
    return names->str;
}

static const char *describe_kernel(const Kernel *kernel)
{
    if (kernel->shape == SHAPE_SERIAL)
        return "runs in one thread";
    GString *text = arena_string();
    g_string_append_printf(text, "has the %s shape", shape_name(kernel->shape));
    if (list_count(kernel->axes) > 0)
        g_string_append_printf(text, ", parallel over %s", counter_names(kernel->axes));
    if (list_count(kernel->sum_axes) > 0)
        g_string_append_printf(text, ", summing over %s%s", counter_names(kernel->sum_axes),
                               kernel->is_ordered ? " in order" : "");
    FOR_EACH (const Array, array, kernel->scattered)
        g_string_append_printf(text, ", with bins in '%s'", array->name);
    return text->str;
}

void kernel_note(Kernel *kernel, const char *optimisation, Location location, const char *text)
{
    kernel->notes = list_copy(kernel->notes);
    remark_add(kernel->notes, REMARK_DECISION, location, "%s", text)->optimisation = optimisation;
}

void explain_plan(const Plan *plan, const char *target, List *remarks)
{
    FOR_EACH (const Kernel, kernel, plan->kernels) {
        if (kernel->location.line == 0)
            continue;
        Remark *remark = remark_add(remarks, REMARK_DECISION, kernel->location, "%s kernel %s %s",
                                    target, kernel->name, describe_kernel(kernel));
        remark->optimisation = kernel->shape == SHAPE_CONTRACT ? "contract" : kernel->optimisation;
        FOR_EACH (const Remark, note, kernel->notes)
            remark_add(remarks, REMARK_DECISION, note->location, "on the %s, %s", target,
                       note->text)
                ->optimisation = note->optimisation;
        List *nests = stmt_source_nests(kernel_as_loops(kernel));
        FOR_EACH (const SourceLoop, nest, list_count(nests) > 1 ? nests : NULL)
            remark_add(remarks, REMARK_DECISION, nest->location,
                       "fused with %d other nest%s into %s kernel %s", list_count(nests) - 1,
                       list_count(nests) > 2 ? "s" : "", target, kernel->name)
                ->optimisation = "fuse";
    }
}

static void explain_recurrence(const char *name, Remark *refusal)
{
    refusal->text = arena_printf("each iteration needs the '%s' of the one before", name);
    refusal->advice = "compute it from the counter, or make it a plain sum, minimum or maximum";
}

void explain_hopeless(Stmt *tree, const Variable *carried, Remark *refusal)
{
    *refusal = (Remark){.kind = REMARK_LEFT_ALONE,
                        .location = stmt_location(tree),
                        .text = "its trip count is only known once it has run",
                        .advice = "a counted loop without 'break' could run in parallel"};
    if (carried)
        explain_recurrence(carried->name, refusal);
}

static void explain_tie(Carried carried, Remark *refusal)
{
    const Access *write = carried.blocker, *other = carried.blocked;
    if (write->place->count == 0) {
        explain_recurrence(access_name(write), refusal);
        return;
    }
    refusal->text =
        arena_printf("one iteration writes %s and another %s %s%s", expr_text(write->place),
                     other->writes ? "writes" : "reads", expr_text(other->place),
                     write->is_exact && other->is_exact ? "" : ", which may be the same element");
    refusal->advice = write->is_exact && other->is_exact
                          ? "writing the results to a second array would free the iterations"
                          : "if they never are, say so with '#pragma heddle independent'";
}

void explain_serial(Scope scope, Stmt *tree, Remark *refusal)
{
    explain_hopeless(tree, NULL, refusal);
    const List *loops = stmt_find(tree, STMT_FOR);
    if (list_count(loops) == 0)
        return;
    Stmt *loop = list_at(loops, 0);
    Carried carried = model_carried(scope.model, model_accesses(scope, loop), loop, NULL);
    refusal->advice = NULL;
    if (carried.blocker) {
        explain_tie(carried, refusal);
    } else if (carried.is_ordered) {
        refusal->text = "its floating-point sum must keep its order, under --fp=strict or because "
                        "it becomes a subscript";
    } else if (list_count(carried.updated) > 0) {
        refusal->text =
            "its iterations update the same elements in a way that cannot be shared out";
    } else if (!loop_has_host_bounds(loop)) {
        refusal->text = "its bounds come from memory that the region changes";
    } else {
        refusal->text = "it has too little work to share out";
    }
}
