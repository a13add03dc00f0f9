// A call of a region from start to end: describe it, choose where it runs, guard it, run it there,
// and fall back if that cannot be done.
#include "call.h"

#include "check.h"
#include "number.h"
#include "residency.h"
#include "tuning.h"

#include <errno.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static const double DRIVER_START_SECONDS = 0.3;
static const double STEPS_PER_ROW = 100; // Of a table, in the guard
static const char TOO_SMALL[] = "too little work to gain from";

typedef struct {
    Site site;
    int count;
    Fleet *fleet;
    int first; // The index of the first device in the fleet
} Target;

static void lock_devices(State *state)
{
    pthread_mutex_lock(&state->device_lock);
}

static void unlock_devices(State *state)
{
    pthread_mutex_unlock(&state->device_lock);
}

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

static const HeddlePlan *device_plan(const Call *call, const Fleet *fleet)
{
    bool is_cpu = fleet != NULL && fleet->count > 0 && fleet->devices[0]->runs_cpu_routines;
    return is_cpu ? call->region->ranks : call->region->gpu;
}

// The devices that auto may use, which come first in their fleet.
static int count_gpus(const Fleet *fleet)
{
    int count = 0;
    while (count < fleet->real_count && heddle_device_works(fleet->devices[count]) &&
           (!fleet->devices[count]->is_cpu || fleet->devices[count]->runs_cpu_routines))
        count++;
    return count;
}

// Other ranks need the region's code, and their cores cannot follow this rank's row pointers.
static bool can_use_ranks(const Call *call)
{
    const State *state = call->state;
    if (state->ranks.count == 0 || state->has_lost_devices || call->cuda_owner >= 0 ||
        heddle_mpi_find_module(call->region->module->hash) == NULL)
        return false;
    for (int i = 0; i < call->region->array_count; i++)
        if (call->region->arrays[i].table_depth && state->ranks.devices[0]->runs_cpu_routines)
            return false;
    return true;
}

// Starts the drivers. NULL if they find nothing of use.
static Fleet *automatic_fleet(const Call *call)
{
    State *state = call->state;
    if (can_use_ranks(call))
        return &state->ranks;
    heddle_list_cuda(&state->cuda);
    if (count_gpus(&state->cuda) > 0)
        return &state->cuda;
    if (heddle_sees_gpu())
        heddle_list_opencl(&state->opencl);
    if (count_gpus(&state->opencl) > 0)
        return &state->opencl;
    __atomic_store_n(&state->may_use_devices, state->ranks.count > 0, __ATOMIC_RELAXED);
    return NULL;
}

static void count_bytes(const Call *call, Work *work)
{
    for (int i = 0; i < call->region->array_count; i++) {
        const HeddleArray *info = &call->region->arrays[i];
        const HeddleFootprint *footprint = &call->footprints[i];
        if (footprint->is_unbounded) {
            // At worst each iteration touches an element of its own.
            work->array_bytes += call->iterations * info->size;
            work->bytes_to_device += call->iterations * info->size;
            continue;
        }
        HeddleBox hull = footprint->read;
        heddle_box_join(&hull, &footprint->written, info->rank);
        double bytes = heddle_box_volume(&hull, info->rank) * info->size;
        bool is_needed = footprint->read.is_touched || !footprint->fills_written;
        Whereabouts found = {0};
        if (!info->table_depth && heddle_grid_holds(&call->arrays[i].grid, &hull))
            found = heddle_find_resident(call->thread, &call->arrays[i].grid, &hull);
        work->array_bytes += bytes;
        work->bytes_to_device += is_needed && !found.is_on_device ? bytes : 0;
        work->bytes_to_fetch += (double)found.bytes_not_on_host;
        if (!info->is_dead_after && !info->is_cell && found.bytes_not_on_host == 0)
            work->bytes_to_host += heddle_box_volume(&footprint->written, info->rank) * info->size;
    }
}

static double inspection_steps(const Call *call)
{
    bool inspects = call->region->inspect != NULL && heddle_has_unbounded_array(call);
    return (inspects ? call->region->inspection_steps(call->values) : 0) +
           STEPS_PER_ROW * heddle_row_count(call);
}

// `fleet` is NULL if its devices are not yet known, or if `considers_devices` is false.
static Choice predict(const Call *call, const Fleet *fleet, bool considers_devices)
{
    const Settings *settings = &call->state->settings;
    const HeddlePlan *plans[] = {call->region->cpu,
                                 considers_devices ? device_plan(call, fleet) : NULL};
    HeddleCost costs[2] = {{0}};
    for (int i = 0; i < 2; i++)
        if (plans[i] != NULL)
            plans[i]->estimate(call->values, &costs[i]);
    Work work = {.cpu = plans[0] ? &costs[0] : NULL,
                 .device = plans[1] ? &costs[1] : NULL,
                 .uses_doubles = heddle_uses_doubles(call->region),
                 .joins_steps = plans[1] != NULL && plans[1]->tile_room_slot > 0,
                 .inspection_steps = inspection_steps(call),
                 .stays_resident = call->thread->scope != NULL,
                 .forgone_seconds = call->thread->forgone_seconds};
    Machine machine = {.threads = heddle_thread_limit(), .cpu_level = settings->cpu_level};
    if (work.cpu == NULL && work.device == NULL)
        return (Choice){SITE_ORIGINAL, 1, 0, work.forgone_seconds};
    if (work.device == NULL)
        return heddle_choose(&machine, &work);
    count_bytes(call, &work);
    machine.device_count = fleet != NULL ? count_gpus(fleet) : 1;
    machine.device = fleet != NULL ? fleet->devices[0]->model : HEDDLE_FAST_DEVICE;
    bool is_started = __atomic_load_n(&call->state->cuda.is_listed, __ATOMIC_RELAXED);
    if (fleet == NULL && !is_started && !call->state->has_user_cuda)
        machine.start_seconds =
            settings->start_seconds >= 0 ? settings->start_seconds : DRIVER_START_SECONDS;
    if (settings->device_memory > 0)
        machine.device.memory = LEAST(machine.device.memory, (double)settings->device_memory);
    if (settings->device_count > 0 || fleet == NULL)
        machine.device.memory *= settings->device_count > 0 ? settings->device_count : MAX_DEVICES;
    return heddle_choose(&machine, &work);
}

// A small call that stays on the host must not wait for another thread's kernels, so the devices
// are locked only if the fastest imaginable would be used.
static Target choose_automatically(Call *call)
{
    State *state = call->state;
    bool considers_devices = __atomic_load_n(&state->may_use_devices, __ATOMIC_RELAXED);
    Choice choice = predict(call, NULL, considers_devices);
    Fleet *fleet = NULL;
    // A CUDA program's author has already chosen the GPU.
    bool wants_device = considers_devices && call->thread->keeps != NULL;
    if (choice.site == SITE_DEVICE || wants_device || can_use_ranks(call)) {
        lock_devices(state);
        fleet = automatic_fleet(call);
        choice = predict(call, fleet, fleet != NULL);
        if (wants_device && choice.device_count > 0)
            choice = (Choice){SITE_DEVICE, choice.device_count, choice.device_count, 0};
        unlock_devices(state);
    }
    call->thread->forgone_seconds = choice.forgone_seconds;
    if (choice.site == SITE_DEVICE && state->settings.device_count > 0)
        choice.count = state->settings.device_count;
    return (Target){choice.site, choice.count, fleet, 0};
}

static Target choose_fleet(Call *call, Mode mode)
{
    State *state = call->state;
    Fleet *fleet = mode == MODE_CUDA ? &state->cuda : &state->opencl;
    const char *name = mode == MODE_CUDA ? "CUDA" : "OpenCL";
    lock_devices(state);
    if (can_use_ranks(call))
        fleet = &state->ranks;
    else
        (mode == MODE_CUDA ? heddle_list_cuda : heddle_list_opencl)(fleet);
    if (fleet->real_count == 0)
        heddle_fail("there is no %s device: %s", name, fleet->absence);
    Target target = {SITE_DEVICE, state->settings.device_count, fleet, 0};
    if (call->cuda_owner >= 0) {
        target = (Target){SITE_DEVICE, 1, fleet, call->cuda_owner};
    } else if (target.count == 0 && count_gpus(fleet) > 1) {
        Choice choice = predict(call, fleet, true);
        target.count = choice.device_count;
    }
    unlock_devices(state);
    target.count = GREATEST(target.count, 1);
    return target;
}

static Target choose(Call *call)
{
    State *state = call->state;
    Mode mode = state->settings.mode;
    Target on_cpu = {SITE_CPU, heddle_thread_limit(), NULL, 0};
    if (call->cuda_owner >= 0)
        return choose_fleet(call, MODE_CUDA);
    if (mode == MODE_OFF || (mode == MODE_CPU && !can_use_ranks(call)))
        return on_cpu;
    if (mode != MODE_AUTO && state->has_lost_devices)
        return on_cpu;
    Target target = mode == MODE_AUTO ? choose_automatically(call) : choose_fleet(call, mode);
    // Alone, this rank's cores need no copies.
    if (target.fleet != NULL && target.site == SITE_DEVICE && target.count == 1 &&
        target.fleet->devices[0]->runs_cpu_routines)
        return on_cpu;
    if (target.site == SITE_ORIGINAL && call->thread->keeps != NULL)
        return (Target){SITE_CPU, 1, NULL, 0};
    return target.site == SITE_ORIGINAL && state->settings.checks ? on_cpu : target;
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
    const HeddlePlan *plan = device_plan(call, target->fleet);
    if (plan == NULL)
        return heddle_refuse(call, "the program has no device code for it");
    // Uneven rows are gathered and scattered on the host.
    for (int i = 0; i < call->region->array_count; i++)
        if (call->arrays[i].has_uneven_rows)
            heddle_acquire_array(call, i);
    Device *devices[MAX_DEVICES];
    lock_devices(call->state);
    for (int i = 0; i < target->count; i++)
        devices[i] = heddle_fleet_start(target->fleet, target->first + i);
    const Device *first = target->fleet->devices[target->first];
    open_record(call, plan, first->backend->name, first->model, target->count);
    bool has_run = heddle_run_on_devices(call, plan, devices, target->count);
    unlock_devices(call->state);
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
    wider.count = count_gpus(target->fleet);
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
    bool is_described = heddle_describe(call);
    find_device_pointers(call, is_described);
    if (call->cuda_owner >= 0)
        heddle_note_user_cuda();
    if (!is_described)
        return false;
    if (settings->mode == MODE_OFF && call->cuda_owner < 0 && !call->thread->is_as_written)
        return heddle_refuse(call, "HEDDLE_DEVICE is off");
    Target target = choose(call);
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
    if (accelerate(call)) {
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
