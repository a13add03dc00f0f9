// CUDA's calls that allocate, copy and fill memory. Unless home.c or shortcuts.c has a better way,
// they work on the host's bytes, and a device gets its part when a launch needs it.
#include "heap.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 256,
    PITCH_ALIGNMENT = 512,
    MOST_SLACK = 1 << 20,
};

const bool heddle_serves_cuda = true;

static cudaError_t allocate(void **pointer, size_t bytes, MemoryKind kind)
{
    if (pointer == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    *pointer = NULL;
    if (bytes == 0)
        return cudaSuccess;
    Device *host = &heddle_cuda_enter()->host;
    intptr_t slack = (intptr_t)LEAST(bytes, MOST_SLACK) + ALIGNMENT;
    int64_t whole = bytes < INT64_MAX / 2 ? (int64_t)bytes + 2 * slack + ALIGNMENT : 0;
    Device *home = heddle_home();
    char *memory = whole > 0 && kind != MEMORY_DEVICE && home != NULL
                       ? heddle_cuda_allocate_common(home, whole, kind == MEMORY_MANAGED)
                       : NULL;
    bool is_common = memory != NULL;
    if (whole > 0 && !is_common)
        memory = host->backend->allocate(host, whole);
    if (memory != NULL) {
        intptr_t begin = (((intptr_t)memory + slack) / ALIGNMENT + 1) * ALIGNMENT;
        heddle_heap_add(
            (Allocation){begin, begin + (intptr_t)bytes, kind, slack, memory, is_common});
        *pointer = (void *)begin;
    }
    heddle_cuda_leave();
    return heddle_cuda_result(memory != NULL ? cudaSuccess : cudaErrorMemoryAllocation);
}

static void forget(const Allocation *allocation)
{
    Allocation old = *allocation;
    heddle_heap_remove(allocation);
    if (!old.is_common)
        free(old.memory);
    else if (heddle_home() != NULL)
        heddle_cuda_release_common(heddle_home(), old.memory, old.kind == MEMORY_MANAGED);
}

// Gives whether an allocation of one of the two kinds began there.
static bool release(void *pointer, MemoryKind kind, MemoryKind other_kind)
{
    heddle_cuda_enter();
    const Allocation *allocation = heddle_heap_find(pointer);
    bool is_known = allocation != NULL && allocation->begin == (intptr_t)pointer &&
                    (allocation->kind == kind || allocation->kind == other_kind);
    if (is_known)
        forget(allocation);
    heddle_cuda_leave();
    return is_known;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes)
{
    return allocate(pointer, bytes, MEMORY_DEVICE);
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream)
{
    (void)stream;
    return cudaMalloc(pointer, bytes);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    size_t bytes = 0;
    if (pitch == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    bool overflows = *pitch < width || __builtin_mul_overflow(*pitch, height, &bytes);
    return cudaMalloc(pointer, overflows ? SIZE_MAX : bytes);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *pointer, cudaExtent extent)
{
    size_t rows = 0;
    if (pointer == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    *pointer = (cudaPitchedPtr){NULL, 0, extent.width, extent.height};
    bool overflows = __builtin_mul_overflow(extent.height, extent.depth, &rows);
    return cudaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width,
                           overflows ? SIZE_MAX : rows);
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags)
{
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return heddle_cuda_result(cudaErrorInvalidValue);
    return allocate(pointer, bytes, MEMORY_MANAGED);
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes)
{
    return allocate(pointer, bytes, MEMORY_PINNED);
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    if (flags & ~(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
        return heddle_cuda_result(cudaErrorInvalidValue);
    return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags)
{
    (void)flags;
    if (pointer == NULL || bytes == 0 || bytes > INT64_MAX / 2)
        return heddle_cuda_result(cudaErrorInvalidValue);
    heddle_cuda_enter();
    intptr_t begin = (intptr_t)pointer;
    bool is_new =
        heddle_heap_add((Allocation){begin, begin + (intptr_t)bytes, .kind = MEMORY_REGISTERED});
    heddle_cuda_leave();
    return heddle_cuda_result(is_new ? cudaSuccess : cudaErrorHostMemoryAlreadyRegistered);
}

cudaError_t cudaHostUnregister(void *pointer)
{
    bool is_known = release(pointer, MEMORY_REGISTERED, MEMORY_REGISTERED);
    return heddle_cuda_result(is_known ? cudaSuccess : cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetDevicePointer(void **pointer, void *host, unsigned flags)
{
    heddle_cuda_enter();
    const Allocation *allocation = heddle_heap_find(host);
    bool is_mapped = allocation != NULL &&
                     (allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED);
    heddle_cuda_leave();
    if (!is_mapped || pointer == NULL || flags != 0)
        return heddle_cuda_result(cudaErrorInvalidValue);
    *pointer = host;
    return cudaSuccess;
}

cudaError_t cudaFree(void *pointer)
{
    bool is_known = pointer == NULL || release(pointer, MEMORY_DEVICE, MEMORY_MANAGED);
    return heddle_cuda_result(is_known ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    (void)stream;
    return cudaFree(pointer);
}

cudaError_t cudaFreeHost(void *pointer)
{
    bool is_known = pointer == NULL || release(pointer, MEMORY_PINNED, MEMORY_PINNED);
    return heddle_cuda_result(is_known ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaDeviceReset(void)
{
    heddle_cuda_enter();
    heddle_heap_wait();
    for (const Allocation *first; (first = heddle_heap_at(0)) != NULL;) {
        // A variable's first value is not known here, so it keeps its last on every device.
        if (first->kind == MEMORY_SYMBOL)
            heddle_heap_acquire((void *)first->begin, first->end - first->begin, ACCESS_READ);
        forget(first);
    }
    heddle_cuda_destroy_handles();
    heddle_cuda_leave();
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    cudaDeviceProp properties;
    size_t used = 0;
    if (free_bytes == NULL || total_bytes == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    cudaGetDeviceProperties(&properties, 0);
    heddle_cuda_enter();
    const Allocation *allocation;
    for (int index = 0; (allocation = heddle_heap_at(index)) != NULL; index++)
        used += allocation->kind == MEMORY_DEVICE ? allocation->end - allocation->begin : 0;
    heddle_cuda_leave();
    *total_bytes = properties.totalGlobalMem;
    *free_bytes = *total_bytes - LEAST(used, *total_bytes);
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer)
{
    static const cudaMemoryType TYPES[] = {
        [MEMORY_DEVICE] = cudaMemoryTypeDevice,   [MEMORY_MANAGED] = cudaMemoryTypeManaged,
        [MEMORY_PINNED] = cudaMemoryTypeHost,     [MEMORY_REGISTERED] = cudaMemoryTypeHost,
        [MEMORY_VARIABLE] = cudaMemoryTypeDevice, [MEMORY_SYMBOL] = cudaMemoryTypeDevice};
    if (attributes == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    heddle_cuda_enter();
    const Allocation *allocation = heddle_heap_find(pointer);
    bool is_known = allocation != NULL && (intptr_t)pointer < allocation->end;
    cudaMemoryType type = is_known ? TYPES[allocation->kind] : cudaMemoryTypeUnregistered;
    heddle_cuda_leave();
    *attributes = (cudaPointerAttributes){
        .type = type,
        .device = is_known ? 0 : -2,
        .devicePointer = is_known ? (void *)pointer : NULL,
        .hostPointer = type != cudaMemoryTypeDevice ? (void *)pointer : NULL};
    return cudaSuccess;
}

// Whether rows lie within their allocation. Only a host's rows may be in none.
static bool are_rows_valid(const void *start, size_t pitch, size_t width, size_t rows,
                           bool is_on_device)
{
    const Allocation *allocation = heddle_heap_find(start);
    if (allocation == NULL || (intptr_t)start == allocation->end) {
        bool is_own = allocation == NULL || allocation->kind >= MEMORY_REGISTERED;
        return start != NULL && !is_on_device && is_own;
    }
    double span = (double)(rows - 1) * (double)pitch + (double)width;
    return span <= (double)(allocation->end - (intptr_t)start);
}

// Comes before the host writes the rows.
static void acquire_rows(void *start, size_t pitch, size_t width, size_t rows)
{
    bool has_gaps = rows > 1 && pitch != width;
    heddle_settle_loans(start, (rows - 1) * pitch + width);
    heddle_heap_acquire(start, (rows - 1) * pitch + width,
                        has_gaps ? ACCESS_UPDATE : ACCESS_OVERWRITE);
}

static void move_rows(char *to, size_t to_pitch, const char *from, size_t from_pitch, size_t width,
                      size_t rows)
{
    if (to + rows * to_pitch <= from || from + rows * from_pitch <= to) {
        heddle_copy_on_host((Spot){to, 0, (int64_t)to_pitch},
                            (Spot){(char *)from, 0, (int64_t)from_pitch}, (int64_t)width,
                            (int64_t)rows);
        return;
    }
    for (size_t row = 0; row < rows; row++)
        memmove(to + row * to_pitch, from + row * from_pitch, width);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind)
{
    if ((unsigned)kind > cudaMemcpyDefault)
        return heddle_cuda_result(cudaErrorInvalidMemcpyDirection);
    if (width == 0 || height == 0)
        return cudaSuccess;
    if (width > to_pitch || width > from_pitch)
        return heddle_cuda_result(cudaErrorInvalidPitchValue);
    heddle_cuda_enter();
    bool is_within = kind == cudaMemcpyDeviceToDevice;
    bool is_valid =
        are_rows_valid(to, to_pitch, width, height, is_within || kind == cudaMemcpyHostToDevice) &&
        are_rows_valid(from, from_pitch, width, height,
                       is_within || kind == cudaMemcpyDeviceToHost);
    bool is_one_run = height == 1 || (to_pitch == width && from_pitch == width);
    if (is_valid && !heddle_copy_at_home(to, to_pitch, from, from_pitch, width, height) &&
        !(is_one_run && heddle_copy_by_shortcut(to, from, width * height))) {
        heddle_heap_acquire(from, (height - 1) * from_pitch + width, ACCESS_READ);
        acquire_rows(to, to_pitch, width, height);
        move_rows(to, to_pitch, from, from_pitch, width, height);
    }
    heddle_cuda_leave();
    return heddle_cuda_result(is_valid ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

static char *plane_at(cudaPitchedPtr memory, cudaPos corner, size_t plane)
{
    return (char *)memory.ptr + ((corner.z + plane) * memory.ysize + corner.y) * memory.pitch +
           corner.x;
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *copy)
{
    if (copy == NULL || copy->srcArray != NULL || copy->dstArray != NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    cudaError_t status = cudaSuccess;
    for (size_t plane = 0; plane < copy->extent.depth && status == cudaSuccess; plane++)
        status = cudaMemcpy2D(plane_at(copy->dstPtr, copy->dstPos, plane), copy->dstPtr.pitch,
                              plane_at(copy->srcPtr, copy->srcPos, plane), copy->srcPtr.pitch,
                              copy->extent.width, copy->extent.height, copy->kind);
    return status;
}

cudaError_t cudaMemset2D(void *pointer, size_t pitch, int value, size_t width, size_t height)
{
    if (width == 0 || height == 0)
        return cudaSuccess;
    heddle_cuda_enter();
    bool is_valid = width <= pitch && are_rows_valid(pointer, pitch, width, height, true);
    if (is_valid && !heddle_fill_at_home(pointer, pitch, value, width, height)) {
        acquire_rows(pointer, pitch, width, height);
        for (size_t row = 0; row < height; row++)
            memset((char *)pointer + row * pitch, value, width);
    }
    heddle_cuda_leave();
    return heddle_cuda_result(is_valid ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaMemset(void *pointer, int value, size_t bytes)
{
    return cudaMemset2D(pointer, bytes, value, bytes, 1);
}

cudaError_t cudaMemset3D(cudaPitchedPtr pointer, int value, cudaExtent extent)
{
    cudaError_t status = cudaSuccess;
    for (size_t plane = 0; plane < extent.depth && status == cudaSuccess; plane++)
        status = cudaMemset2D(plane_at(pointer, (cudaPos){0}, plane), pointer.pitch, value,
                              extent.width, extent.height);
    return status;
}
