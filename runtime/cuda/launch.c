// Checks a launch's configuration, and runs the first form of its kernel that can take it.
#include "heap.h"

#include "heddle.h"
#include "residency.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NESTED_LAUNCHES = 8, // Working out a launch's arguments may make another
    MOST_BLOCK_DEPTH = 64,
    MOST_GRID_ROWS = 65535,
};

static __thread HeddleCudaShape configured[MOST_NESTED_LAUNCHES];
static __thread int configured_count;

// NVIDIA's cudaGetLastError cannot be told of it.
static void refuse_launch(cudaError_t status)
{
    if (!heddle_cuda_is_served())
        heddle_fail("a kernel was launched with an invalid grid, block or size of shared memory");
    heddle_cuda_result(status);
}

int heddle_cuda_configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    double threads = (double)block.x * block.y * block.z;
    if (threads < 1 || threads > MOST_BLOCK_THREADS || block.z > MOST_BLOCK_DEPTH ||
        LEAST(grid.x, LEAST(grid.y, grid.z)) < 1 || grid.x > INT32_MAX ||
        GREATEST(grid.y, grid.z) > MOST_GRID_ROWS) {
        refuse_launch(cudaErrorInvalidConfiguration);
        return 1;
    }
    // Only an exception leaves a configuration behind.
    configured_count %= MOST_NESTED_LAUNCHES;
    configured[configured_count++] = (HeddleCudaShape){
        {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, stream};
    return 0;
}

// The name of a local type starts with that of its function. Compilers differ in whether they mark
// internal linkage by an L.
static bool is_local_to(const char *type, const char *symbol)
{
    for (symbol += strspn(symbol, "_");; symbol++, type++) {
        symbol += strspn(symbol, "L");
        type += strspn(type, "L");
        if (*symbol == '\0' || *symbol != *type)
            return *symbol == '\0' && *type == 'E';
    }
}

// A template's last entry has no forms, and stands for the instances that the compiler did not see.
const HeddleCudaKernel *heddle_cuda_find(const HeddleCudaKernel *table, int definition,
                                         const char *local_type)
{
    for (const HeddleCudaKernel *kernel = table; kernel->definition >= 0; kernel++)
        if (kernel->definition == definition &&
            (kernel->symbol == NULL || is_local_to(local_type, kernel->symbol)))
            return kernel;
    heddle_fail("a kernel is missing from its file's table");
}

// The statistics know a kernel that runs on the host by a region that has only a name.
typedef struct HostRegion {
    const HeddleCudaKernel *kernel;
    HeddleRegion region;
    const char *places[2];
    struct HostRegion *next;
} HostRegion;

static const HeddleRegion *host_region(const HeddleCudaKernel *kernel)
{
    static HostRegion *known;
    HostRegion *found = known;
    while (found != NULL && found->kernel != kernel)
        found = found->next;
    if (found == NULL) {
        found = heddle_allocate(1, sizeof *found);
        *found = (HostRegion){
            kernel,
            {.name = kernel->function, .function = kernel->function, .loops = found->places},
            {kernel->place, NULL},
            known};
        known = found;
    }
    return &found->region;
}

static void run_on_host(Thread *thread, const HeddleCudaKernel *kernel,
                        const HeddleCudaShape *shape, void (*run_thread)(const void *body),
                        const void *body)
{
    if (!heddle_cuda_is_served())
        heddle_fail("%s: '%s' cannot run on the CUDA device, as it must in a program that uses "
                    "NVIDIA's runtime; it takes only pointers from cudaMalloc",
                    kernel->place, kernel->function);
    if (kernel->needs_lockstep)
        heddle_fail("%s: '%s' cannot run: %s", kernel->place, kernel->function,
                    kernel->written != NULL ? "it was given a pointer that CUDA did not allocate"
                                            : "Heddle did not see this instance of it");
    heddle_give_back(thread, true);
    double start = heddle_seconds();
    int threads = heddle_cuda_run_threads(shape, run_thread, body);
    Counts counts = {.devices = 1, .threads = threads, .calls = 1, .launches = 1};
    counts.seconds = heddle_seconds() - start;
    if (thread->check == NULL)
        heddle_record_add(heddle_record(host_region(kernel), NULL, "cpu", NULL), &counts);
}

void heddle_cuda_launch(const HeddleCudaKernel *kernel, const void *const *arguments,
                        void (*run_thread)(const void *body), const void *body)
{
    if (configured_count == 0)
        heddle_fail("%s: the kernel '%s' was called without <<<...>>>", kernel->place,
                    kernel->function);
    HeddleCudaShape shape = configured[--configured_count];
    if (shape.shared_bytes > MOST_SHARED_BYTES - kernel->shared_bytes) {
        refuse_launch(cudaErrorInvalidValue);
        return;
    }
    Thread *thread = heddle_cuda_enter();
    bool is_served = heddle_cuda_is_served();
    if (!is_served)
        heddle_set_cuda_stream(shape.stream);
    if (kernel->prints)
        fflush(stdout);
    HeddleOutcome outcome = HEDDLE_RUN_ORIGINAL;
    // A guard that fails over real device pointers has no way on.
    const Device *home = kernel->prefers_written ? heddle_home() : NULL;
    bool is_better_written = home != NULL && home->limits.compute_capability > 0;
    if (kernel->raised != NULL && !is_better_written && (is_served || kernel->written == NULL))
        outcome = kernel->raised(arguments, &shape);
    if (kernel->written != NULL && outcome == HEDDLE_RUN_ORIGINAL) {
        thread->is_as_written = true;
        outcome = kernel->written(arguments, &shape);
        thread->is_as_written = false;
    }
    if (outcome != HEDDLE_DONE)
        run_on_host(thread, kernel, &shape, run_thread, body);
    if (outcome == HEDDLE_RUN_AND_CHECK)
        heddle_finish_original();
    heddle_heap_finish_launch();
    if (kernel->prints) {
        State *state = heddle_state();
        pthread_mutex_lock(&state->device_lock);
        heddle_wait((((uint64_t)1 << state->device_count) - 1) << FIRST_DEVICE_PLACE);
        pthread_mutex_unlock(&state->device_lock);
    }
    heddle_cuda_leave();
}
