// Finds the devices that a call may use, describes the call to the model, and picks where it runs.
#include "target.h"

#include "residency.h"

static const double DRIVER_START_SECONDS = 0.3;
static const double STEPS_PER_ROW = 100; // Of a table, in the guard

const HeddlePlan *heddle_device_plan(const Call *call, const Fleet *fleet)
{
    bool is_cpu = fleet != NULL && fleet->count > 0 && fleet->devices[0]->runs_cpu_routines;
    return is_cpu ? call->region->ranks : call->region->gpu;
}

int heddle_count_gpus(const Fleet *fleet)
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
    if (heddle_count_gpus(heddle_list_fleet(MODE_CUDA)) > 0)
        return &state->cuda;
    if (heddle_sees_gpu())
        heddle_list_fleet(MODE_OPENCL);
    if (heddle_count_gpus(&state->opencl) > 0)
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
        HeddleBox hull = heddle_footprint_hull(footprint, info->rank);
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
                                 considers_devices ? heddle_device_plan(call, fleet) : NULL};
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
    machine.device_count = fleet != NULL ? heddle_count_gpus(fleet) : 1;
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
        pthread_mutex_lock(&state->device_lock);
        fleet = automatic_fleet(call);
        choice = predict(call, fleet, fleet != NULL);
        if (wants_device && choice.device_count > 0)
            choice = (Choice){SITE_DEVICE, choice.device_count, choice.device_count, 0};
        pthread_mutex_unlock(&state->device_lock);
    }
    call->thread->forgone_seconds = choice.forgone_seconds;
    if (choice.site == SITE_DEVICE && state->settings.device_count > 0)
        choice.count = state->settings.device_count;
    return (Target){choice.site, choice.count, fleet, 0};
}

static Target choose_fleet(Call *call, Mode mode)
{
    State *state = call->state;
    const char *name = mode == MODE_CUDA ? "CUDA" : "OpenCL";
    pthread_mutex_lock(&state->device_lock);
    Fleet *fleet = can_use_ranks(call) ? &state->ranks : heddle_list_fleet(mode);
    if (fleet->real_count == 0)
        heddle_fail("there is no %s device: %s", name, fleet->absence);
    Target target = {SITE_DEVICE, state->settings.device_count, fleet, 0};
    if (call->cuda_owner >= 0) {
        target = (Target){SITE_DEVICE, 1, fleet, call->cuda_owner};
    } else if (target.count == 0 && heddle_count_gpus(fleet) > 1) {
        Choice choice = predict(call, fleet, true);
        target.count = choice.device_count;
    }
    pthread_mutex_unlock(&state->device_lock);
    target.count = GREATEST(target.count, 1);
    return target;
}

Target heddle_choose_target(Call *call)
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
