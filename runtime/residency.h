// Scopes, which keep a thread's buffers on the devices from one region to the next, and the
// acquiring of their bytes by the host.
#ifndef HEDDLE_RESIDENCY_H
#define HEDDLE_RESIDENCY_H

#include "buffer.h"
#include "call.h"

typedef struct {
    bool is_on_device;
    int64_t bytes_not_on_host;
} Whereabouts;

Whereabouts heddle_find_resident(Thread *thread, const Grid *grid, const HeddleBox *box);
// Whether the buffer may outlive the region that is using it.
bool heddle_may_stay(Thread *thread, const Buffer *buffer);

// These take the device lock.
void heddle_acquire_view(Thread *thread, const View *view, AccessKind kind);
// What the source of a guarded call touches of one array, and of all.
void heddle_acquire_array(const Call *call, int array);
void heddle_acquire_footprints(const Call *call);
// Fetches and drops the thread's buffers, with or without those that were promised.
void heddle_give_back(Thread *thread, bool includes_promised);
// Leaves `depth` scopes open.
void heddle_close_scopes(Thread *thread, int depth);

// Under HEDDLE_CHECK: notes what promised memory holds, and fails if host code has changed that.
void heddle_note_promises(Thread *thread);
void heddle_verify_promises(Thread *thread);

#endif
