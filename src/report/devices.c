// Needs planned programs and sizes; gives what the cost calculator weighs and chooses for each GPU
// kernel.
#include "report/devices.h"

#include "emit/host_split.h"
#include "ir/walk.h"
#include "report/nests.h"

#include <inttypes.h>
#include <string.h>

enum {
    PICTURED_DEVICES = 4
};

static const char *why_whole(const KernelSplit *split)
{
    const Kernel *kernel = split->kernel;
    if (list_count(split->rows) > 0)
        return "its parts write boxes that overlap, and merging copies would cost more than it "
               "saves";
    if (kernel_divisible_axes(kernel) != 0)
        return "it has too few points";
    if (list_count(kernel->sum_axes) == 0)
        return "it is serial";
    return kernel->is_ordered ? "its sum must keep its order"
                              : "its totals are not simply folded into an array";
}

static const char *verdict_of(const KernelSplit *split)
{
    if (split->scheme.axis_count == 0)
        return arena_printf("runs on one device: %s", why_whole(split));
    return arena_printf("is cut by %s", scheme_name(split->kernel, &split->scheme));
}

// A condition only says whether an access happens, and not where.
static bool moves_with(const Expr *expr, const List *variables)
{
    if (expr->kind == EXPR_VARIABLE)
        return list_has(variables, expr->variable);
    for (int index = expr->kind == EXPR_SELECT; index < expr->count; index++)
        if (moves_with(expr->operands[index], variables))
            return true;
    return false;
}

static bool note_moving(Stmt *stmt, void *moving)
{
    if (stmt->kind == STMT_DECLARE && stmt->declare.value &&
        moves_with(stmt->declare.value, moving))
        list_add(moving, stmt->declare.variable);
    if (stmt->kind == STMT_ASSIGN && moves_with(stmt->assign.value, moving))
        list_add(moving, stmt->assign.target->variable);
    return true;
}

static bool can_be_shared_out(const Kernel *kernel, const Footprint *footprint)
{
    List *moving = list_new(); // The variables that follow a part's box of blocks
    FOR_EACH (const Axis, axis, kernel->axes) {
        list_add(moving, axis->box_lower);
        list_add(moving, axis->box_upper);
    }
    if (kernel->footprint_setup != NULL)
        stmt_visit(kernel->footprint_setup, note_moving, moving);
    return footprint->scatter != OP_NONE || moves_with(footprint->written->lower[0], moving);
}

static const char *verdict_as_written(const Kernel *kernel)
{
    FOR_EACH (const Footprint, footprint, kernel->footprints)
        if (footprint->written != NULL && !can_be_shared_out(kernel, footprint))
            return arena_printf("runs on one device: any block may write anywhere in '%s', as far "
                                "as Heddle can tell",
                                footprint->array->name);
    return "is cut by blocks, if the launch's grid keeps their writes apart";
}

static void print_split(GString *text, const KernelSplit *split)
{
    const Kernel *kernel = split->kernel;
    g_string_append_printf(text, "  kernel %s (line %d) %s\n", kernel->name, kernel->location.line,
                           verdict_of(split));
    if (split->scheme.axis_count == 0)
        return;
    g_string_append_printf(text, "    %-32s %16s %16s\n", "scheme", "cost in bytes",
                           "largest part");
    FOR_EACH (const SchemeRow, row, split->rows) {
        const char *name = scheme_name(kernel, &row->scheme);
        if (row->is_legal)
            g_string_append_printf(text, "    %-32s %16.0f %16.0f\n", name, row->cost,
                                   row->largest_bytes);
        else
            g_string_append_printf(text, "    %-32s %33s\n", name, "writes overlap");
    }
}

static void print_totals(GString *text, const Outcome *outcome)
{
    const Calculation *calculation = &outcome->calculation;
    const Counts *counts = &calculation->counts;
    if (calculation->refusal[0] != '\0') {
        g_string_append_printf(text, "  cannot be worked out: %s\n", calculation->refusal);
        return;
    }
    if (outcome->is_cut_short)
        g_string_append_printf(text, "  the bytes are those of the first %d launches\n",
                               outcome->launches);
    g_string_append_printf(text,
                           "  bytes: %" PRId64 " to devices, %" PRId64 " from devices, %" PRId64
                           " between devices, %" PRId64 " at most on one\n"
                           "  model of H100s: %.3f ms in kernels and launches, %.3f ms in copies\n",
                           counts->bytes_to_device, counts->bytes_from_device,
                           counts->bytes_between_devices, counts->peak_device_bytes,
                           (counts->seconds - calculation->copy_seconds) * 1e3,
                           calculation->copy_seconds * 1e3);
    if (outcome->requested_bytes > 0)
        g_string_append_printf(text, "  threads request %.0f bytes of global memory\n",
                               outcome->requested_bytes);
}

static void print_program(GString *text, const Program *program, const Question *question)
{
    const Region *region = program->region;
    g_string_append_printf(text, "\n%s:%d: ", region->location.file, region->location.line);
    if (region_is_as_written(region)) {
        g_string_append_printf(text, "%s as written %s\n", region->function,
                               verdict_as_written(list_at(program->gpu->kernels, 0)));
        return;
    }
    const Outcome *outcome = trial_run(program, question);
    g_string_append_printf(text, "one call in %s, on %d device%s, with %s\n", region->function,
                           question->device_count, question->device_count > 1 ? "s" : "",
                           outcome->sizes);
    FOR_EACH (const KernelSplit, split, outcome->splits)
        print_split(text, split);
    print_totals(text, outcome);
}

const char *report_devices(const Report *report, const char **error)
{
    Question question = {report->device_count, report->sizes, list_new(), true};
    GString *text = arena_string();
    FOR_EACH (const Program, program, report->module->programs)
        if (!report_is_fallback(report, program))
            print_program(text, program, &question);
    FOR_EACH (const char, size, report->sizes) {
        if (!list_has(question.used_sizes, size)) {
            *error = arena_printf("no region of %s reads an integer named '%.*s'",
                                  report->module->path, (int)strcspn(size, "="), size);
            return NULL;
        }
    }
    return text->str;
}

const Outcome *devices_outcome(const Report *report, const Program *program)
{
    Question question = {report->device_count > 0 ? report->device_count : PICTURED_DEVICES,
                         report->sizes, list_new(), false};
    return region_is_as_written(program->region) ? NULL : trial_run(program, &question);
}

// For each device, the [lower, upper] of each subscript that it writes or else reads; or null.
static json_t *slice_facts(const KernelSplit *split, const Array *array, int index)
{
    json_t *slices = json_array();
    bool is_written = kernel_footprint(split->kernel, array)->written != NULL;
    FOR_EACH (const HeddleFootprint, footprints, split->parts) {
        const HeddleBox *box = is_written ? &footprints[index].written : &footprints[index].read;
        json_t *ranges =
            box->is_touched && !footprints[index].is_unbounded ? json_array() : json_null();
        for (int d = 0; d < array->rank && json_is_array(ranges); d++)
            json_array_append_new(ranges, json_pack("[II]", (json_int_t)box->ranges[d].lower,
                                                    (json_int_t)box->ranges[d].upper));
        json_array_append_new(slices, ranges);
    }
    return json_pack("{so sb so}", "name", text_fact(array->name), "written", is_written, "slices",
                     slices);
}

json_t *devices_facts(const Outcome *outcome, const Kernel *kernel)
{
    if (outcome == NULL)
        return json_pack("{so}", "verdict", text_fact(verdict_as_written(kernel)));
    const KernelSplit *split = outcome_split(outcome, kernel);
    if (split == NULL)
        return json_null();
    json_t *schemes = json_array(), *arrays = json_array();
    FOR_EACH (const SchemeRow, row, split->rows)
        json_array_append_new(schemes, json_pack("{so sb sf sf}", "name",
                                                 text_fact(scheme_name(kernel, &row->scheme)),
                                                 "legal", row->is_legal, "cost", row->cost,
                                                 "largest_part", row->largest_bytes));
    FOR_EACH (const Footprint, footprint, split->scheme.axis_count > 0 ? kernel->footprints : NULL)
        json_array_append_new(arrays, slice_facts(split, footprint->array,
                                                  list_find(outcome->arrays, footprint->array)));
    return json_pack("{so so si so so}", "verdict", text_fact(verdict_of(split)), "sizes",
                     text_fact(outcome->sizes), "devices", list_count(split->parts), "schemes",
                     schemes, "arrays", arrays);
}
