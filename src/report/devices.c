// Needs planned programs and sizes; gives the runtime's own cost calculator a region whose
// functions evaluate the plan's trees, and prints what it weighs and chooses.
#include "report/devices.h"

#include "emit/host_split.h"
#include "emit/signature.h"
#include "ir/walk.h"
#include "report/evaluate.h"

#include "calculator.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_SIZE = 1024,
    MOST_LAUNCHES = 4096,
    BOX_VALUES = 64,
};

// A call with made-up arrays. Its address is the last of the call's values.
typedef struct {
    Calculation calculation;
    const Program *program;
    List *arrays;
    GHashTable *bindings;
    const Kernel *kernel; // Being launched
    int launches;
    List *tabulated; // Kernel: those whose table has been printed
    GString *rows, *text;
} Trial;

static Trial *trial_of(const HeddleValue *values)
{
    return values[BOX_VALUES].pointer;
}

static int64_t whole(const Trial *trial, const Expr *expr)
{
    return (int64_t)CLAMP(evaluate(expr, trial->bindings), -0x1p62, 0x1p62);
}

static HeddleBox evaluate_box(const Trial *trial, const Footprint *footprint, const Box *box)
{
    HeddleBox result = {.is_touched = box && (!box->is_touched || whole(trial, box->is_touched))};
    for (int d = 0; d < footprint->array->rank && result.is_touched && !footprint->is_unbounded;
         d++)
        result.ranges[d] = (HeddleRange){whole(trial, box->lower[d]), whole(trial, box->upper[d])};
    return result;
}

static void evaluate_footprints(const Trial *trial, const List *footprints, const Kernel *kernel,
                                HeddleFootprint *results)
{
    FOR_EACH (const Footprint, footprint, footprints) {
        bool folds = kernel != NULL && footprint->written != NULL &&
                     kernel_fold_operator(kernel, footprint) != OP_NONE;
        results[list_find(trial->arrays, footprint->array)] = (HeddleFootprint){
            evaluate_box(trial, footprint, footprint->read),
            evaluate_box(trial, footprint, footprint->written),
            footprint->written && footprint->fills_written &&
                whole(trial, footprint->fills_written),
            footprint->is_uncertain,
            footprint->is_unbounded,
            folds ? HEDDLE_ADD : HEDDLE_NO_OPERATOR, // Which operator changes no count.
        };
    }
}

// Arrays lie far apart, but those of a family together. The rows of a table lie side by side.
static const char *describe(HeddleValue *values, HeddleLayout *layouts, HeddleFootprint *footprints)
{
    const Trial *trial = trial_of(values);
    evaluate_footprints(trial, trial->program->footprints, NULL, footprints);
    for (int i = 0; i < list_count(trial->arrays); i++) {
        const Array *array = list_at(trial->arrays, i);
        int place = 0;
        while (place < i && (!array->family ||
                             array->family != ((Array *)list_at(trial->arrays, place))->family))
            place++;
        layouts[i].base = (void *)((intptr_t)(place + 1) << 48);
        for (int d = array->table_depth; d < array->rank; d++)
            layouts[i].strides[d] = array->strides[d] ? whole(trial, array->strides[d]) : 0;
        for (int d = array->table_depth - 1; d >= 0; d--)
            layouts[i].strides[d] = MAX(MAX(footprints[i].read.ranges[d + 1].upper, 1),
                                        footprints[i].written.ranges[d + 1].upper) *
                                    MAX(layouts[i].strides[d + 1], 1);
    }
    return NULL;
}

static void touch_plan(const HeddleValue *values, HeddleFootprint *footprints)
{
    evaluate_footprints(trial_of(values), trial_of(values)->program->gpu->footprints, NULL,
                        footprints);
}

static void touch_kernel(const HeddleValue *values, HeddleFootprint *footprints)
{
    const Trial *trial = trial_of(values);
    const HeddleValue *bound = values;
    const List *groups[] = {trial->kernel->axes, trial->kernel->sum_axes};
    for (size_t group = 0; group < G_N_ELEMENTS(groups); group++) {
        FOR_EACH (const Axis, axis, groups[group]) {
            bind_value(trial->bindings, axis->box_lower, (double)(bound++)->i64);
            bind_value(trial->bindings, axis->box_upper, (double)(bound++)->i64);
        }
    }
    evaluate_footprints(trial, trial->kernel->footprints, trial->kernel, footprints);
}

static void estimate(const HeddleValue *values, HeddleCost *result)
{
    GHashTable *bindings = trial_of(values)->bindings;
    const Cost *cost = &trial_of(values)->program->gpu->cost;
    *result = (HeddleCost){evaluate(cost->operations, bindings),
                           evaluate(cost->serial_operations, bindings),
                           evaluate(cost->tiled_operations, bindings),
                           evaluate(cost->bytes, bindings), evaluate(cost->launches, bindings)};
}

static bool set_up(HeddleValue *values, const HeddleLimits *limits, int variant, HeddleSetup *setup)
{
    (void)values, (void)limits, (void)variant;
    return setup->is_preferred = true;
}

static void launch(const Kernel *kernel, HeddleValue *values, HeddleLauncher *launcher)
{
    Trial *trial = trial_of(values);
    HeddleValue *bound = values;
    FOR_EACH (const Axis, axis, kernel_all_axes(kernel)) {
        (bound++)->i64 = whole(trial, axis->hull_lower);
        (bound++)->i64 = whole(trial, axis->hull_upper);
    }
    trial->kernel = kernel;
    trial->launches++;
    heddle_launch(launcher, list_find(trial->program->gpu->kernels, kernel));
}

// Runs host code: a prologue, which has no launches, or a plan's.
static void interpret(const Stmt *stmt, HeddleValue *values, HeddleLauncher *launcher)
{
    Trial *trial = trial_of(values);
    if (stmt == NULL || trial->launches > MOST_LAUNCHES)
        return;
    if (stmt->kind == STMT_BLOCK) {
        FOR_EACH (const Stmt, child, stmt->children)
            interpret(child, values, launcher);
    } else if (stmt->kind == STMT_DECLARE && stmt->declare.value != NULL) {
        bind_value(trial->bindings, stmt->declare.variable,
                   evaluate(stmt->declare.value, trial->bindings));
    } else if (stmt->kind == STMT_ASSIGN) {
        bind_value(trial->bindings, stmt->assign.target->variable,
                   evaluate(stmt->assign.value, trial->bindings));
    } else if (stmt->kind == STMT_UPDATE) {
        interpret(update_spelled_out(stmt), values, launcher);
    } else if (stmt->kind == STMT_IF) {
        bool holds = whole(trial, stmt->branch.condition);
        interpret(holds ? stmt->branch.then : stmt->branch.otherwise, values, launcher);
    } else if (stmt->kind == STMT_FOR) {
        int64_t upper = whole(trial, stmt->loop.upper);
        for (int64_t at = whole(trial, stmt->loop.lower);
             at < upper && trial->launches <= MOST_LAUNCHES; at += whole(trial, stmt->loop.step)) {
            bind_value(trial->bindings, stmt->loop.counter, (double)at);
            interpret(stmt->loop.body, values, launcher);
        }
    } else if (stmt->kind == STMT_LAUNCH) {
        launch(stmt->kernel, values, launcher);
    }
}

static void run(HeddleValue *values, HeddleLauncher *launcher)
{
    trial_of(values)->launches = 0;
    interpret(trial_of(values)->program->gpu->host, values, launcher);
}

static const char *scheme_name(const Kernel *kernel, const Scheme *scheme)
{
    GString *name = arena_string();
    for (int i = 0; i < scheme->axis_count; i++) {
        const Axis *axis = list_at(kernel_all_axes(kernel), scheme->axes[i]);
        g_string_append_printf(name, "%s%s in %d", i > 0 ? ", " : "", axis->counter->name,
                               scheme->pieces[i]);
    }
    return name->str;
}

static const char *why_whole(const Kernel *kernel, bool has_rows)
{
    if (has_rows)
        return "its parts write boxes that overlap, and merging copies would cost more than it "
               "saves";
    if (kernel_divisible_axes(kernel) != 0)
        return "it has too few points";
    if (list_count(kernel->sum_axes) == 0)
        return "it is serial";
    return kernel->is_ordered ? "its sum must keep its order"
                              : "its totals are not simply folded into an array";
}

// Prints the table of each kernel's first launch.
static void observe(Calculation *calculation, const SchemeRow *row, bool is_chosen)
{
    Trial *trial = (Trial *)calculation;
    const Kernel *kernel = trial->kernel;
    const char *name = scheme_name(kernel, &row->scheme);
    if (list_has(trial->tabulated, kernel))
        return;
    if (!is_chosen && row->is_legal)
        g_string_append_printf(trial->rows, "    %-32s %16.0f %16.0f\n", name, row->cost,
                               row->largest_bytes);
    else if (!is_chosen)
        g_string_append_printf(trial->rows, "    %-32s %33s\n", name, "writes overlap");
    if (!is_chosen)
        return;
    list_add(trial->tabulated, kernel);
    g_string_append_printf(trial->text, "  kernel %s (line %d)", kernel->name,
                           kernel->location.line);
    if (row->scheme.axis_count == 0)
        g_string_append_printf(trial->text, " runs on one device: %s\n",
                               why_whole(kernel, trial->rows->len > 0));
    else
        g_string_append_printf(trial->text, " is cut by %s\n    %-32s %16s %16s\n%s", name,
                               "scheme", "cost in bytes", "largest part", trial->rows->str);
    g_string_truncate(trial->rows, 0);
}

static HeddleArray array_table_entry(const Array *array)
{
    HeddleArray entry = {.name = array->name,
                         .size = (int)array->element->size,
                         .rank = array->rank,
                         .family = array->family != NULL,
                         .is_temporary = array->storage == STORAGE_TEMPORARY,
                         .is_dead_after = array->is_dead_after};
    for (int d = array->table_depth; d < array->rank; d++)
        entry.gpu_fixed_strides |= !window_stride_is_passed(array, d, ROUTINE_GPU) << d;
    return entry;
}

static void calculate(Trial *trial, HeddleValue *values, int device_count)
{
    static const HeddleModule MODULE = {0};
    static const HeddleVariant VARIANT = {"", 0, NULL};
    const Plan *plan = trial->program->gpu;
    const List *footprints[] = {trial->program->footprints, plan->footprints};
    for (size_t i = 0; i < G_N_ELEMENTS(footprints); i++)
        FOR_EACH (const Footprint, footprint, footprints[i])
            list_add_once(trial->arrays, footprint->array);
    HeddleArray *arrays = ARENA_ARRAY(HeddleArray, list_count(trial->arrays));
    for (int i = 0; i < list_count(trial->arrays); i++)
        arrays[i] = array_table_entry(list_at(trial->arrays, i));
    HeddleKernel *kernels = ARENA_ARRAY(HeddleKernel, list_count(plan->kernels));
    for (int i = 0; i < list_count(plan->kernels); i++) {
        const Kernel *kernel = list_at(plan->kernels, i);
        kernels[i] = (HeddleKernel){kernel->name,
                                    0,
                                    list_count(kernel->axes),
                                    list_count(kernel->sum_axes),
                                    kernel_divisible_axes(kernel),
                                    touch_kernel,
                                    set_up,
                                    1,
                                    &VARIANT,
                                    true};
    }
    HeddlePlan gpu = {touch_plan, estimate, run, list_count(plan->kernels), kernels, NULL, 0};
    HeddleRegion region = {.module = &MODULE,
                           .value_count = BOX_VALUES + 1,
                           .array_count = list_count(trial->arrays),
                           .arrays = arrays,
                           .describe = describe,
                           .gpu = &gpu};
    heddle_calculate(&region, values, device_count, &trial->calculation);
}

// An integer that comes from the user's function or memory takes the size of its name.
static void give_size(Trial *trial, const Variable *variable, GHashTable *sizes, List *used)
{
    if (variable->type->kind != TYPE_INTEGER)
        return;
    const double *given = g_hash_table_lookup(sizes, variable->name);
    bind_value(trial->bindings, variable, given != NULL ? *given : DEFAULT_SIZE);
    list_add(used, given != NULL ? given : (const void *)variable);
    g_string_append_printf(trial->text, " %s=%.0f", variable->name, given ? *given : DEFAULT_SIZE);
}

static void bind_entry(Trial *trial, HeddleValue *values, GHashTable *sizes, List *used)
{
    const Region *region = trial->program->region;
    FOR_EACH (const Capture, capture, region->captures)
        if (capture->is_read)
            give_size(trial, capture->variable, sizes, used);
    FOR_EACH (Stmt, stmt, stmt_children(region->prologue)) {
        if (stmt->kind == STMT_DECLARE && list_count(stmt_find_exprs(stmt, EXPR_INTRINSIC)) > 0)
            give_size(trial, stmt->declare.variable, sizes, used);
        else
            interpret(stmt, values, NULL);
    }
}

static void print_totals(const Trial *trial)
{
    const Calculation *calculation = &trial->calculation;
    const Counts *counts = &calculation->counts;
    if (calculation->refusal[0] != '\0') {
        g_string_append_printf(trial->text, "  cannot be worked out: %s\n", calculation->refusal);
        return;
    }
    if (trial->launches > MOST_LAUNCHES)
        g_string_append_printf(trial->text, "  the bytes are those of the first %d launches\n",
                               trial->launches);
    g_string_append_printf(trial->text,
                           "  bytes: %" PRId64 " to devices, %" PRId64 " from devices, %" PRId64
                           " between devices, %" PRId64 " at most on one\n"
                           "  model of H100s: %.3f ms in kernels and launches, %.3f ms in copies\n",
                           counts->bytes_to_device, counts->bytes_from_device,
                           counts->bytes_between_devices, counts->peak_device_bytes,
                           (counts->seconds - calculation->copy_seconds) * 1e3,
                           calculation->copy_seconds * 1e3);
}

static void report_program(const Program *program, int device_count, GHashTable *sizes, List *used,
                           GString *text)
{
    Trial trial = {.calculation.observe = observe,
                   .program = program,
                   .arrays = list_new(),
                   .bindings = table_new(),
                   .tabulated = list_new(),
                   .rows = arena_string(),
                   .text = text};
    HeddleValue values[BOX_VALUES + 1] = {[BOX_VALUES].pointer = &trial};
    const Region *region = program->region;
    g_string_append_printf(text, "\n%s:%d: one call in %s, on %d device%s, with",
                           region->location.file, region->location.line, region->function,
                           device_count, device_count > 1 ? "s" : "");
    size_t length = text->len;
    bind_entry(&trial, values, sizes, used);
    g_string_append(text, text->len == length ? " its fixed sizes\n" : "\n");
    calculate(&trial, values, device_count);
    print_totals(&trial);
}

const char *report_devices(const Module *module, int device_count, const List *sizes,
                           const char **error)
{
    GHashTable *by_name = table_new_by_name();
    FOR_EACH (const char, size, sizes) {
        double *value = ARENA_NEW(double);
        const char *equals = strchr(size, '=');
        *value = g_ascii_strtod(equals + 1, NULL);
        g_hash_table_insert(by_name, arena_printf("%.*s", (int)(equals - size), size), value);
    }
    GString *text = arena_string();
    List *used = list_new();
    FOR_EACH (const Program, program, module->programs)
        if (!stmt_is_empty(program->region->body)) // Else it is a CUDA kernel as written.
            report_program(program, device_count, by_name, used, text);
    GHashTableIter next;
    g_hash_table_iter_init(&next, by_name);
    for (void *name, *value; g_hash_table_iter_next(&next, &name, &value);) {
        if (!list_has(used, value)) {
            *error = arena_printf("no region of %s reads an integer named '%s'", module->path,
                                  (const char *)name);
            return NULL;
        }
    }
    return text->str;
}
