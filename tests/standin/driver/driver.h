// The state behind the stand-in's driver calls. One lock covers all of it.
#ifndef STANDIN_DRIVER_H
#define STANDIN_DRIVER_H

#include "machine/machine.h"

// What the STANDIN_ variables ask for; docs/testing.md lists them.
typedef struct {
    int device_count;
    size_t memory_bytes;
    int slowdown;  // Divides the clock rates that it reports
    int registers; // What each kernel without launch bounds needs for a thread
    bool allows_peers;
    bool is_idle; // Accept copies and launches, and do nothing
    const char *report_path;
    GRand *random;
} Settings;

extern Settings settings;

// A device and its primary context, which is the only one that it has.
struct CUctx_st {
    int device;
    int retain_count;
    uint64_t peers; // A bit for each device whose memory it may touch
    size_t bytes_in_use;
    CUresult fault;     // Once set, every call in the context fails with it
    GPtrArray *streams; // The first is the default stream
};

typedef enum {
    NEEDS_NOTHING,
    NEEDS_INIT,
    NEEDS_CONTEXT,
} Needs;

// Counts a call, and says whether it may go on.
CUresult call_check(const char *name, Needs needs);
// Whether STANDIN_FAIL asks for this occurrence of `name` to fail.
bool call_is_sabotaged(const char *name);
extern GMutex driver_lock;

// Opens every driver call: holds the lock until it returns, and returns early if it must fail.
#define BEGIN_CALL(needs)                                                                          \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&driver_lock);               \
    TRY(call_check(__func__, needs))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

// Says on standard error how the driver was misused, and returns `result`.
CUresult refuse(CUresult result, const char *format, ...) G_GNUC_PRINTF(2, 3);

CUcontext context_current(void);
CUcontext context_of_device(int device);
int device_limit(CUdevice_attribute attribute);

// The figures for STANDIN_REPORT. A kernel's are NULL if no report is wanted.
Traffic *report_traffic(const char *kernel);
// Adds to a named count, and returns the sum.
uint64_t report_count(const char *name, uint64_t amount);
void report_write(void);

typedef struct {
    Extent extent;
    CUcontext owner;
    bool is_host; // Pinned host memory
    bool is_registered;
} Allocation;

// The allocation that holds an address, or NULL for pageable host memory or freed memory.
const Allocation *heap_find(uint64_t address);
// Whether the address is in the range that device memory comes from.
bool heap_is_device_address(uint64_t address);
const Extent *heap_find_for_kernel(int device, uint64_t address);
uint64_t heap_place_variable(const void *bytes, size_t size);

// Work for a stream. `details` is what `run` needs, and is shared by the launches of a graph.
typedef struct {
    CUresult (*run)(const void *details);
    GBytes *details;
} Work;

// The stream that a handle means in the current context.
CUresult stream_find(CUstream handle, CUstream *stream);
CUcontext stream_context(CUstream stream);
// Takes the details, which come from g_malloc.
void stream_add(CUstream stream, CUresult (*run)(const void *), void *details, size_t size);
// These do the work that is queued, and only as much of other streams' as it waits for.
CUresult stream_finish(CUstream stream);
CUresult context_finish(CUcontext context);
void context_add_default_stream(CUcontext context);

#endif
