// Keeps a CUDA program's allocations in order of address, and the record that its threads share.
#define _GNU_SOURCE
#include "heap.h"

#include "residency.h"

#include <stdlib.h>
#include <string.h>

extern const bool heddle_serves_cuda __attribute__((weak));

__thread cudaError_t heddle_cuda_last_error;

static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Thread *shared_thread, *own_thread;
static int depth;
static Allocation *allocations;
static int allocation_count, allocation_capacity, managed_count;

bool heddle_cuda_is_served(void)
{
    return &heddle_serves_cuda != NULL;
}

cudaError_t heddle_cuda_result(cudaError_t status)
{
    if (status != cudaSuccess)
        heddle_cuda_last_error = status;
    return status;
}

// How many allocations begin at or before the address.
static int count_up_to(intptr_t address)
{
    int low = 0;
    for (int high = allocation_count; low < high;) {
        int middle = (low + high) / 2;
        if (allocations[middle].begin <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Allocation *heddle_heap_find(const volatile void *address)
{
    int count = count_up_to((intptr_t)address);
    return count > 0 && (intptr_t)address <= allocations[count - 1].end ? &allocations[count - 1]
                                                                        : NULL;
}

static bool is_device_memory(const Buffer *buffer)
{
    int count = count_up_to(buffer->end - 1);
    const Allocation *allocation = count > 0 ? &allocations[count - 1] : NULL;
    return allocation != NULL &&
           (allocation->kind == MEMORY_DEVICE || allocation->kind == MEMORY_SYMBOL) &&
           allocation->begin - allocation->slack <= buffer->begin &&
           buffer->end <= allocation->end + allocation->slack;
}

static bool is_really_managed(const Allocation *allocation)
{
    return allocation != NULL && allocation->kind == MEMORY_MANAGED && allocation->is_common;
}

// An array's base may lie a little before its first element.
static bool is_managed(const void *address)
{
    int count = managed_count > 0 ? count_up_to((intptr_t)address) : -1;
    for (int index = GREATEST(count - 1, 0); index <= count && index < allocation_count; index++) {
        const Allocation *near = &allocations[index];
        if (near->begin - near->slack <= (intptr_t)address &&
            (intptr_t)address < near->end + near->slack)
            return is_really_managed(near);
    }
    return false;
}

Thread *heddle_cuda_enter(void)
{
    pthread_mutex_lock(&turn);
    if (depth++ > 0)
        return shared_thread;
    pthread_key_t key = heddle_state()->thread_key;
    own_thread = pthread_getspecific(key);
    pthread_setspecific(key, shared_thread);
    if (shared_thread == NULL) {
        shared_thread = heddle_thread();
        shared_thread->keeps = is_device_memory;
        shared_thread->is_managed = is_managed;
        heddle_scope_open(HEDDLE_SCOPE_OPAQUE);
    }
    return shared_thread;
}

void heddle_cuda_leave(void)
{
    if (--depth == 0)
        pthread_setspecific(heddle_state()->thread_key, own_thread);
    pthread_mutex_unlock(&turn);
}

// What has never been written need not be uploaded. A box that overhangs even the slack makes the
// buffer grow over other memory, which does have its values.
static void track_as_blank(const Allocation *allocation)
{
    pthread_mutex_t *lock = &heddle_state()->device_lock;
    pthread_mutex_lock(lock);
    Buffer *buffer = heddle_buffer_cover(shared_thread, allocation->begin, allocation->end, false);
    View blank = heddle_view_of_range(allocation->begin - allocation->slack,
                                      allocation->end + allocation->slack);
    heddle_buffer_fetch(buffer, &blank, ACCESS_DISCARD);
    pthread_mutex_unlock(lock);
}

bool heddle_heap_add(Allocation allocation)
{
    int place = count_up_to(allocation.end - 1);
    if (place > 0 && allocations[place - 1].end > allocation.begin)
        return false;
    if (allocation_count == allocation_capacity) {
        allocation_capacity = 2 * allocation_capacity + 16;
        allocations = heddle_reallocate(allocations, allocation_capacity * sizeof *allocations);
    }
    memmove(allocations + place + 1, allocations + place,
            (allocation_count++ - place) * sizeof *allocations);
    allocations[place] = allocation;
    managed_count += is_really_managed(&allocation);
    if (allocation.kind == MEMORY_DEVICE && shared_thread->scope != NULL &&
        allocation.end - allocation.begin >= WORTH_TRACKING_BYTES) {
        track_as_blank(&allocation);
        heddle_house(&allocation);
    }
    return true;
}

void heddle_heap_remove(const Allocation *allocation)
{
    pthread_mutex_t *lock = &heddle_state()->device_lock;
    pthread_mutex_lock(lock);
    intptr_t begin = allocation->begin - allocation->slack,
             end = allocation->end + allocation->slack;
    for (Buffer *buffer; (buffer = heddle_buffer_find(shared_thread->buffers, begin, end));)
        heddle_buffer_drop(shared_thread, buffer, false);
    pthread_mutex_unlock(lock);
    managed_count -= is_really_managed(allocation);
    int place = (int)(allocation - allocations);
    memmove(allocations + place, allocations + place + 1,
            (--allocation_count - place) * sizeof *allocations);
}

const Allocation *heddle_heap_at(int index)
{
    return index < allocation_count ? &allocations[index] : NULL;
}

void heddle_heap_acquire(const void *address, size_t bytes, AccessKind kind)
{
    intptr_t begin = (intptr_t)address, end = begin + (intptr_t)bytes;
    pthread_mutex_t *lock = &heddle_state()->device_lock;
    pthread_mutex_lock(lock);
    for (Buffer *buffer = shared_thread->buffers;
         (buffer = heddle_buffer_find(buffer, begin, end)) != NULL; buffer = buffer->next) {
        View view = heddle_view_of_range(GREATEST(begin, buffer->begin), LEAST(end, buffer->end));
        heddle_buffer_fetch(buffer, &view, kind);
    }
    pthread_mutex_unlock(lock);
}

void heddle_heap_wait(void)
{
    State *state = heddle_state();
    uint64_t places = heddle_home() != NULL ? place_bit(heddle_home()->place) : 0;
    pthread_mutex_lock(&state->device_lock);
    for (const Buffer *buffer = shared_thread->buffers; buffer != NULL; buffer = buffer->next)
        places |= buffer->places;
    const Device *failed = heddle_wait(places);
    pthread_mutex_unlock(&state->device_lock);
    if (failed != NULL)
        heddle_fail("%s", failed->failure);
}

void heddle_heap_finish_launch(void)
{
    if (managed_count > 0)
        heddle_heap_wait();
}

void heddle_cuda_add_symbol(const volatile void *symbol, size_t size)
{
    heddle_cuda_enter();
    const Allocation *known = heddle_heap_find(symbol);
    if (known != NULL && known->begin == (intptr_t)symbol && known->kind == MEMORY_VARIABLE)
        heddle_heap_remove(known);
    if (heddle_cuda_is_served())
        heddle_heap_add(
            (Allocation){(intptr_t)symbol, (intptr_t)symbol + size, .kind = MEMORY_SYMBOL});
    heddle_cuda_leave();
}

// A real device pointer is never copied, so any one byte stands for its allocation.
static long reach(const volatile void *pointer, bool is_forward)
{
    const Allocation *allocation = heddle_heap_find(pointer);
    if (allocation != NULL)
        return is_forward ? allocation->end - (intptr_t)pointer
                          : (intptr_t)pointer - allocation->begin;
    if (pointer == NULL)
        return 0;
    return !heddle_cuda_is_served() && heddle_cuda_owner((const void *)pointer) >= 0 ? is_forward
                                                                                     : -1;
}

long heddle_cuda_bytes_before(const volatile void *pointer)
{
    return reach(pointer, false);
}

long heddle_cuda_bytes_after(const volatile void *pointer)
{
    return reach(pointer, true);
}

void *heddle_cuda_stored_pointer(const volatile void *base, long offset, int is_symbol)
{
    const char *address = (const char *)base + offset;
    const Allocation *allocation = heddle_heap_find(base);
    void *pointer = NULL;
    if (!is_symbol && (allocation == NULL || (intptr_t)address < allocation->begin ||
                       (intptr_t)(address + sizeof pointer) > allocation->end))
        return base == NULL || allocation != NULL ? NULL
                                                  : &heddle_cuda_last_error; // In no allocation
    heddle_heap_acquire(address, sizeof pointer, ACCESS_READ);
    memcpy(&pointer, address, sizeof pointer);
    return pointer;
}
