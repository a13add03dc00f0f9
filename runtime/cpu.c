// Runs a call's CPU plan, in place on the program's memory.
#define _GNU_SOURCE
#include "call.h"

#include <omp.h>
#include <sched.h>
#include <string.h>

enum {
    STAGGER_BYTES = 448
};

typedef struct {
    HeddleLauncher launcher;
    Launch launch;
    int64_t temporary_bytes;
} CpuRun;

static void launch_kernel(HeddleLauncher *launcher, const HeddleKernel *kernel)
{
    CpuRun *run = (CpuRun *)launcher;
    Launch *launch = &run->launch;
    if (heddle_launch_is_empty(kernel, launch->values))
        return;
    launch->kernel = kernel;
    heddle_run_kernel(launch);
    // Earlier kernels have changed the program's arrays, so there is no way back.
    if (!heddle_device_works(launch->device))
        heddle_fail("%s", launch->device->failure);
    Counts *counts = &launch->call->counts;
    counts->launches += launch->steps;
    counts->threads = GREATEST(counts->threads, launch->threads);
    counts->peak_device_bytes =
        GREATEST(counts->peak_device_bytes, run->temporary_bytes + launch->scratch_bytes);
}

static bool has_temporaries(const HeddleRegion *region)
{
    for (int i = 0; i < region->array_count; i++)
        if (region->arrays[i].is_temporary)
            return true;
    return false;
}

static void find_boxes(const Call *call, HeddleBox *boxes)
{
    const HeddleRegion *region = call->region;
    for (int i = 0; i < region->array_count; i++)
        boxes[i] = call->footprints[i].written;
    if (!has_temporaries(region))
        return;
    HeddleFootprint footprints[region->array_count];
    memset(footprints, 0, sizeof footprints);
    region->cpu->touch(call->values, footprints);
    heddle_tidy_footprints(region, footprints);
    for (int i = 0; i < region->array_count; i++)
        if (region->arrays[i].is_temporary)
            boxes[i] = heddle_footprint_hull(&footprints[i], region->arrays[i].rank);
}

// Gives a temporary a block of its own; false if there is no room.
static bool place_array(CpuRun *run, int index, Block *block, HeddleWindow *window)
{
    const Call *call = run->launch.call;
    const HeddleArray *info = &call->region->arrays[index];
    Grid grid = call->arrays[index].grid;
    grid.base = (intptr_t)call->layouts[index].base;
    if (info->is_temporary) {
        int64_t bytes = heddle_grid_pack(&grid, &run->launch.boxes[index], info->cpu_fixed_strides);
        // Large blocks all start on a page, and would compete for the same sets of the cache.
        int64_t stagger = index % 8 * STAGGER_BYTES;
        if (bytes > 0)
            *block = heddle_device_take(run->launch.device, stagger + bytes);
        if (bytes != 0 && block->memory == NULL)
            return false;
        grid.base += (intptr_t)block->memory + stagger;
        run->temporary_bytes += bytes;
    }
    *window = heddle_window(NULL, &grid, info->cpu_fixed_strides);
    return true;
}

static void leave_processor(int processor)
{
    cpu_set_t allowed, others;
    if (processor < 0 || sched_getcpu() != processor ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(processor, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

// Linux may queue a new thread behind its parent, above all in a virtual machine, and the two then
// spin away whole time slices waiting for each other. A team of more threads than processors does
// not spin, so the first has one to spare, and its threads step off their parent's processor.
static void start_threads(int threads)
{
    static _Thread_local bool has_started;
    if (has_started || threads == 1)
        return;
    has_started = true;
    if (threads != omp_get_num_procs() || omp_get_proc_bind() != omp_proc_bind_false)
        return;
    int home = sched_getcpu();
#pragma omp parallel num_threads(threads + 1)
    if (omp_get_thread_num() % threads != 0)
        leave_processor(home);
}

bool heddle_run_on_cpu(Call *call, int threads)
{
    const HeddlePlan *plan = call->region->cpu;
    int count = call->region->array_count;
    HeddleBox boxes[count];
    HeddleWindow windows[count];
    Block blocks[count];
    memset(blocks, 0, sizeof blocks);
    find_boxes(call, boxes);
    Device *host = &call->thread->host;
    host->limits.thread_limit = threads;
    start_threads(threads);
    CpuRun run = {
        {launch_kernel, plan},
        {.call = call, .device = host, .values = call->values, .windows = windows, .boxes = boxes},
        0};
    bool has_room = true;
    for (int i = 0; i < count && has_room; i++)
        has_room = place_array(&run, i, &blocks[i], &windows[i]);
    if (has_room)
        plan->run(call->values, &run.launcher);
    for (int i = 0; i < count; i++)
        heddle_device_give(host, blocks[i]);
    call->counts.devices = 1;
    return has_room || heddle_refuse(call, "there is no room for its temporary arrays");
}
