// Memory that the host and a CUDA device both reach: for copies to pass through, and for the CUDA
// programs that ask for it.
#include "cuda_driver.h"

#include "state.h"

enum {
    CU_MEM_ATTACH_GLOBAL = 1,
    CU_DEVICE_CPU = -1,
};

static void *allocate(Device *device, int64_t bytes, bool is_managed)
{
    void *memory = NULL;
    if (!heddle_cuda_push(device))
        return NULL;
    int status = is_managed ? heddle_cuda.cuMemAllocManaged(&memory, bytes, CU_MEM_ATTACH_GLOBAL)
                            : heddle_cuda.cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_PORTABLE);
    heddle_cuda_pop();
    return status == 0 ? memory : NULL;
}

void *heddle_cuda_allocate_pinned(Device *device, int64_t bytes)
{
    return allocate(device, bytes, false);
}

void *heddle_cuda_allocate_common(Device *device, int64_t bytes, bool is_managed)
{
    bool is_possible = device->limits.compute_capability > 0 &&
                       heddle_cuda.cuMemAllocManaged != NULL && heddle_cuda.cuMemFreeHost != NULL;
    return is_possible ? allocate(device, bytes, is_managed) : NULL;
}

void heddle_cuda_release_common(Device *device, void *memory, bool is_managed)
{
    device->backend->wait(device);
    if (!heddle_cuda_push_to_finish(device))
        return;
    (is_managed ? heddle_cuda.cuMemFree_v2 : heddle_cuda.cuMemFreeHost)(memory);
    heddle_cuda_pop();
}

// It is only a hint, so it may fail.
void heddle_cuda_prefetch_managed(Device *device, const void *memory, int64_t bytes,
                                  bool is_to_host)
{
    if (heddle_cuda.cuMemPrefetchAsync == NULL || !heddle_cuda_push(device))
        return;
    heddle_cuda.cuMemPrefetchAsync(memory, bytes,
                                   is_to_host ? CU_DEVICE_CPU : (int)(intptr_t)device->identity,
                                   session_of(device)->stream);
    heddle_cuda_pop();
}
