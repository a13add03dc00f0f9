// Saves, restores and compares what a region writes. Integers must be equal. Floats may differ by a
// bound that follows their type, the operations behind each element and the size of the data.
#include "check.h"

#include "number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_REPORTED = 5
};

typedef struct {
    const HeddleArray *type;
    CallArray array;
    HeddleBox box;
    char *before, *accelerated; // The box's elements, packed
} CheckedArray;

typedef struct Check {
    const HeddleRegion *region;
    double operations;
    bool compounds;     // Sums of one step go into the next
    double input_scale; // The mean size of the largest float input
    bool uses_floats;   // So even doubles may hold results of that precision
    int differences;
    int count;
    CheckedArray arrays[];
} Check;

#define FOR_EACH_ELEMENT(subscripts, box, rank)                                                    \
    for (bool is_inside = heddle_box_first(box, rank, subscripts); is_inside;                      \
         is_inside = heddle_box_next(box, rank, subscripts))

static void *element(const CallArray *array, const int64_t *subscripts)
{
    return (void *)heddle_element_address(array, subscripts);
}

static char *save(const CheckedArray *checked)
{
    int size = checked->type->size, rank = checked->type->rank;
    char *saved = heddle_allocate((size_t)heddle_box_volume(&checked->box, rank), size);
    char *next = saved;
    int64_t subscripts[HEDDLE_MAX_RANK];
    FOR_EACH_ELEMENT (subscripts, &checked->box, rank) {
        memcpy(next, element(&checked->array, subscripts), size);
        next += size;
    }
    return saved;
}

// Only what the kernels changed.
static void restore(const CheckedArray *checked)
{
    int size = checked->type->size;
    int64_t subscripts[HEDDLE_MAX_RANK], at = 0;
    FOR_EACH_ELEMENT (subscripts, &checked->box, checked->type->rank) {
        if (memcmp(checked->before + at, checked->accelerated + at, size) != 0)
            memcpy(element(&checked->array, subscripts), checked->before + at, size);
        at += size;
    }
}

static double mean_size(const HeddleArray *type, const CallArray *array, const HeddleBox *box)
{
    double total = 0, count = 0;
    int64_t subscripts[HEDDLE_MAX_RANK];
    FOR_EACH_ELEMENT (subscripts, box, type->rank) {
        double value = heddle_number_load(type, element(array, subscripts)).f64;
        total += isfinite(value) ? fabs(value) : 0;
        count++;
    }
    return count > 0 ? total / count : 0;
}

static bool sums_repeatedly(const Call *call, const HeddlePlan *plan)
{
    HeddleCost cost = {0};
    bool has_sums = false;
    for (int i = 0; plan != NULL && i < plan->kernel_count; i++)
        has_sums |= plan->kernels[i].sum_axis_count > 0;
    if (has_sums)
        plan->estimate(call->values, &cost);
    return has_sums && cost.launches > plan->kernel_count;
}

void heddle_check_before(Call *call)
{
    const HeddleRegion *region = call->region;
    Check *check = heddle_allocate(1, sizeof *check + region->array_count * sizeof(CheckedArray));
    HeddleCost cost = {0};
    (region->cpu != NULL ? region->cpu : region->gpu)->estimate(call->values, &cost);
    check->region = region;
    check->operations = cost.operations;
    check->compounds = sums_repeatedly(call, region->cpu) || sums_repeatedly(call, region->gpu);
    for (int i = 0; i < region->array_count; i++) {
        const HeddleArray *type = &region->arrays[i];
        const HeddleFootprint *footprint = &call->footprints[i];
        bool is_real = type->kind == HEDDLE_REAL;
        check->uses_floats |= is_real && type->size == 4;
        // What a region both reads and writes may start as garbage.
        if (is_real && !footprint->written.is_touched)
            check->input_scale =
                fmax(check->input_scale, mean_size(type, &call->arrays[i], &footprint->read));
        if (!footprint->written.is_touched || type->is_cell)
            continue;
        CheckedArray *checked = &check->arrays[check->count++];
        *checked = (CheckedArray){type, call->arrays[i], footprint->written, NULL, NULL};
        checked->before = save(checked);
    }
    call->thread->check = check;
}

void heddle_check_after(Call *call)
{
    Check *check = call->thread->check;
    for (int i = 0; i < check->count; i++)
        check->arrays[i].accelerated = save(&check->arrays[i]);
    for (int i = 0; i < check->count; i++)
        restore(&check->arrays[i]);
}

static double relative_bound(const Check *check, int size, double elements)
{
    double tolerance = heddle_state()->settings.check_tolerance;
    if (tolerance >= 0)
        return tolerance;
    size = check->uses_floats ? 4 : size;
    double bound = heddle_rounding_bound(size, check->operations / elements);
    if (!check->compounds)
        return bound;
    // Every rounding of the region may then reach each element. Half the digits must still agree.
    return fmax(bound, fmin(heddle_rounding_bound(size, check->operations),
                            sqrt(heddle_rounding_bound(size, 0))));
}

static void report(Check *check, const char *name, const char *index, HeddleNumberKind kind,
                   HeddleValue expected, HeddleValue actual)
{
    if (check->differences++ >= MOST_REPORTED)
        return;
    char values[2][32];
    for (int i = 0; i < 2; i++) {
        HeddleValue value = i == 0 ? actual : expected;
        if (kind == HEDDLE_REAL)
            snprintf(values[i], sizeof values[i], "%.17g", value.f64);
        else
            snprintf(values[i], sizeof values[i], kind == HEDDLE_SIGNED ? "%" PRId64 : "%" PRIu64,
                     value.i64);
    }
    fprintf(stderr, "%s:%d: error: %s%s is %s, but the original gives %s\n",
            check->region->module->path, check->region->line, name, index, values[0], values[1]);
}

static void report_element(Check *check, const HeddleArray *type, const int64_t *subscripts,
                           HeddleValue expected, HeddleValue actual)
{
    char index[HEDDLE_MAX_RANK * 24] = "";
    for (int d = 0, length = 0; d < type->rank; d++)
        length += snprintf(index + length, sizeof index - length, "[%" PRId64 "]", subscripts[d]);
    report(check, type->name, index, type->kind, expected, actual);
}

// How far results are from the original's, where predicted values reach them.
typedef struct {
    double count, total, largest, total_size;
} Errors;

static void add_error(Errors *errors, double expected, double actual)
{
    bool is_same = expected == actual || (isnan(expected) && isnan(actual));
    double error = is_same ? 0 : fabs(actual - expected);
    errors->count++;
    errors->total += error;
    errors->largest = isnan(error) || error > errors->largest ? error : errors->largest;
    errors->total_size += isfinite(expected) ? fabs(expected) : 0;
}

static void report_errors(const Check *check, const char *name, Errors errors)
{
    fprintf(stderr,
            "%s:%d: remark: %s is approximate: mean error %.4g (%.3g%%), largest error %.4g\n",
            check->region->module->path, check->region->line, name,
            errors.total / fmax(errors.count, 1),
            errors.total_size > 0 ? 100 * errors.total / errors.total_size : 0, errors.largest);
}

static void measure(const Check *check, const CheckedArray *checked)
{
    const HeddleArray *type = checked->type;
    Errors errors = {0};
    int64_t subscripts[HEDDLE_MAX_RANK], at = 0;
    FOR_EACH_ELEMENT (subscripts, &checked->box, type->rank) {
        HeddleValue expected = heddle_number_load(type, element(&checked->array, subscripts));
        HeddleValue actual = heddle_number_load(type, checked->accelerated + at);
        add_error(&errors, heddle_number_as_real(type->kind, expected),
                  heddle_number_as_real(type->kind, actual));
        at += type->size;
    }
    report_errors(check, type->name, errors);
}

// Gives false, and does nothing, for a scalar that no predicted value reaches.
static bool measure_scalar(const Check *check, const char *name, double expected, double actual)
{
    for (int i = 0; i < check->region->array_count; i++) {
        const HeddleArray *array = &check->region->arrays[i];
        if (array->is_cell && array->is_approximate && strcmp(array->name, name) == 0) {
            Errors errors = {0};
            add_error(&errors, expected, actual);
            report_errors(check, name, errors);
            return true;
        }
    }
    return false;
}

static void compare(Check *check, const CheckedArray *checked)
{
    const HeddleArray *type = checked->type;
    bool is_real = type->kind == HEDDLE_REAL;
    double bound = relative_bound(check, type->size, heddle_box_volume(&checked->box, type->rank));
    double scale =
        is_real ? fmax(check->input_scale, mean_size(type, &checked->array, &checked->box)) : 0;
    int64_t subscripts[HEDDLE_MAX_RANK], at = 0;
    FOR_EACH_ELEMENT (subscripts, &checked->box, type->rank) {
        HeddleValue expected = heddle_number_load(type, element(&checked->array, subscripts));
        HeddleValue actual = heddle_number_load(type, checked->accelerated + at);
        if (is_real ? !heddle_reals_agree(expected.f64, actual.f64, bound, scale)
                    : expected.u64 != actual.u64)
            report_element(check, type, subscripts, expected, actual);
        at += type->size;
    }
}

void heddle_check_integer(const char *name, long expected, long actual)
{
    if (!measure_scalar(heddle_thread()->check, name, (double)expected, (double)actual) &&
        expected != actual)
        report(heddle_thread()->check, name, "", HEDDLE_SIGNED, (HeddleValue){.i64 = expected},
               (HeddleValue){.i64 = actual});
}

void heddle_check_real(const char *name, double expected, double actual, int size)
{
    Check *check = heddle_thread()->check;
    if (!measure_scalar(check, name, expected, actual) &&
        !heddle_reals_agree(expected, actual, relative_bound(check, size, 1), check->input_scale))
        report(check, name, "", HEDDLE_REAL, (HeddleValue){.f64 = expected},
               (HeddleValue){.f64 = actual});
}

void heddle_check_discard(Thread *thread)
{
    Check *check = thread->check;
    for (int i = 0; check != NULL && i < check->count; i++) {
        free(check->arrays[i].before);
        free(check->arrays[i].accelerated);
    }
    free(check);
    thread->check = NULL;
}

void heddle_check_compare(Thread *thread)
{
    Check *check = thread->check;
    if (check == NULL)
        return;
    for (int i = 0; i < check->count; i++) {
        const CheckedArray *checked = &check->arrays[i];
        if (checked->type->is_dead_after)
            continue;
        if (checked->type->is_approximate)
            measure(check, checked);
        else
            compare(check, checked);
    }
    if (check->differences > 0)
        heddle_fail("the check of %s found %d difference%s", check->region->function,
                    check->differences, check->differences > 1 ? "s" : "");
    heddle_check_discard(thread);
}
