// Device memory and pinned host memory. Device addresses lie in a range that the host cannot touch,
// have gaps between them and are never used again; their contents live elsewhere and start as NaNs.
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const size_t RESERVED_BYTES = (size_t)1 << 40;
enum {
    ALIGNMENT = 256, // All that CUDA promises, and all that an allocation gets
    GAP = 1 << 16,
    POISON = 0xFF,
};

static uint64_t reserved_start, next_address;
static GTree *allocations; // Allocation, which is its own key

static int compare_allocations(const void *first, const void *second)
{
    uint64_t left = ((const Allocation *)first)->extent.address;
    uint64_t right = ((const Allocation *)second)->extent.address;
    return (left > right) - (left < right);
}

static int search_allocations(const void *allocation, const void *address)
{
    const Extent *extent = &((const Allocation *)allocation)->extent;
    if (*(const uint64_t *)address < extent->address)
        return -1;
    return *(const uint64_t *)address - extent->address >= extent->size;
}

const Allocation *heap_find(uint64_t address)
{
    return allocations ? g_tree_search(allocations, search_allocations, &address) : NULL;
}

bool heap_is_device_address(uint64_t address)
{
    return reserved_start && address - reserved_start < RESERVED_BYTES;
}

const Extent *heap_find_for_kernel(int device, uint64_t address)
{
    const Allocation *allocation = heap_find(address);
    if (!allocation)
        return NULL;
    int owner = allocation->owner->device;
    bool is_mapped = owner == device || ((context_of_device(device)->peers >> owner) & 1);
    return allocation->is_host || is_mapped ? &allocation->extent : NULL;
}

static Allocation *add_allocation(uint64_t address, size_t size, void *bytes)
{
    Allocation *allocation = g_new(Allocation, 1);
    *allocation = (Allocation){.extent = {address, size, bytes},
                               .owner = context_current(),
                               .is_host = !heap_is_device_address(address)};
    if (!allocations)
        allocations = g_tree_new(compare_allocations);
    g_tree_insert(allocations, allocation, allocation);
    return allocation;
}

static void *poisoned_memory(size_t size)
{
    void *bytes = aligned_alloc(ALIGNMENT, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    return bytes && !settings.is_idle ? memset(bytes, POISON, size) : bytes;
}

static Allocation *allocate_on_device(size_t size)
{
    if (!reserved_start) {
        void *range = mmap(NULL, RESERVED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (range == MAP_FAILED)
            return NULL;
        reserved_start = (uint64_t)range;
        next_address = reserved_start + GAP + ALIGNMENT;
    }
    void *bytes = heap_is_device_address(next_address + size) ? poisoned_memory(size) : NULL;
    if (!bytes)
        return NULL;
    Allocation *allocation = add_allocation(next_address, size, bytes);
    next_address += (size / GAP + 2) * GAP;
    return allocation;
}

uint64_t heap_place_variable(const void *bytes, size_t size)
{
    Allocation *allocation = allocate_on_device(size);
    allocation->extent.is_variable = true;
    memcpy(allocation->extent.bytes, bytes, size);
    return allocation->extent.address;
}

// Like the real driver, it first waits for the owner's work.
static CUresult release(uint64_t address, bool is_host, bool is_registered)
{
    Allocation *allocation = (Allocation *)heap_find(address);
    if (!allocation || allocation->extent.address != address || allocation->is_host != is_host ||
        allocation->is_registered != is_registered)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the memory to free was not allocated that way");
    CUresult result = context_finish(allocation->owner);
    if (!is_host)
        allocation->owner->bytes_in_use -= allocation->extent.size;
    if (!is_registered)
        free(allocation->extent.bytes);
    g_tree_remove(allocations, allocation);
    g_free(allocation);
    return result;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!size)
        return refuse(CUDA_ERROR_INVALID_VALUE, "cuMemAlloc of no bytes");
    bool has_room = size <= settings.memory_bytes - context_current()->bytes_in_use;
    const Allocation *allocation = has_room ? allocate_on_device(size) : NULL;
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    context_current()->bytes_in_use += size;
    *address = allocation->extent.address;
    return CUDA_SUCCESS;
}

// The host and kernels both reach it, and copies take it for device memory.
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, G_GNUC_UNUSED unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    void *bytes = poisoned_memory(size);
    if (!bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (CUdeviceptr)bytes;
    add_allocation(*address, size, bytes)->is_host = false;
    context_current()->bytes_in_use += size;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return address ? release(address, false, false) : CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    *total = settings.memory_bytes;
    *available = *total - context_current()->bytes_in_use;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t size, G_GNUC_UNUSED unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    *pointer = poisoned_memory(size);
    if (!*pointer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    add_allocation((uint64_t)*pointer, size, *pointer);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return release((uint64_t)pointer, true, false);
}

CUresult cuMemHostRegister(void *pointer, size_t size, G_GNUC_UNUSED unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (heap_find((uint64_t)pointer) || heap_find((uint64_t)pointer + size - 1))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    add_allocation((uint64_t)pointer, size, pointer)->is_registered = true;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *pointer)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return release((uint64_t)pointer, true, true);
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    BEGIN_CALL(NEEDS_INIT);
    const Allocation *allocation = heap_find(address);
    if (!allocation)
        return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = allocation->is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = allocation->owner;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = allocation->owner->device;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = !allocation->is_host && !heap_is_device_address(address);
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)value = allocation->extent.address;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)value = allocation->extent.size;
        break;
    default:
        return refuse(CUDA_ERROR_INVALID_VALUE, "pointer attribute %d is not modelled", attribute);
    }
    return CUDA_SUCCESS;
}
