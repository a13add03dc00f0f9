// Needs a lowered plan; gives its HeddlePlan, with a table for each kernel, variant and routine and
// the functions that size and start launches.
#include "emit/host.h"

#include "emit/host_split.h"
#include "ir/walk.h"

#include "heddle_runtime.h"

#include <inttypes.h>

typedef struct {
    HostRegion *region;
    const Plan *plan;
    RoutineTarget target;
    const char *name;
    bool runs_in_place;       // No device ever holds a slice of its arrays
    GHashTable *kernel_reads; // Kernel to the variables that its launch needs
    HostFunction *run;
} PlanPrinter;

static const char *parameter_entry(HostRegion *region, const Parameter *parameter)
{
    switch (parameter->kind) {
    case PARAMETER_WINDOW:
        return arena_printf("{HEDDLE_%s_WINDOW, 0, %d}", parameter->is_written ? "WRITTEN" : "READ",
                            host_array_index(region, parameter->array));
    case PARAMETER_STRIDE:
        return arena_printf("{HEDDLE_STRIDE, %d, %d}", parameter->dimension,
                            host_array_index(region, parameter->array));
    case PARAMETER_VALUE: {
        if (parameter->value->kind == EXPR_INTRINSIC)
            return "{HEDDLE_THREAD_LIMIT, 0, 0}";
        Variable *source = list_last(expr_uses(parameter->value).variables_read);
        list_add_once(region->launch_values, source);
        return arena_printf("{HEDDLE_VALUE, %d, %d}", (int)parameter->variable->type->size,
                            host_slot(region, source));
    }
    case PARAMETER_SCRATCH:
        return "{HEDDLE_SCRATCH, 0, 0}";
    }
    g_assert_not_reached();
}

// The function through which the runtime calls a CPU routine.
static void print_caller(GString *output, const Routine *routine, const List *parameters)
{
    g_string_append_printf(output,
                           "HEDDLE_COLD int heddle_%s_call(const HeddleValue *arguments)\n{\n"
                           "    return %s(",
                           routine->name, routine->name);
    for (int i = 0; i < list_count(parameters); i++) {
        const Parameter *parameter = list_at(parameters, i);
        const Variable *variable = parameter->variable;
        const char *separator = i == 0 ? "" : i % 4 == 0 ? ",\n        " : ", ";
        g_string_append_printf(output, "%sarguments[%d].%s", separator, i,
                               variable != NULL ? host_member(variable->type) : "pointer");
    }
    g_string_append(output, ");\n}\n\n");
}

static void print_routine(PlanPrinter *plan, const Routine *routine)
{
    HostFile *file = plan->region->file;
    bool is_cpu = plan->target == ROUTINE_CPU;
    List *printed = is_cpu ? file->cpu_routines : file->gpu_routines;
    List *parameters = routine_signature(routine, plan->target).parameters;
    GString *entries = arena_string();
    for (int i = 0; i < list_count(parameters); i++)
        g_string_append_printf(entries, "%s%s,", i % 3 == 0 ? "\n        " : " ",
                               parameter_entry(plan->region, list_at(parameters, i)));
    if (list_has(printed, routine))
        return;
    if (is_cpu)
        print_caller(file->output, routine, parameters);
    g_string_append_printf(file->output,
                           "static const HeddleRoutine heddle_%s_routine = {\n"
                           "    .name = \"%s\", .number = %d, .parameter_count = %d,\n",
                           routine->name, routine->name, list_count(printed),
                           list_count(parameters));
    if (entries->len > 0)
        g_string_append_printf(file->output, "    .parameters = (const HeddleParameter[]){%s},\n",
                               entries->str);
    if (is_cpu)
        g_string_append_printf(file->output, "    .call = heddle_%s_call};\n\n", routine->name);
    else
        g_string_append_printf(file->output, "    .block = {%d, %d, %d}};\n\n", routine->block[0],
                               MAX(routine->block[1], 1), MAX(routine->block[2], 1));
    list_add(printed, routine);
}

static void print_variant_setup(HostFunction *function, const Variant *variant,
                                RoutineTarget target)
{
    Printer *printer = function->printer;
    if (variant->requirement != NULL && !expr_is_integer(variant->requirement, 1)) {
        printer_line(printer, "if (!(%s))", host_function_expr(function, variant->requirement));
        printer_line(printer, "    return false;");
    }
    printer_line(printer, "setup->is_preferred = %s;",
                 variant->preference ? host_function_expr(function, variant->preference) : "true");
    if (variant->scratch_bytes != NULL)
        printer_line(printer, "setup->scratch_bytes = %s;",
                     host_function_expr(function, variant->scratch_bytes));
    for (int i = 0; i < list_count(variant->steps) && target == ROUTINE_GPU; i++) {
        const Step *step = list_at(variant->steps, i);
        for (int axis = 0; axis < 3; axis++)
            if (step->grid[axis] != NULL && !expr_is_integer(step->grid[axis], 1))
                printer_line(printer, "setup->grids[%d][%d] = %s;", i, axis,
                             host_function_expr(function, step->grid[axis]));
        for (int axis = 0; axis < 3 && step->block[axis] != NULL; axis++)
            printer_line(printer, "setup->block[%d] = %s;", axis,
                         host_function_expr(function, step->block[axis]));
        if (step->shared_bytes != NULL)
            printer_line(printer, "setup->shared_bytes = %s;",
                         host_function_expr(function, step->shared_bytes));
    }
    printer_line(printer, "return true;");
}

static void print_setup(PlanPrinter *plan, const Kernel *kernel)
{
    HostFunction *function = host_function_new(plan->region);
    Printer *printer = function->printer;
    host_function_stmt(function, kernel->setup);
    FOR_EACH (Variable, variable, function->declared)
        if (g_ptr_array_remove(plan->region->launch_values, variable))
            printer_line(printer, "%s = %s;",
                         host_slot_text(plan->region, variable, variable->type),
                         printer_name(printer, variable, variable->name));
    FOR_EACH (const Accumulator, sum, kernel_started_sums(kernel)) {
        printer_line(printer, "if (setup->continues_sums)");
        printer_line(printer, "    %s = %s;",
                     host_slot_text(plan->region, sum->initial->variable, sum->initial->type),
                     printer_expr(printer, sum->identity));
    }
    printer_line(printer, "switch (variant) {");
    for (int i = 0; i < list_count(kernel->variants); i++) {
        const Variant *variant = list_at(kernel->variants, i);
        g_assert(list_count(variant->steps) <= HEDDLE_MAX_STEPS);
        printer_line(printer, "case %d: // %s", i, variant->name);
        printer_indent(printer, 1);
        print_variant_setup(function, variant, plan->target);
        printer_indent(printer, -1);
    }
    printer_line(printer, "}");
    printer_line(printer, "return false;");
    host_function_finish(function,
                         "HEDDLE_COLD bool heddle_%s_set_up(HeddleValue *values,\n"
                         "    const HeddleLimits *limits, int variant, HeddleSetup *setup)",
                         kernel->name);
}

// `kernel` is NULL for the footprints of a whole plan.
static void print_touch(HostRegion *region, const char *name, const List *footprints,
                        const Kernel *kernel)
{
    HostFunction *function = host_function_new(region);
    if (kernel != NULL)
        host_function_stmt(function, kernel->footprint_setup);
    FOR_EACH (Footprint, footprint, footprints)
        host_function_footprint(function, footprint,
                                kernel ? kernel_fold_operator(kernel, footprint) : OP_NONE);
    host_function_finish(
        function,
        "HEDDLE_COLD void %s_touch(const HeddleValue *values, HeddleFootprint *footprints)", name);
}

static const char *variant_entry(PlanPrinter *plan, const Variant *variant)
{
    GString *steps = arena_string();
    FOR_EACH (Step, step, variant->steps) {
        print_routine(plan, step->routine);
        g_string_append_printf(steps, "&heddle_%s_routine, ", step->routine->name);
    }
    return arena_printf("{%s, %d, (const HeddleRoutine *const[]){%sNULL}}",
                        host_string(variant->name), list_count(variant->steps), steps->str);
}

// Prints the kernel's functions and routines, and gives its entry in the plan's table.
static const char *print_kernel(PlanPrinter *plan, const Kernel *kernel)
{
    HostRegion *region = plan->region;
    region->launch_values = list_new();
    GString *variants = arena_string();
    FOR_EACH (Variant, variant, kernel->variants)
        g_string_append_printf(variants, "\n            %s,", variant_entry(plan, variant));
    print_setup(plan, kernel);
    const char *name = arena_printf("heddle_%s", kernel->name);
    if (!plan->runs_in_place)
        print_touch(region, arena_printf("%s_box", name), kernel->footprints, kernel);
    g_hash_table_insert(plan->kernel_reads, (void *)kernel, region->launch_values);
    region->launch_values = list_new();
    // The blocks of a CUDA kernel that keeps its own code may talk through atomics.
    bool is_as_written = region_is_as_written(region->program->region);
    return arena_printf("        {.name = \"%s\", .hash = 0x%016" PRIx64 ",\n"
                        "         .axis_count = %d, .sum_axis_count = %d, .divisible_axes = %#x,\n"
                        "         .writes_apart = %s, .touch = %s, .set_up = %s_set_up,\n"
                        "         .variant_count = %d, .variants = (const HeddleVariant[]){%s}},\n",
                        kernel->name, kernel_hash(kernel), list_count(kernel->axes),
                        list_count(kernel->sum_axes), kernel_divisible_axes(kernel),
                        is_as_written ? "false" : "true",
                        plan->runs_in_place ? "NULL" : arena_printf("%s_box_touch", name), name,
                        list_count(kernel->variants), variants->str);
}

// The variables of the host tree are its locals; only the entry's are loaded.
static const char *launch_expr(PlanPrinter *plan, Expr *expr)
{
    FOR_EACH (Variable, variable, expr_uses(expr).variables_read)
        if (list_has(plan->region->entry_values, variable))
            host_function_load(plan->run, variable);
    return printer_expr(plan->run->printer, expr);
}

static void print_launch(Printer *printer, const Stmt *launch, void *context)
{
    PlanPrinter *plan = context;
    HostRegion *region = plan->region;
    const Kernel *kernel = launch->kernel;
    printer_line(printer, "{ // %s", kernel->name);
    printer_indent(printer, 1);
    FOR_EACH (Variable, variable, g_hash_table_lookup(plan->kernel_reads, kernel)) {
        if (!list_has(region->entry_values, variable) &&
            !g_hash_table_contains(region->box_variables, variable))
            printer_line(printer, "%s = %s;", host_slot_text(region, variable, variable->type),
                         printer_name(printer, variable, variable->name));
    }
    int slot = 0;
    FOR_EACH (Axis, axis, kernel_all_axes(kernel)) {
        printer_line(printer, "values[%d].i64 = %s;", slot++, launch_expr(plan, axis->hull_lower));
        printer_line(printer, "values[%d].i64 = %s;", slot++, launch_expr(plan, axis->hull_upper));
    }
    printer_line(printer, "heddle_launch(launcher, %d);", list_find(plan->plan->kernels, kernel));
    printer_indent(printer, -1);
    printer_line(printer, "}");
}

static void print_run(PlanPrinter *plan)
{
    plan->run = host_function_new(plan->region);
    printer_set_launch(plan->run->printer, print_launch, plan);
    FOR_EACH (Expr, use, stmt_find_exprs(plan->plan->host, EXPR_VARIABLE))
        launch_expr(plan, use);
    printer_stmt(plan->run->printer, plan->plan->host);
    host_function_finish(plan->run,
                         "HEDDLE_COLD void %s_run(HeddleValue *values, HeddleLauncher *launcher)",
                         plan->name);
}

static void print_estimate(PlanPrinter *plan)
{
    const Cost *cost = &plan->plan->cost;
    const struct {
        const char *name;
        Expr *value;
    } fields[] = {{"operations", cost->operations},
                  {"serial_operations", cost->serial_operations},
                  {"tiled_operations", cost->tiled_operations},
                  {"bytes", cost->bytes},
                  {"launches", cost->launches}};
    HostFunction *function = host_function_new(plan->region);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].value != NULL)
            printer_line(function->printer, "cost->%s = %s;", fields[i].name,
                         host_function_expr(function, fields[i].value));
    host_function_finish(
        function, "HEDDLE_COLD void %s_estimate(const HeddleValue *values, HeddleCost *cost)",
        plan->name);
}

const char *host_print_plan(HostRegion *region, const Plan *plan, RoutineTarget target)
{
    const Plan *ranks = region->program->ranks;
    const char *suffix = target == ROUTINE_GPU ? "gpu" : plan == ranks ? "ranks" : "cpu";
    bool is_shared = region->file->module->options->uses_mpi && (ranks == NULL || plan == ranks);
    PlanPrinter printer = {
        .region = region,
        .plan = plan,
        .target = target,
        .name = arena_printf("%s_%s", region->name, suffix),
        .runs_in_place = target == ROUTINE_CPU && !is_shared,
        .kernel_reads = table_new(),
    };
    GString *kernels = arena_string();
    FOR_EACH (Kernel, kernel, plan->kernels)
        g_string_append(kernels, print_kernel(&printer, kernel));
    print_touch(region, printer.name, plan->footprints, NULL);
    print_estimate(&printer);
    print_run(&printer);
    GString *output = region->file->output;
    const char *name = printer.name;
    g_string_append_printf(output,
                           "static const HeddlePlan %s = {\n"
                           "    .touch = %s_touch, .estimate = %s_estimate, .run = %s_run,\n",
                           name, name, name, name);
    if (kernels->len > 0)
        g_string_append_printf(
            output, "    .kernel_count = %d, .kernels = (const HeddleKernel[]){\n%s    },\n",
            list_count(plan->kernels), kernels->str);
    if (plan->tile_room != NULL)
        g_string_append_printf(output, "    .tile_room_slot = %d,\n",
                               host_slot(region, plan->tile_room));
    g_string_append_printf(output, "    .covers = %s};\n\n", host_places(plan->covers));
    return arena_printf("&%s", name);
}
