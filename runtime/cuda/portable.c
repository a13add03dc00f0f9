// The calls that are Heddle's own even in a program that links NVIDIA's runtime: those on symbols,
// which are host variables, and those whose arguments differ between versions of CUDA.
#include "heap.h"

#include <string.h>
#include <unistd.h>

// Programs divide by clock rates, and rank devices by them.
enum {
    NOMINAL_KILOHERTZ = 1500000
};

// The device that launches go to first, or else the host.
static const Device *device_in_use(Thread *thread)
{
    State *state = heddle_state();
    if (!state->may_use_devices)
        return &thread->host;
    pthread_mutex_lock(&state->device_lock);
    Fleet *fleet = heddle_list_fleet(state->settings.mode);
    pthread_mutex_unlock(&state->device_lock);
    return fleet->real_count > 0 ? fleet->devices[0] : &thread->host;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int ordinal)
{
    if (properties == NULL || ordinal != 0)
        return heddle_cuda_result(ordinal != 0 ? cudaErrorInvalidDevice : cudaErrorInvalidValue);
    const Device *device = device_in_use(heddle_cuda_enter());
    int capability = device->limits.compute_capability > 0 ? device->limits.compute_capability : 75;
    double host_memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    int64_t threads = device->limits.block_thread_limit, shared = device->limits.shared_byte_limit;
    threads = threads > 0 ? LEAST(threads, MOST_BLOCK_THREADS) : MOST_BLOCK_THREADS;
    *properties = (cudaDeviceProp){
        .totalGlobalMem = (size_t)LEAST(device->model.memory, host_memory),
        .sharedMemPerBlock = shared > 0 ? LEAST(shared, MOST_SHARED_BYTES) : MOST_SHARED_BYTES,
        .sharedMemPerMultiprocessor = 64 << 10,
        .totalConstMem = 64 << 10,
        .memPitch = INT32_MAX,
        .textureAlignment = 256,
        .texturePitchAlignment = 32,
        .maxBlocksPerMultiProcessor = 32,
        .clockRate = NOMINAL_KILOHERTZ,
        .memoryClockRate = NOMINAL_KILOHERTZ,
        // The width that gives the bandwidth at that clock, with data on both its edges.
        .memoryBusWidth =
            (int)GREATEST(8 * device->model.bandwidth / (2e3 * NOMINAL_KILOHERTZ), 64),
        .major = capability / 10,
        .minor = capability % 10,
        .multiProcessorCount = (int)device->limits.processor_count,
        .warpSize = 32,
        .regsPerBlock = 64 << 10,
        .regsPerMultiprocessor = 64 << 10,
        .maxThreadsPerBlock = (int)threads,
        .maxThreadsPerMultiProcessor = 2 * MOST_BLOCK_THREADS,
        .maxThreadsDim = {(int)threads, (int)threads, 64},
        .maxGridSize = {INT32_MAX, 65535, 65535},
        .canMapHostMemory = 1,
        .unifiedAddressing = 1,
        .managedMemory = 1,
    };
    properties->sharedMemPerBlockOptin = properties->sharedMemPerBlock;
    snprintf(properties->name, sizeof properties->name, "%s", device->name);
    heddle_cuda_leave();
    return cudaSuccess;
}

static cudaError_t check_hint(const void *pointer, int device)
{
    if (device != 0 && device != cudaCpuDeviceId)
        return heddle_cuda_result(cudaErrorInvalidDevice);
    return heddle_cuda_result(pointer != NULL ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, int device, cudaStream_t stream)
{
    (void)stream;
    cudaError_t status = check_hint(pointer, device);
    Thread *thread = heddle_cuda_enter();
    if (status == cudaSuccess && thread->is_managed(pointer) && heddle_home() != NULL)
        heddle_cuda_prefetch_managed(heddle_home(), pointer, (int64_t)bytes,
                                     device == cudaCpuDeviceId);
    heddle_cuda_leave();
    return status;
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, cudaMemoryAdvise advice, int device)
{
    (void)bytes, (void)advice;
    return check_hint(pointer, device);
}

cudaError_t heddle_cuda_copy_symbol(void *symbol, size_t size, size_t offset, void *other,
                                    size_t bytes, cudaMemcpyKind kind, int is_target)
{
    if (offset > size || bytes > size - offset)
        return heddle_cuda_result(cudaErrorInvalidValue);
    if (kind != (is_target ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost) &&
        kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return heddle_cuda_result(cudaErrorInvalidMemcpyDirection);
    char *part = (char *)symbol + offset;
    return cudaMemcpy(is_target ? part : other, is_target ? other : part, bytes, cudaMemcpyDefault);
}

cudaError_t heddle_cuda_symbol_address(void **pointer, void *symbol, size_t size)
{
    if (symbol == NULL)
        return heddle_cuda_result(cudaErrorInvalidSymbol);
    if (!heddle_cuda_is_served())
        heddle_fail("cudaGetSymbolAddress does not work in a program that uses NVIDIA's runtime");
    heddle_cuda_enter();
    heddle_heap_add(
        (Allocation){(intptr_t)symbol, (intptr_t)symbol + size, .kind = MEMORY_VARIABLE});
    heddle_cuda_leave();
    *pointer = symbol;
    return cudaSuccess;
}
