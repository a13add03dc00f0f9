// Needs a planned program and sizes; gives the runtime's cost calculator a region whose functions
// evaluate the plan's trees, and notes what it weighs and chooses.
#include "report/trial.h"

#include "emit/host_split.h"
#include "emit/signature.h"
#include "ir/walk.h"
#include "report/evaluate.h"
#include "report/requests.h"

#include "ledger.h"

#include <string.h>

enum {
    DEFAULT_SIZE = 1024,
    MOST_LAUNCHES = 4096,
    BOX_VALUES = 64,
};

// A call with made-up arrays. Its address is the last of the call's values.
typedef struct {
    Calculation calculation;
    Outcome *outcome;
    const Question *question;
    const Program *program;
    List *arrays;
    GHashTable *bindings;
    HeddleValue *values;
    const Kernel *kernel; // Being launched
    int launches, runs;
    List *rows; // SchemeRow: those weighed for it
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

static bool has_seen_enough(const Trial *trial)
{
    return trial->launches > MOST_LAUNCHES ||
           (!trial->question->counts_bytes &&
            list_count(trial->outcome->splits) == list_count(trial->program->gpu->kernels));
}

// Runs host code: a prologue, which has no launches, or a plan's. Without a launcher, it only adds
// up what launches request.
static void interpret(const Stmt *stmt, HeddleValue *values, HeddleLauncher *launcher)
{
    Trial *trial = trial_of(values);
    if (stmt == NULL || has_seen_enough(trial))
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
        for (int64_t at = whole(trial, stmt->loop.lower); at < upper && !has_seen_enough(trial);
             at += whole(trial, stmt->loop.step)) {
            bind_value(trial->bindings, stmt->loop.counter, (double)at);
            interpret(stmt->loop.body, values, launcher);
        }
    } else if (stmt->kind == STMT_LAUNCH && launcher == NULL) {
        trial->launches++;
        trial->outcome->requested_bytes += requests_of_launch(stmt->kernel, trial->bindings);
    } else if (stmt->kind == STMT_LAUNCH) {
        launch(stmt->kernel, values, launcher);
    }
}

// The first run on several devices is the rehearsal, which cuts the launches and moves nothing.
static void run(HeddleValue *values, HeddleLauncher *launcher)
{
    const Question *question = trial_of(values)->question;
    if (!question->counts_bytes && (trial_of(values)->runs++ > 0 || question->device_count == 1))
        return;
    trial_of(values)->launches = 0;
    interpret(trial_of(values)->program->gpu->host, values, launcher);
}

const char *scheme_name(const Kernel *kernel, const Scheme *scheme)
{
    GString *name = arena_string();
    for (int i = 0; i < scheme->axis_count; i++) {
        const Axis *axis = list_at(kernel_all_axes(kernel), scheme->axes[i]);
        g_string_append_printf(name, "%s%s in %d", i > 0 ? ", " : "", axis->counter->name,
                               scheme->pieces[i]);
    }
    return name->str;
}

const KernelSplit *outcome_split(const Outcome *outcome, const Kernel *kernel)
{
    FOR_EACH (const KernelSplit, split, outcome->splits)
        if (split->kernel == kernel)
            return split;
    return NULL;
}

static List *cut_parts(const Trial *trial, const Scheme *scheme)
{
    List *parts = list_new();
    double speeds[MAX_DEVICES];
    for (int part = 0; part < MAX_DEVICES; part++)
        speeds[part] = 1;
    for (int part = 0; part < heddle_scheme_parts(scheme); part++) {
        HeddleValue box[BOX_VALUES + 1];
        memcpy(box, trial->values, sizeof box);
        HeddleFootprint *footprints = ARENA_ARRAY(HeddleFootprint, list_count(trial->arrays));
        if (heddle_scheme_cut(scheme, speeds, part, box))
            touch_kernel(box, footprints);
        list_add(parts, footprints);
    }
    return parts;
}

// Keeps the table of each kernel's first launch.
static void observe(Calculation *calculation, const SchemeRow *row, bool is_chosen)
{
    Trial *trial = (Trial *)calculation;
    if (outcome_split(trial->outcome, trial->kernel) != NULL)
        return;
    if (!is_chosen) {
        list_add(trial->rows, arena_copy(row, sizeof *row));
        return;
    }
    KernelSplit split = {trial->kernel, trial->rows, row->scheme, cut_parts(trial, &row->scheme)};
    list_add(trial->outcome->splits, arena_copy(&split, sizeof split));
    trial->rows = list_new();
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

static void calculate(Trial *trial)
{
    static const HeddleModule MODULE = {0};
    static const HeddleVariant VARIANT = {"", 0, NULL};
    const Plan *plan = trial->program->gpu;
    const List *footprints[] = {trial->program->footprints, plan->footprints};
    for (size_t i = 0; i < G_N_ELEMENTS(footprints); i++)
        FOR_EACH (const Footprint, footprint, footprints[i])
            list_add_once(trial->arrays, footprint->array);
    HeddleArray *arrays = ARENA_ARRAY(HeddleArray, list_count(trial->arrays));
    for (int i = 0; i < list_count(trial->arrays); i++) {
        arrays[i] = array_table_entry(list_at(trial->arrays, i));
        arrays[i].is_dead_after &= trial->question->counts_bytes;
    }
    HeddleKernel *kernels = ARENA_ARRAY(HeddleKernel, list_count(plan->kernels));
    for (int i = 0; i < list_count(plan->kernels); i++) {
        const Kernel *kernel = list_at(plan->kernels, i);
        kernels[i] = (HeddleKernel){.name = kernel->name,
                                    .axis_count = list_count(kernel->axes),
                                    .sum_axis_count = list_count(kernel->sum_axes),
                                    .divisible_axes = kernel_divisible_axes(kernel),
                                    .touch = touch_kernel,
                                    .set_up = set_up,
                                    .variant_count = 1,
                                    .variants = &VARIANT,
                                    .writes_apart = true};
    }
    HeddlePlan gpu = {touch_plan, estimate, run, list_count(plan->kernels), kernels, NULL, 0};
    HeddleRegion region = {.module = &MODULE,
                           .value_count = BOX_VALUES + 1,
                           .array_count = list_count(trial->arrays),
                           .arrays = arrays,
                           .describe = describe,
                           .gpu = &gpu};
    heddle_calculate(&region, trial->values, trial->question->device_count, &trial->calculation);
}

// An integer that comes from the user's function or memory takes the size of its name.
static void give_size(Trial *trial, const Variable *variable, GString *sizes)
{
    if (variable->type->kind != TYPE_INTEGER)
        return;
    double size = DEFAULT_SIZE;
    const char *start = arena_printf("%s=", variable->name);
    FOR_EACH (const char, given, trial->question->sizes) {
        if (g_str_has_prefix(given, start)) {
            size = g_ascii_strtod(given + strlen(start), NULL);
            list_add_once(trial->question->used_sizes, given);
        }
    }
    bind_value(trial->bindings, variable, size);
    g_string_append_printf(sizes, "%s%s%.0f", sizes->len ? " " : "", start, size);
}

static const char *bind_entry(Trial *trial)
{
    const Region *region = trial->program->region;
    GString *sizes = arena_string();
    FOR_EACH (const Capture, capture, region->captures)
        if (capture->is_read)
            give_size(trial, capture->variable, sizes);
    FOR_EACH (Stmt, stmt, stmt_children(region->prologue)) {
        if (stmt->kind == STMT_DECLARE && list_count(stmt_find_exprs(stmt, EXPR_INTRINSIC)) > 0)
            give_size(trial, stmt->declare.variable, sizes);
        else
            interpret(stmt, trial->values, NULL);
    }
    return sizes->len > 0 ? sizes->str : "its fixed sizes";
}

const Outcome *trial_run(const Program *program, const Question *question)
{
    Outcome *outcome = ARENA_NEW(Outcome);
    *outcome = (Outcome){.arrays = list_new(), .splits = list_new()};
    HeddleValue values[BOX_VALUES + 1] = {{0}};
    Trial trial = {.calculation.observe = observe,
                   .outcome = outcome,
                   .question = question,
                   .program = program,
                   .arrays = outcome->arrays,
                   .bindings = table_new(),
                   .values = values,
                   .rows = list_new()};
    values[BOX_VALUES].pointer = &trial;
    outcome->sizes = bind_entry(&trial);
    calculate(&trial);
    outcome->calculation = trial.calculation;
    outcome->launches = trial.launches;
    outcome->is_cut_short = trial.launches > MOST_LAUNCHES;
    if (question->counts_bytes && question->device_count == 1) {
        trial.launches = 0;
        bind_entry(&trial);
        requests_bind_device(program->gpu, trial.bindings);
        interpret(program->gpu->host, values, NULL);
    }
    return outcome;
}
