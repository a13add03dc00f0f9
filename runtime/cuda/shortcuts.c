// Large copies of a CUDA program that need not pass through the host's copy of device memory. One
// to the device borrows its source, where the compiler has shown that this stays unchanged. One
// from the device, or within it, starts wherever the bytes are.
#include "heap.h"

#include "residency.h"

#include <stdlib.h>

static __thread int lending_depth;
static pthread_once_t exit_once = PTHREAD_ONCE_INIT;

static void settle_loans_from(Thread *thread, intptr_t begin, intptr_t end)
{
    for (Buffer *buffer = thread->buffers; buffer != NULL; buffer = buffer->next) {
        const Loan *loan = &buffer->loan;
        if (loan->begin + loan->shift < end && begin < loan->end + loan->shift)
            heddle_buffer_settle(buffer);
    }
}

void heddle_settle_loans(const void *address, size_t bytes)
{
    Thread *thread = heddle_cuda_enter();
    pthread_mutex_lock(&heddle_state()->device_lock);
    settle_loans_from(thread, (intptr_t)address, (intptr_t)address + (intptr_t)bytes);
    pthread_mutex_unlock(&heddle_state()->device_lock);
    heddle_cuda_leave();
}

void heddle_cuda_begin_lending(void)
{
    lending_depth++;
}

void heddle_cuda_end_lending(void)
{
    lending_depth--;
    if (heddle_cuda_is_served())
        heddle_settle_loans(NULL, INTPTR_MAX);
}

// The program may exit in the middle of a run, and its destructors may then change a source. If the
// runtime itself is ending it, the lock is held and nothing more will run on the devices.
static void settle_at_exit(void)
{
    pthread_mutex_t *lock = &heddle_state()->device_lock;
    if (lending_depth == 0 || pthread_mutex_trylock(lock) != 0)
        return;
    pthread_mutex_unlock(lock);
    lending_depth = 0;
    heddle_settle_loans(NULL, INTPTR_MAX);
}

static void arrange_exit(void)
{
    atexit(settle_at_exit);
}

static void borrow(Buffer *buffer, const View *view, intptr_t shift)
{
    pthread_once(&exit_once, arrange_exit);
    heddle_buffer_fetch(buffer, view, ACCESS_OVERWRITE);
    buffer->loan = (Loan){view->begin, heddle_view_end(view), shift};
    buffer->is_dirty = true;
}

static bool take_shortcut(Thread *thread, intptr_t to, const Allocation *target, intptr_t from,
                          const Allocation *source, intptr_t bytes)
{
    bool is_to_device = target != NULL && target->kind == MEMORY_DEVICE;
    if (is_to_device && source == NULL && lending_depth > 0) {
        View view = heddle_view_of_range(to, to + bytes);
        borrow(heddle_buffer_cover(thread, to, to + bytes, false), &view, from - to);
        return true;
    }
    const Buffer *known = heddle_buffer_find(thread->buffers, from, from + bytes);
    if (source == NULL || source->kind != MEMORY_DEVICE || source == target || known == NULL ||
        !known->is_dirty)
        return false;
    if (!is_to_device && heddle_buffer_find(thread->buffers, to, to + bytes) != NULL)
        return false; // A symbol, of which a device may hold a copy
    if (!is_to_device)
        settle_loans_from(thread, to, to + bytes);
    View view = heddle_view_of_range(from, from + bytes);
    Buffer *buffer = heddle_buffer_cover(thread, from, from + bytes, false);
    return heddle_buffer_copy(is_to_device ? heddle_buffer_cover(thread, to, to + bytes, false)
                                           : NULL,
                              to - from, buffer, &view);
}

bool heddle_copy_by_shortcut(void *to, const void *from, size_t bytes)
{
    Thread *thread = heddle_cuda_enter();
    State *state = heddle_state();
    bool is_done =
        bytes >= WORTH_TRACKING_BYTES && thread->scope != NULL && !state->settings.checks;
    pthread_mutex_lock(&state->device_lock);
    is_done = is_done && take_shortcut(thread, (intptr_t)to, heddle_heap_find(to), (intptr_t)from,
                                       heddle_heap_find(from), (intptr_t)bytes);
    pthread_mutex_unlock(&state->device_lock);
    heddle_cuda_leave();
    return is_done;
}
