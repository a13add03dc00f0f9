// Buffers: ranges of host addresses whose bytes may be on devices. A pointer swap changes nothing
// here, and arrays that share addresses share a buffer. All of this needs the device lock.
#ifndef HEDDLE_BUFFER_H
#define HEDDLE_BUFFER_H

#include "state.h"
#include "statistics.h"

enum {
    WINDOW_ALIGNMENT = 128
};

// The part of a buffer that one device has room for. Its rows are packed `pitch` apart.
typedef struct {
    Area area, wanted;
    intptr_t anchor; // The address that is best aligned
    int64_t pitch, lead;
    Block block;
} Slice;

// The host's copy of these bytes lies `shift` further on, in memory that the program has lent.
typedef struct {
    intptr_t begin, end, shift;
} Loan;

typedef struct Buffer {
    intptr_t begin, end;
    Ledger ledger;
    char *snapshot; // Of the whole range; only parts are ever touched
    Loan loan;      // Empty if there is none
    int granule;    // No write to it is of fewer bytes
    bool is_local;  // It lasts for one call: a temporary, a cell or gathered rows
    bool is_temporary;
    Counts *call_counts; // Those of a region that is using it now, or NULL
    bool is_dirty;       // A device may hold the only copy of some bytes
    Record *producer;    // The last region that wrote it
    int64_t early_bytes; // Uploaded for the next region that uses it
    int acquisitions;    // By host code since a region last used it
    uint64_t places;     // Those with a slice, or that want one
    Slice slices[PLACE_COUNT];
    struct Buffer *next;
} Buffer;

// buffer.c

// The thread's buffer for these addresses, made or grown to hold them. Where they join several
// buffers, all but one are given back.
Buffer *heddle_buffer_cover(Thread *thread, intptr_t begin, intptr_t end, bool is_temporary);
// The first of the thread's buffers that has any of these addresses, or NULL.
Buffer *heddle_buffer_find(Buffer *buffers, intptr_t begin, intptr_t end);
// Brings the bytes to the host, or fails the program.
void heddle_buffer_fetch(Buffer *buffer, const View *view, AccessKind kind);
// Ends the buffer's loan, if it has one. Only bytes that no device has got are copied.
void heddle_buffer_settle(Buffer *buffer);
// Copies the bytes to those `shift` further on, in `target` or, if that is NULL, in untracked host
// memory. They pass through no other memory. False, with nothing done, if that is not possible.
bool heddle_buffer_copy(Buffer *target, intptr_t shift, Buffer *buffer, const View *view);
// Forgets the buffer, after fetching all of it if `keeps_data`.
void heddle_buffer_drop(Thread *thread, Buffer *buffer, bool keeps_data);

// slice.c

// Asks for a box on a device, and then makes room for all that was asked; false if there is none.
void heddle_buffer_want(Buffer *buffer, const Device *device, const Grid *grid,
                        const HeddleBox *box, unsigned fixed_strides);
bool heddle_buffer_reserve(Buffer *buffer);
int64_t heddle_slice_bytes(const Slice *slice);
// Where rows of host addresses lie on the device. False if they are not evenly spaced there.
bool heddle_slice_spot(const Slice *slice, const Area *area, Spot *spot);
// The window of a box that has room.
HeddleWindow heddle_buffer_window(const Buffer *buffer, const Device *device, const Grid *grid,
                                  const HeddleBox *box, unsigned fixed_strides);

// transfer.c

// Records the accesses, and gives the copies that they need. That plan lasts until the next.
const CopyPlan *heddle_plan_transfer(Buffer *buffer, const Access *accesses, int count);
// Makes a plan's copies. Those to the host are done on return. The places that may still be reading
// host memory join `uploading`. Gives a device that failed, or NULL.
Device *heddle_transfer(Buffer *buffer, const CopyPlan *plan, Counts *counts, uint64_t *uploading);
// The same, but each copy lands `shift` further on: in host memory, or in the slices of `target`.
Device *heddle_transfer_to(Buffer *target, intptr_t shift, Buffer *buffer, const CopyPlan *plan,
                           Counts *counts);
// Does what can be done of a fetch while kernels still run: plans it, and maps its pages.
void heddle_prepare_fetch(Buffer *buffer, const View *view);
// Gives a device that failed, or NULL.
Device *heddle_wait(uint64_t places);

#define FOR_EACH_PLACE(place, places)                                                              \
    for (uint64_t place##_left = (places), place;                                                  \
         place##_left != 0 && ((place) = __builtin_ctzll(place##_left), true);                     \
         place##_left &= place##_left - 1)

#endif
