// Keeps each thread's stack of scopes, and gives buffers back to the host when they may not stay.
#define _GNU_SOURCE
#include "residency.h"

#include "fence.h"

#include <errno.h>
#include <stdlib.h>

enum {
    // Host code that acquires a buffer in more pieces than this gets all of it.
    MOST_ACQUISITIONS = 64
};

typedef struct Promise {
    intptr_t begin, end;
    uint64_t checksum;
    bool is_noted, is_changed; // By a region, so that the host would read stale values
    struct Promise *next;
} Promise;

typedef struct Scope {
    bool is_automatic;
    int depth; // From 1
    Promise *promises;
    struct Scope *outer;
} Scope;

static bool is_promised(const Thread *thread, const Buffer *buffer)
{
    for (const Scope *scope = thread->scope; scope != NULL; scope = scope->outer)
        for (const Promise *promise = scope->promises; promise != NULL; promise = promise->next)
            if (promise->begin <= buffer->begin && buffer->end <= promise->end)
                return true;
    return false;
}

// An array on the stack may end its life without a word.
static bool is_on_stack(Thread *thread, const Buffer *buffer)
{
    pthread_attr_t attributes;
    if (thread->stack_size == 0) {
        if (pthread_getattr_np(pthread_self(), &attributes) != 0)
            return true;
        pthread_attr_getstack(&attributes, &thread->stack, &thread->stack_size);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)(buffer->begin - (intptr_t)thread->stack) < thread->stack_size;
}

bool heddle_may_stay(Thread *thread, const Buffer *buffer)
{
    if (thread->scope == NULL || buffer->is_local || heddle_state()->settings.checks)
        return false;
    if (thread->keeps != NULL)
        return thread->keeps(buffer);
    // Host code does not acquire a named scalar, which a region may have reached by a pointer.
    bool may_be_scalar = buffer->end - buffer->begin <= (intptr_t)sizeof(HeddleValue);
    return is_promised(thread, buffer) ||
           (thread->scope->is_automatic && !may_be_scalar && !is_on_stack(thread, buffer));
}

Whereabouts heddle_find_resident(Thread *thread, const Grid *grid, const HeddleBox *box)
{
    if (thread->buffers == NULL)
        return (Whereabouts){0};
    // A count of the whole span would cost as much as a copy plan, so the middle stands for it.
    int64_t middle[HEDDLE_MAX_RANK];
    for (int d = 0; d < grid->rank; d++)
        middle[d] = box->ranges[d].lower + (box->ranges[d].upper - box->ranges[d].lower) / 2;
    intptr_t address = heddle_grid_address(grid, middle);
    const Buffer *buffer = heddle_buffer_find(thread->buffers, address, address + 1);
    if (buffer == NULL || !box->is_touched)
        return (Whereabouts){0};
    View sample = heddle_view_of_range(address, address + 1);
    Whereabouts found = {0};
    FOR_EACH_PLACE (place, buffer->places)
        found.is_on_device |= heddle_ledger_missing(&buffer->ledger, &sample, (int)place) == 0;
    if (heddle_ledger_missing(&buffer->ledger, &sample, PLACE_HOST) > 0)
        found.bytes_not_on_host = (int64_t)heddle_box_volume(box, grid->rank) * grid->size;
    return found;
}

static int lock_devices(void)
{
    int saved_errno = errno;
    pthread_mutex_lock(&heddle_state()->device_lock);
    return saved_errno;
}

static void unlock_devices(int saved_errno)
{
    pthread_mutex_unlock(&heddle_state()->device_lock);
    errno = saved_errno;
}

static void acquire_from(Thread *thread, Buffer *buffer, const View *view, AccessKind kind)
{
    if (kind == ACCESS_READ && !buffer->is_dirty)
        return;
    bool is_whole =
        view->rank == 0 && view->begin <= buffer->begin && buffer->end <= heddle_view_end(view);
    int saved_errno = lock_devices();
    if (!is_whole && ++buffer->acquisitions <= MOST_ACQUISITIONS) {
        heddle_buffer_fetch(buffer, view, kind);
    } else if (kind == ACCESS_READ) {
        View whole = heddle_view_of_range(buffer->begin, buffer->end);
        heddle_buffer_fetch(buffer, &whole, ACCESS_READ);
        buffer->is_dirty = false;
    } else {
        heddle_buffer_drop(thread, buffer, true);
    }
    unlock_devices(saved_errno);
}

void heddle_acquire_view(Thread *thread, const View *view, AccessKind kind)
{
    View coarse = *view;
    heddle_view_fill_gaps(&coarse, heddle_view_fine_stride(view));
    intptr_t end = heddle_view_end(view);
    Buffer *next = thread->buffers;
    for (Buffer *buffer; view->run > 0 && (buffer = heddle_buffer_find(next, view->begin, end));) {
        next = buffer->next;
        acquire_from(thread, buffer, &coarse, kind);
    }
}

void heddle_acquire_array(const Call *call, int array)
{
    const HeddleBox *boxes[] = {&call->footprints[array].read, &call->footprints[array].written};
    for (int writes = 0; writes < 2; writes++) {
        int64_t count = heddle_piece_count(&call->arrays[array], boxes[writes]);
        for (int64_t piece = 0; piece < count && call->thread->buffers != NULL; piece++) {
            View view = heddle_piece(&call->arrays[array], boxes[writes], piece);
            heddle_acquire_view(call->thread, &view, writes ? ACCESS_UPDATE : ACCESS_READ);
        }
    }
}

void heddle_acquire_footprints(const Call *call)
{
    for (int i = 0; i < call->region->array_count && call->thread->buffers != NULL; i++)
        heddle_acquire_array(call, i);
}

void heddle_acquire(const volatile void *address, unsigned long bytes, int writes)
{
    if (heddle_is_quiet())
        return;
    heddle_lift_fences();
    Thread *thread = heddle_thread();
    if (thread->buffers == NULL)
        return;
    intptr_t begin = bytes > 0 ? (intptr_t)address : 0;
    bool is_bounded = bytes > 0 && bytes < (unsigned long)(INTPTR_MAX - begin);
    View view = heddle_view_of_range(begin, is_bounded ? begin + (intptr_t)bytes : INTPTR_MAX);
    heddle_acquire_view(thread, &view, writes ? ACCESS_UPDATE : ACCESS_READ);
}

static void drop_unless(Thread *thread, bool (*stays)(Thread *thread, const Buffer *buffer))
{
    if (thread->buffers == NULL)
        return;
    int saved_errno = lock_devices();
    for (Buffer *buffer = thread->buffers, *next; buffer != NULL; buffer = next) {
        next = buffer->next;
        if (stays == NULL || !stays(thread, buffer))
            heddle_buffer_drop(thread, buffer, true);
    }
    unlock_devices(saved_errno);
}

static bool stays_by_promise(Thread *thread, const Buffer *buffer)
{
    return is_promised(thread, buffer);
}

void heddle_give_back(Thread *thread, bool includes_promised)
{
    drop_unless(thread, includes_promised ? NULL : stays_by_promise);
}

void heddle_acquire_all(void)
{
    if (!heddle_is_quiet())
        heddle_give_back(heddle_thread(), false);
}

static uint64_t checksum(const Promise *promise)
{
    uint64_t sum = 0;
    for (intptr_t address = promise->begin; address < promise->end; address++)
        sum = (sum ^ *(const unsigned char *)address) * 0x100000001b3;
    return sum;
}

static void review_promises(Thread *thread, bool must_match)
{
    heddle_lift_fences();
    if (thread->scope == NULL || thread->originals > 0 || !heddle_state()->settings.checks)
        return;
    for (Scope *scope = thread->scope; scope != NULL; scope = scope->outer) {
        for (Promise *promise = scope->promises; promise != NULL; promise = promise->next) {
            uint64_t sum = checksum(promise);
            if (must_match && sum != promise->checksum)
                heddle_fail("code outside a region changed the %lld bytes at %p, which "
                            "'#pragma heddle resident' promises that only regions touch",
                            (long long)(promise->end - promise->begin), (void *)promise->begin);
            promise->is_changed |= promise->is_noted && sum != promise->checksum;
            promise->is_noted = true;
            promise->checksum = sum;
        }
    }
}

static void fence_promises(const Thread *thread)
{
    for (const Scope *scope = thread->originals == 0 ? thread->scope : NULL; scope != NULL;
         scope = scope->outer)
        for (const Promise *promise = scope->promises; promise != NULL; promise = promise->next)
            if (promise->is_changed)
                heddle_fence(promise->begin, promise->end);
}

void heddle_note_promises(Thread *thread)
{
    review_promises(thread, false);
    fence_promises(thread);
}

void heddle_verify_promises(Thread *thread)
{
    review_promises(thread, true);
}

int heddle_scope_open(int kind)
{
    State *state = heddle_state();
    if (!__atomic_load_n(&state->may_use_devices, __ATOMIC_RELAXED) && !state->settings.checks)
        return -1;
    Thread *thread = heddle_thread();
    int depth = thread->scope != NULL ? thread->scope->depth : 0;
    Scope *scope = heddle_allocate(1, sizeof *scope);
    *scope = (Scope){kind == HEDDLE_SCOPE_AUTOMATIC, depth + 1, NULL, thread->scope};
    thread->scope = scope;
    if (depth == 0)
        heddle_watch_small_calls(true);
    drop_unless(thread, heddle_may_stay);
    return depth;
}

void heddle_scope_promise(const volatile void *address, unsigned long bytes)
{
    if (heddle_is_quiet())
        return;
    Thread *thread = heddle_thread();
    if (thread->scope == NULL || address == NULL || (long)bytes <= 0 ||
        !(heddle_state()->may_use_devices || heddle_state()->settings.checks))
        return;
    heddle_verify_promises(thread);
    Promise *promise = heddle_allocate(1, sizeof *promise);
    *promise = (Promise){(intptr_t)address, (intptr_t)address + (intptr_t)bytes,
                         .next = thread->scope->promises};
    thread->scope->promises = promise;
    heddle_note_promises(thread);
}

void heddle_close_scopes(Thread *thread, int depth)
{
    heddle_verify_promises(thread);
    while (thread->scope != NULL && thread->scope->depth > depth) {
        Scope *scope = thread->scope;
        thread->scope = scope->outer;
        for (Promise *promise = scope->promises, *next; promise != NULL; promise = next) {
            next = promise->next;
            free(promise);
        }
        free(scope);
        if (thread->scope == NULL)
            heddle_watch_small_calls(false);
    }
    drop_unless(thread, heddle_may_stay);
    fence_promises(thread);
}

void heddle_scope_close(int *token)
{
    if (*token >= 0)
        heddle_close_scopes(heddle_thread(), *token);
}
