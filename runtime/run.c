// A call of a region from start to end: describe it, choose where it runs, guard it, run it there,
// and fall back if that cannot be done.
#include "call.h"

#include "check.h"
#include "number.h"
#include "residency.h"
#include "target.h"
#include "tuning.h"

#include <errno.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static const char TOO_SMALL[] = "too little work to gain from";

// Finds the arrays that the program itself put in a CUDA device's memory. When a clause has failed
// there are no layouts, so any value might be such a pointer.
static void find_device_pointers(Call *call, bool is_described)
{
    const HeddleRegion *region = call->region;
    bool has_driver = call->state->has_user_cuda || call->state->cuda.real_count > 0;
    if (!has_driver || call->state->has_lost_devices)
        return;
    for (int i = 0; i < region->value_count && !is_described && call->cuda_owner < 0; i++)
        call->cuda_owner = heddle_cuda_owner(call->values[i].pointer);
    for (int i = 0; i < region->array_count && is_described; i++) {
        const HeddleFootprint *footprint = &call->footprints[i];
        if (region->arrays[i].is_cell ||
            !(footprint->read.is_touched || footprint->written.is_touched))
            continue;
        int owner = heddle_cuda_owner(call->layouts[i].base);
        call->arrays[i].is_on_device =
            owner >= 0 ||
            (call->thread->is_managed != NULL && call->thread->is_managed(call->layouts[i].base));
        if (owner >= 0 && call->cuda_owner >= 0 && owner != call->cuda_owner)
            heddle_fail("%s: its arrays are on two CUDA devices, %d and %d", region->function,
                        call->cuda_owner, owner);
        call->cuda_owner = GREATEST(call->cuda_owner, owner);
    }
}

static void open_record(Call *call, const HeddlePlan *plan, const char *device, DeviceModel model,
                        int count)
{
    HeddleCost cost = {0};
    call->counts = (Counts){0};
    call->record = heddle_record(call->region, plan, device, NULL);
    if (call->record == NULL)
        return;
    plan->estimate(call->values, &cost);
    double rate = heddle_uses_doubles(call->region) ? model.double_rate : model.float_rate;
    call->counts = (Counts){.operations = cost.operations,
                            .kernel_bytes = cost.bytes,
                            .model_rate = rate * count,
                            .model_bandwidth = model.bandwidth * count};
}

static bool run_on_cpu(Call *call, int threads)
{
    if (call->region->cpu == NULL)
        return heddle_refuse(call, "the program has no CPU code for it");
    heddle_acquire_footprints(call);
    open_record(call, call->region->cpu, "cpu",
                heddle_cpu_model(threads, call->state->settings.cpu_level), 1);
    return heddle_run_on_cpu(call, threads);
}

static bool run_on_devices(Call *call, const Target *target)
{
    const HeddlePlan *plan = heddle_device_plan(call, target->fleet);
    if (plan == NULL)
        return heddle_refuse(call, "the program has no device code for it");
    // Uneven rows are gathered and scattered on the host.
    for (int i = 0; i < call->region->array_count; i++)
        if (call->arrays[i].has_uneven_rows)
            heddle_acquire_array(call, i);
    Device *devices[MAX_DEVICES];
    pthread_mutex_lock(&call->state->device_lock);
    for (int i = 0; i < target->count; i++)
        devices[i] = heddle_fleet_start(target->fleet, target->first + i);
    const Device *first = target->fleet->devices[target->first];
    open_record(call, plan, first->backend->name, first->model, target->count);
    bool has_run = heddle_run_on_devices(call, plan, devices, target->count);
    pthread_mutex_unlock(&call->state->device_lock);
    return has_run;
}

// Says each thing once, however often the region is called.
static void warn_of_fallback(const Call *call)
{
    static _Thread_local char said[MESSAGE_SIZE];
    if (strcmp(said, call->reason) != 0)
        heddle_warn("%s; %s runs on the CPU instead", call->reason, call->region->function);
    memcpy(said, call->reason, sizeof said);
}

static bool run_at(Call *call, const Target *target)
{
    if (target->site == SITE_CPU || target->fleet == NULL)
        return run_on_cpu(call, target->count);
    if (run_on_devices(call, target))
        return true;
    // The model counts no halos, and no arrays that every device needs.
    Target wider = *target;
    wider.count = heddle_count_gpus(target->fleet);
    if (call->lacks_room && call->state->settings.device_count == 0 && call->cuda_owner < 0 &&
        wider.count > target->count && run_on_devices(call, &wider))
        return true;
    if (call->state->settings.mode != MODE_AUTO || call->cuda_owner >= 0)
        heddle_fail("%s: %s", call->region->function, call->reason);
    warn_of_fallback(call);
    return run_on_cpu(call, heddle_thread_limit());
}

// Later calls that are no larger need not ask again, unless the answer may change.
static void remember_small(const Call *call)
{
    double iterations = call->iterations;
    if (!call->state->may_use_devices && !omp_in_parallel() && !heddle_has_unbounded_array(call) &&
        iterations > HEDDLE_SMALL_ITERATIONS && iterations <= 64 * HEDDLE_SMALL_ITERATIONS)
        __atomic_store(call->region->small_iterations, &iterations, __ATOMIC_RELAXED);
}

static bool has_no_veto(Call *call)
{
    for (int i = 0; i < call->region->array_count; i++) {
        const HeddleArray *cell = &call->region->arrays[i];
        if (cell->veto == HEDDLE_BIT_OR && *(const int *)call->layouts[i].base != 0)
            return heddle_refuse(call, "the nest met a bad pivot, so its work was undone");
        if (cell->veto == HEDDLE_NO_OPERATOR || cell->veto == HEDDLE_BIT_OR)
            continue;
        double value = heddle_number_load(cell, call->layouts[i].base).f64;
        if (!(cell->veto == HEDDLE_MAXIMUM ? value < INFINITY : value > -INFINITY))
            return heddle_refuse(call, "'%s' met a NaN or an infinity, so its order matters",
                                 cell->name);
    }
    return true;
}

static bool accelerate(Call *call)
{
    const Settings *settings = &call->state->settings;
    if (call->iterations > HEDDLE_SMALL_ITERATIONS)
        heddle_look_for_user_cuda();
    bool is_described = heddle_describe(call) && heddle_start_row_order(call);
    find_device_pointers(call, is_described);
    if (call->cuda_owner >= 0)
        heddle_note_user_cuda();
    if (!is_described)
        return false;
    if (settings->mode == MODE_OFF && call->cuda_owner < 0 && !call->thread->is_as_written)
        return heddle_refuse(call, "HEDDLE_DEVICE is off");
    Target target = heddle_choose_target(call);
    if (target.site == SITE_ORIGINAL) {
        remember_small(call);
        // The guard only tells which resident data the original needs.
        if (call->thread->buffers != NULL && !heddle_has_unbounded_array(call))
            heddle_guard(call, false);
        return heddle_refuse(call, "%s", TOO_SMALL);
    }
    bool checks = settings->checks && call->cuda_owner < 0 && !call->thread->is_as_written;
    if (!heddle_guard(call, target.site == SITE_DEVICE || checks || settings->tuning_path != NULL))
        return false;
    if (settings->tuning_path != NULL)
        heddle_tune_predictions(call);
    if (checks)
        heddle_check_before(call);
    return run_at(call, &target) && has_no_veto(call);
}

static HeddleOutcome leave_to_original(Thread *thread, const HeddleRegion *region,
                                       const char *reason)
{
    heddle_record_add(heddle_record(region, NULL, "original", reason), &(Counts){.calls = 1});
    if (thread->scope == NULL || thread->keeps != NULL)
        return HEDDLE_RUN_ORIGINAL;
    // The original may call functions with regions of their own, which must leave nothing behind.
    thread->originals++;
    return HEDDLE_RUN_AND_FINISH;
}

// On its way out, the original may touch memory that no footprint covers.
static bool may_leave_early(const HeddleRegion *region)
{
    for (int i = 0; i < region->array_count; i++)
        if (region->arrays[i].veto == HEDDLE_BIT_OR)
            return true;
    return false;
}

static HeddleOutcome run_call(Call *call)
{
    bool is_timed = call->state->settings.statistics_path != NULL;
    double start = is_timed ? heddle_seconds() : 0;
    heddle_verify_promises(call->thread);
    bool has_run = accelerate(call);
    heddle_finish_row_order(call, has_run);
    if (has_run) {
        call->counts.calls = 1;
        call->counts.seconds = is_timed ? heddle_seconds() - start : 0;
        heddle_record_add(call->record, &call->counts);
        if (call->thread->check == NULL)
            return HEDDLE_DONE;
        heddle_check_after(call);
        call->thread->originals++;
        return HEDDLE_RUN_AND_CHECK;
    }
    if (call->cuda_owner >= 0)
        heddle_fail("%s was given a pointer to device memory, but cannot run on the device: %s",
                    call->region->function, call->reason);
    heddle_check_discard(call->thread);
    // A CUDA launch goes on to the kernel's next form, which fetches what it needs.
    if (call->thread->keeps != NULL)
        return leave_to_original(call->thread, call->region, call->reason);
    if (call->is_guarded && !may_leave_early(call->region))
        heddle_acquire_footprints(call);
    else
        heddle_give_back(call->thread, true);
    return leave_to_original(call->thread, call->region, call->reason);
}

HeddleOutcome heddle_run(const HeddleRegion *region, HeddleValue *values, const HeddlePeek *peeks,
                         double iterations)
{
    int saved_errno = errno;
    State *state = heddle_state();
    Thread *thread = heddle_thread();
    const Settings *settings = &state->settings;
    HeddleOutcome outcome = HEDDLE_RUN_ORIGINAL;
    if (thread->check != NULL) {
        // This call is a part of an original that is being checked.
    } else if (iterations <= HEDDLE_SMALL_ITERATIONS && settings->mode == MODE_AUTO &&
               !settings->checks && !state->has_user_cuda && thread->buffers == NULL &&
               (thread->keeps == NULL || !state->may_use_devices)) {
        outcome = leave_to_original(thread, region, TOO_SMALL);
    } else {
        HeddleLayout layouts[region->array_count];
        HeddleFootprint footprints[region->array_count];
        CallArray arrays[region->array_count];
        memset(layouts, 0, sizeof layouts);
        memset(footprints, 0, sizeof footprints);
        memset(arrays, 0, sizeof arrays);
        Call call = {region, values,  peeks,      iterations, state,
                     thread, layouts, footprints, arrays,     .cuda_owner = -1};
        outcome = run_call(&call);
    }
    errno = saved_errno;
    return outcome;
}

void heddle_leave_original(const int *outcome)
{
    if (*outcome == HEDDLE_RUN_AND_FINISH || *outcome == HEDDLE_RUN_AND_CHECK)
        heddle_finish_original();
}

void heddle_finish_original(void)
{
    Thread *thread = heddle_thread();
    thread->originals--;
    heddle_check_compare(thread);
    if (thread->originals == 0)
        heddle_note_promises(thread);
}

// A run that reaches no region still replaces the statistics. Heddle's own tools use other parts of
// the runtime but not this file, so they leave the statistics alone.
__attribute__((constructor)) static void arrange_statistics(void)
{
    if (getenv("HEDDLE_STATS") != NULL && heddle_state()->settings.statistics_path != NULL)
        atexit(heddle_write_statistics);
}
