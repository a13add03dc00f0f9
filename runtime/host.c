// The host's cores as a device. Every operation is done by the time it returns.
#define _GNU_SOURCE
#include "state.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    HUGE_PAGE = 2 << 20,
    WORTH_HUGE_PAGES = 256 << 10, // Above this, the faults of first touches show in a kernel's time
};

static void do_nothing(Device *device)
{
    (void)device;
}

static void *allocate(Device *device, int64_t bytes)
{
    (void)device;
    size_t alignment = bytes >= WORTH_HUGE_PAGES ? HUGE_PAGE : 128;
    size_t size = (bytes + alignment - 1) / alignment * alignment;
    void *memory = aligned_alloc(alignment, size);
    if (memory != NULL && alignment == HUGE_PAGE)
        madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

static void release(Device *device, void *memory)
{
    (void)device;
    free(memory);
}

static void move(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    (void)device;
    heddle_copy_on_host(to, from, width, rows);
}

static void copy(Device *device, Spot to, Device *source, Spot from, int64_t width, int64_t rows)
{
    (void)source;
    move(device, to, from, width, rows);
}

static int64_t launch(Device *device, const Dispatch *dispatch)
{
    (void)device;
    int count = dispatch->routine->parameter_count;
    HeddleValue values[count + 1];
    for (int i = 0; i < count; i++) {
        const Argument *argument = &dispatch->arguments[i];
        values[i] = argument->value;
        if (argument->size == 0)
            values[i].pointer =
                heddle_spot_address((Spot){argument->memory, argument->value.i64, 0});
    }
    return dispatch->routine->call(values);
}

static const Backend HOST = {
    .name = "cpu",
    .allocate = allocate,
    .release = release,
    .upload = move,
    .download = move,
    .copy = copy,
    .launch = launch,
    .wait = do_nothing,
};

static void name_processor(char *name, size_t size)
{
    unsigned words[13] = {0};
#ifdef __x86_64__
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2],
                    &words[4 * i + 3]);
#endif
    const char *brand = (const char *)words + strspn((const char *)words, " ");
    size_t length = strlen(brand);
    while (length > 0 && brand[length - 1] == ' ')
        length--;
    snprintf(name, size, "%.*s", length > 0 ? (int)length : 4, length > 0 ? brand : "host");
}

void heddle_host_device(Device *device)
{
    int threads = omp_get_max_threads(), level = heddle_state()->settings.cpu_level;
    *device = (Device){
        .backend = &HOST,
        .is_cpu = true,
        .runs_cpu_routines = true,
        .limits = {.thread_limit = threads, .processor_count = threads, .cpu_level = level},
        .model = heddle_cpu_model(threads, level),
    };
    device->model.memory = INFINITY;
    name_processor(device->name, sizeof device->name);
}
