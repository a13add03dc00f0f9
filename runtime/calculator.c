// Runs a call on devices that do nothing, and gives what it counted.
#include "calculator.h"

#include "call.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// All copies between devices share it, as they do when one device is the source of them all.
static const double PEER_BANDWIDTH = 300e9;

static void do_nothing(Device *device)
{
    (void)device;
}

static void *allocate(Device *device, int64_t bytes)
{
    (void)bytes;
    return device;
}

static void release(Device *device, void *memory)
{
    (void)device, (void)memory;
}

static void move(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    (void)device, (void)to, (void)from, (void)width, (void)rows;
}

static void copy(Device *device, Spot to, Device *source, Spot from, int64_t width, int64_t rows)
{
    (void)source;
    move(device, to, from, width, rows);
}

static bool reaches(Device *device, Device *source)
{
    return device->backend == source->backend;
}

// Its kernels have no steps, so nothing is launched.
static const Backend IMAGINARY = {
    .name = "imaginary",
    .allocate = allocate,
    .release = release,
    .upload = move,
    .download = move,
    .copy = copy,
    .wait = do_nothing,
    .reaches = reaches,
};

static void find_devices(Device **devices, int count)
{
    static Fleet fleet;
    if (fleet.count == 0)
        heddle_fleet_add(&fleet, &IMAGINARY)->model = HEDDLE_FAST_DEVICE;
    for (int i = 0; i < count; i++) {
        devices[i] = heddle_fleet_start(&fleet, i);
        devices[i]->model.memory = INFINITY;
    }
}

static void model_time(const Call *call, Calculation *calculation)
{
    Counts *counts = &calculation->counts;
    HeddleCost cost = {0};
    call->region->gpu->estimate(call->values, &cost);
    Machine machine = {.device = HEDDLE_FAST_DEVICE};
    Work work = {.device = &cost, .uses_doubles = heddle_uses_doubles(call->region)};
    calculation->copy_seconds = heddle_copy_seconds(
        &machine, (double)(counts->bytes_to_device + counts->bytes_from_device));
    counts->seconds = heddle_device_seconds(&machine, &work, (int)GREATEST(counts->devices, 1)) +
                      (double)counts->bytes_between_devices / PEER_BANDWIDTH +
                      calculation->copy_seconds;
}

void heddle_calculate(const HeddleRegion *region, HeddleValue *values, int device_count,
                      Calculation *calculation)
{
    Device *devices[MAX_DEVICES];
    find_devices(devices, device_count);
    Thread thread = {0};
    Call call = {.region = region,
                 .values = values,
                 .state = heddle_state(),
                 .thread = &thread,
                 .layouts = heddle_allocate(region->array_count, sizeof(HeddleLayout)),
                 .footprints = heddle_allocate(region->array_count, sizeof(HeddleFootprint)),
                 .arrays = heddle_allocate(region->array_count, sizeof(CallArray)),
                 .cuda_owner = -1,
                 .calculation = calculation};
    if (heddle_describe(&call) && heddle_guard(&call, false) &&
        heddle_run_on_devices(&call, region->gpu, devices, device_count)) {
        calculation->counts = call.counts;
        model_time(&call, calculation);
    }
    snprintf(calculation->refusal, sizeof calculation->refusal, "%s", call.reason);
    free(call.layouts);
    free(call.footprints);
    free(call.arrays);
    free(thread.schemes);
}
