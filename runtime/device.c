// What all devices share: fleets, failures, and a pool of spare memory.
#define _GNU_SOURCE
#include "device.h"

#include "state.h"

#include <stdarg.h>
#include <unistd.h>

static const int64_t MOST_SPARE_ON_CPU = 512 << 20;

int64_t heddle_dispatch_threads(const Dispatch *dispatch)
{
    int64_t threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= dispatch->grid[axis] * dispatch->routine->block[axis];
    return threads;
}

Device *heddle_fleet_add(Fleet *fleet, const Backend *backend)
{
    if (fleet->count == MAX_DEVICES)
        return NULL;
    Device *device = heddle_allocate(1, sizeof *device);
    device->backend = backend;
    device->ordinal = fleet->count;
    fleet->devices[fleet->count++] = device;
    fleet->real_count = fleet->count;
    return device;
}

Fleet *heddle_list_fleet(Mode mode)
{
    State *state = heddle_state();
    Fleet *fleet = mode == MODE_OPENCL ? &state->opencl : &state->cuda;
    if (!fleet->is_listed) {
        __atomic_store_n(&fleet->is_listed, true, __ATOMIC_RELAXED);
        (mode == MODE_OPENCL ? heddle_list_opencl : heddle_list_cuda)(fleet);
    }
    return fleet;
}

static void add_share(Fleet *fleet)
{
    const Device *real = fleet->devices[fleet->count % fleet->real_count];
    Device *share = heddle_allocate(1, sizeof *share);
    *share = (Device){.backend = real->backend,
                      .ordinal = real->ordinal,
                      .identity = real->identity,
                      .is_cpu = real->is_cpu,
                      .runs_cpu_routines = real->runs_cpu_routines,
                      .limits = real->limits,
                      .model = real->model};
    snprintf(share->name, sizeof share->name, "%s", real->name);
    fleet->devices[fleet->count++] = share;
}

Device *heddle_fleet_start(Fleet *fleet, int index)
{
    while (fleet->count <= index)
        add_share(fleet);
    Device *device = fleet->devices[index];
    if (device->place != 0)
        return device;
    State *state = heddle_state();
    if (state->device_count == MAX_DEVICES)
        heddle_fail("a program can use at most %d devices", MAX_DEVICES);
    device->place =
        FIRST_DEVICE_PLACE + __atomic_fetch_add(&state->device_count, 1, __ATOMIC_RELAXED);
    state->devices[device->place] = device;
    if (state->settings.device_memory > 0)
        device->model.memory = LEAST(device->model.memory, (double)state->settings.device_memory);
    heddle_pin_library(device->backend);
    if (device->backend->start != NULL)
        device->backend->start(device);
    return device;
}

void heddle_device_fail(Device *device, const char *format, ...)
{
    if (!heddle_device_works(device))
        return;
    int length = snprintf(device->failure, sizeof device->failure,
                          "%s device %d (%s) failed: ", device->backend->name, device->ordinal,
                          device->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->failure + length, sizeof device->failure - length, format, arguments);
    va_end(arguments);
}

bool heddle_device_works(const Device *device)
{
    return device->failure[0] == '\0';
}

const char *heddle_device_load(Device *device, const HeddleModule *module)
{
    const char *lack = NULL;
    if (heddle_device_works(device) && device->backend->load != NULL)
        lack = device->backend->load(device, module);
    return heddle_device_works(device) ? lack : device->failure;
}

LoadedModule *heddle_device_module(Device *device, const HeddleModule *module, int register_limit)
{
    for (LoadedModule *loaded = device->modules; loaded != NULL; loaded = loaded->next)
        if (loaded->module == module && loaded->register_limit == register_limit)
            return loaded;
    heddle_pin_library(module);
    LoadedModule *loaded = heddle_allocate(1, sizeof *loaded);
    loaded->module = module;
    loaded->register_limit = register_limit;
    loaded->functions = heddle_allocate(module->gpu_routine_count, sizeof(void *));
    loaded->next = device->modules;
    device->modules = loaded;
    return loaded;
}

static Block remove_spare(Device *device, int index)
{
    Block block = device->spare[index];
    device->spare_bytes -= block.capacity;
    device->spare_count--;
    for (int i = index; i < device->spare_count; i++)
        device->spare[i] = device->spare[i + 1];
    return block;
}

static void free_oldest_spare(Device *device)
{
    Block block = remove_spare(device, 0);
    device->backend->release(device, block.memory);
    device->held_bytes -= block.capacity;
}

static Block allocate(Device *device, int64_t bytes)
{
    bool has_room = (double)(device->held_bytes + bytes) <= device->model.memory;
    void *memory =
        has_room && heddle_device_works(device) ? device->backend->allocate(device, bytes) : NULL;
    if (memory == NULL)
        return (Block){0};
    device->held_bytes += bytes;
    return (Block){memory, bytes};
}

Block heddle_device_take(Device *device, int64_t bytes)
{
    for (int i = device->spare_count - 1; i >= 0; i--) {
        int64_t capacity = device->spare[i].capacity;
        if (capacity >= bytes && capacity - bytes <= bytes / 8 + 64)
            return remove_spare(device, i);
    }
    Block block = allocate(device, bytes);
    if (block.memory != NULL || device->spare_count == 0)
        return block;
    while (device->spare_count > 0)
        free_oldest_spare(device);
    return allocate(device, bytes);
}

void heddle_device_give(Device *device, Block block)
{
    if (block.memory == NULL)
        return;
    if (device->spare_count == SPARE_BLOCKS)
        free_oldest_spare(device);
    device->spare[device->spare_count++] = block;
    device->spare_bytes += block.capacity;
    double most = device->is_cpu ? (double)MOST_SPARE_ON_CPU : device->model.memory / 4;
    while (device->spare_count > 0 && (double)device->spare_bytes > most)
        free_oldest_spare(device);
}

void heddle_device_empty(Device *device)
{
    heddle_device_give(device, device->scratch);
    device->scratch = (Block){0};
    while (device->spare_count > 0)
        free_oldest_spare(device);
}

bool heddle_sees_gpu(void)
{
    static const char *const FILES[] = {"/dev/nvidiactl", "/dev/kfd", "/dev/dri/renderD128",
                                        "/dev/dxg", "/dev/nvmap"};
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++)
        if (access(FILES[i], F_OK) == 0)
            return true;
    return false;
}

static void print_fleet(FILE *output, const char *name, const Fleet *fleet)
{
    if (fleet->real_count == 0)
        fprintf(output, "%-8s  none: %s\n", name, fleet->absence);
    for (int i = 0; i < fleet->real_count; i++) {
        const Device *device = fleet->devices[i];
        fprintf(output, "%-6s %d  %s, %d processors, %.1f GiB", name, i, device->name,
                (int)device->limits.processor_count, device->model.memory / (1 << 30));
        if (device->limits.compute_capability > 0)
            fprintf(output, ", sm_%d", (int)device->limits.compute_capability);
        fprintf(output, "%s\n", device->is_cpu ? " (a CPU, so auto never picks it)" : "");
    }
}

void heddle_print_devices(FILE *output)
{
    State *state = heddle_state();
    const Device *host = &heddle_thread()->host;
    int level = (int)host->limits.cpu_level;
    fprintf(output, "%-8s  %s, %d threads, %s\n", "cpu", host->name, (int)host->limits.thread_limit,
            level >= 4   ? "AVX-512"
            : level == 3 ? "AVX2"
                         : "baseline vectors");
    pthread_mutex_lock(&state->device_lock);
    print_fleet(output, "opencl", heddle_list_fleet(MODE_OPENCL));
    print_fleet(output, "cuda", heddle_list_fleet(MODE_CUDA));
    pthread_mutex_unlock(&state->device_lock);
}
