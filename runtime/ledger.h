// The copy planner. A ledger knows, for each byte of one buffer, which places hold it and which
// wrote it last. Told what each place is about to touch, it gives the copies that must come first.
#ifndef HEDDLE_LEDGER_H
#define HEDDLE_LEDGER_H

#include "tracker.h"

// Where a region may leave some elements unwritten, devices work from a snapshot of the host's
// bytes. Only those that differ from it are stored back, as another thread may own the rest.
enum {
    PLACE_HOST,
    PLACE_SNAPSHOT,
    FIRST_DEVICE_PLACE,
    MAX_DEVICES = 48,
    PLACE_COUNT = FIRST_DEVICE_PLACE + MAX_DEVICES,
};

// A set of places is a word with a bit for each.
static inline uint64_t place_bit(int place)
{
    return (uint64_t)1 << place;
}

typedef enum {
    ACCESS_READ,
    ACCESS_UPDATE,    // May read, and may write
    ACCESS_OVERWRITE, // Writes every byte, without reading it
    // The rest come alone, from PLACE_HOST. The first two change nothing, and give a copy of
    // every byte that has a value, to be made to other addresses.
    ACCESS_COPY_TO_HOST,  // From the host where it holds the byte
    ACCESS_COPY_IN_PLACE, // Within a device that holds the byte, or else within the host
    // The host gives up the bytes that a device holds, and copies the others to itself.
    ACCESS_SETTLE,
    ACCESS_DISCARD, // The bytes have no value until they are written
} AccessKind;

// A read by PLACE_SNAPSHOT takes the snapshot.
typedef struct {
    int place;
    AccessKind kind;
    View view;
} Access;

typedef struct {
    int from, to;
    bool merges; // To the host, but only what differs from the snapshot
    Area area;
} Copy;

// A copy between devices may read what a copy from the host brings. No other depends on another.
typedef struct {
    Tracker *before, *after;
    Access *accesses;
    int access_count;
    Copy *copies;
    int64_t copy_count, copy_capacity;
} CopyPlan;

enum {
    CACHED_PLANS = 16
};

typedef struct {
    Tracker *tracker;
    bool prefers_peers; // Bytes go from the host to one device, and from there to the others
    CopyPlan plans[CACHED_PLANS];
    int64_t plans_made;
} Ledger;

// The bytes start on the host, or nowhere. False if memory runs out.
bool heddle_ledger_open(Ledger *ledger, bool is_on_host);
void heddle_ledger_close(Ledger *ledger);
// Records accesses that happen at once; what different places write must not overlap. The plan
// lasts until the next call. NULL if memory runs out.
const CopyPlan *heddle_ledger_apply(Ledger *ledger, const Access *accesses, int count);
// The same plan, without recording anything. Applying it later then costs a look-up.
const CopyPlan *heddle_ledger_foresee(Ledger *ledger, const Access *accesses, int count);
// The bytes of the view that a place would have to fetch.
int64_t heddle_ledger_missing(const Ledger *ledger, const View *view, int place);

#endif
