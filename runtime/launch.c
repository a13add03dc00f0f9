// Runs one kernel over one box on one device: picks the variant and passes its routines their
// arguments.
#include "call.h"

#include "tuning.h"

#include <string.h>

HeddleWindow heddle_window(void *memory, const Grid *grid, unsigned fixed_strides)
{
    HeddleWindow window = {memory, grid->base, {0}, grid->size, grid->rank, fixed_strides, NULL};
    memcpy(window.strides, grid->strides, sizeof window.strides);
    return window;
}

Grid heddle_window_grid(const HeddleWindow *window)
{
    Grid grid = {window->offset, window->size, window->rank, {0}};
    memcpy(grid.strides, window->strides, sizeof grid.strides);
    return grid;
}

const void *heddle_window_host_address(const HeddleWindow *window, const int64_t *subscripts)
{
    return (const void *)heddle_grid_address(window->on_host, subscripts);
}

// Allocations are aligned to more than any access needs.
bool heddle_window_is_aligned(const HeddleWindow *window, int64_t bytes, const int64_t *subscripts)
{
    Grid grid = heddle_window_grid(window);
    for (int d = 0; d < window->rank; d++)
        if (!(window->fixed_strides >> d & 1) && window->strides[d] * window->size % bytes != 0)
            return false;
    return heddle_grid_address(&grid, subscripts) % bytes == 0;
}

void heddle_launch(HeddleLauncher *launcher, int kernel)
{
    launcher->launch(launcher, &launcher->plan->kernels[kernel]);
}

// A kernel with nothing to sum still stores its totals.
bool heddle_launch_is_empty(const HeddleKernel *kernel, const HeddleValue *values)
{
    for (int axis = 0; axis < kernel->axis_count; axis++)
        if (values[2 * axis + 1].i64 <= values[2 * axis].i64)
            return true;
    return false;
}

static bool set_up(const Launch *launch, int variant, HeddleSetup *setup)
{
    setup->windows = launch->windows;
    setup->continues_sums = launch->continues_sums;
    setup->held = launch->boxes;
    setup->touched = launch->call->footprints;
    setup->is_preferred = false;
    setup->scratch_bytes = 0;
    for (int step = 0; step < launch->kernel->variants[variant].step_count; step++)
        setup->grids[step][0] = setup->grids[step][1] = setup->grids[step][2] = 1;
    return launch->kernel->set_up(launch->values, &launch->device->limits, variant, setup);
}

static int set_up_default(const Launch *launch, HeddleSetup *setup)
{
    int usable = -1;
    for (int variant = 0; variant < launch->kernel->variant_count; variant++) {
        if (!set_up(launch, variant, setup))
            continue;
        if (setup->is_preferred)
            return variant;
        usable = usable < 0 ? variant : usable;
    }
    return usable >= 0 && set_up(launch, usable, setup) ? usable : -1;
}

int heddle_default_variant(const Launch *launch)
{
    HeddleSetup setup;
    return set_up_default(launch, &setup);
}

static void reserve_scratch(Device *device, int64_t bytes)
{
    if (bytes <= device->scratch.capacity)
        return;
    heddle_device_give(device, device->scratch);
    device->scratch = heddle_device_take(device, bytes);
    if (device->scratch.memory == NULL)
        heddle_device_fail(device, "no room for %lld bytes of scratch", (long long)bytes);
}

static Argument make_argument(const Launch *launch, const HeddleParameter *parameter)
{
    const HeddleWindow *windows = launch->windows;
    int index = parameter->index;
    switch ((HeddleParameterKind)parameter->kind) {
    case HEDDLE_READ_WINDOW:
    case HEDDLE_WRITTEN_WINDOW:
        return (Argument){{.i64 = windows[index].offset}, windows[index].memory, 0};
    case HEDDLE_STRIDE:
        return (Argument){{.i64 = windows[index].strides[parameter->detail]}, NULL, 8};
    case HEDDLE_VALUE:
        return (Argument){launch->values[index], NULL, parameter->detail};
    case HEDDLE_SCRATCH:
        return (Argument){{0}, launch->device->scratch.memory, 0};
    case HEDDLE_THREAD_LIMIT:
        return (Argument){{.i64 = launch->device->limits.thread_limit}, NULL, 4};
    }
    __builtin_unreachable();
}

static void run_steps(Launch *launch, const HeddleVariant *variant, const HeddleSetup *setup)
{
    Device *device = launch->device;
    reserve_scratch(device, setup->scratch_bytes);
    launch->scratch_bytes = setup->scratch_bytes;
    launch->steps = launch->threads = 0;
    for (int step = 0; step < variant->step_count && heddle_device_works(device); step++) {
        const HeddleRoutine *routine = variant->steps[step];
        const int64_t *grid = setup->grids[step];
        if (grid[0] <= 0 || grid[1] <= 0 || grid[2] <= 0)
            continue;
        Argument arguments[routine->parameter_count + 1];
        for (int i = 0; i < routine->parameter_count; i++)
            arguments[i] = make_argument(launch, &routine->parameters[i]);
        HeddleRoutine shaped = *routine;
        if (routine->call == NULL && routine->block[0] == 0) {
            memcpy(shaped.block, setup->block, sizeof shaped.block);
            shaped.shared_bytes = setup->shared_bytes;
            routine = &shaped;
        }
        Dispatch dispatch = {launch->call->region->module, routine, grid, arguments};
        int64_t threads = device->backend->launch(device, &dispatch);
        launch->threads = GREATEST(launch->threads, threads);
        launch->steps++;
    }
}

bool heddle_run_variant(Launch *launch, int variant)
{
    HeddleSetup setup;
    if (!set_up(launch, variant, &setup))
        return false;
    run_steps(launch, &launch->kernel->variants[variant], &setup);
    return true;
}

void heddle_run_kernel(Launch *launch)
{
    int tuned = heddle_tuned_variant(launch);
    if (tuned >= 0 && heddle_run_variant(launch, tuned))
        return;
    HeddleSetup setup;
    int variant = set_up_default(launch, &setup);
    if (variant >= 0)
        run_steps(launch, &launch->kernel->variants[variant], &setup);
    else
        heddle_device_fail(launch->device, "no variant of %s suits it", launch->kernel->name);
}
