// The one interface to whatever runs routines: the host's cores, OpenCL, CUDA and other ranks.
//
// Operations are queued and run in order. A failure is sticky: it is kept in the device, and later
// operations do nothing, so callers look only after they wait.
#ifndef HEDDLE_DEVICE_H
#define HEDDLE_DEVICE_H

#include "choice.h"
#include "ledger.h"
#include "patch.h"

typedef struct Device Device;

// A pointer is `memory` and an offset in `value`. Anything else is `size` bytes of `value`.
typedef struct {
    HeddleValue value;
    void *memory;
    int64_t size; // 0 for a pointer
} Argument;

typedef struct {
    const HeddleModule *module;
    const HeddleRoutine *routine;
    const int64_t *grid;
    const Argument *arguments;
} Dispatch;

typedef struct {
    const char *name;
    // NULL if there is no room, which is not a failure.
    void *(*allocate)(Device *device, int64_t bytes);
    void (*release)(Device *device, void *memory);
    // Host memory must stay as it is until the next wait.
    void (*upload)(Device *device, Spot to, Spot from, int64_t width, int64_t rows);
    void (*download)(Device *device, Spot to, Spot from, int64_t width, int64_t rows);
    // From its own memory, or that of a device that it reaches.
    void (*copy)(Device *device, Spot to, Device *source, Spot from, int64_t width, int64_t rows);
    // Gives the number of threads.
    int64_t (*launch)(Device *device, const Dispatch *dispatch);
    void (*wait)(Device *device);

    // The rest may be NULL.
    void (*start)(Device *device);
    void (*fill)(Device *device, Spot to, unsigned char value, int64_t bytes);
    // Whether it has the module's code. It gives the reason if not.
    const char *(*load)(Device *device, const HeddleModule *module);
    bool (*reaches)(Device *device, Device *source);
    // What is queued on `device` from now on runs after all that `earlier` has queued so far.
    void (*follow)(Device *device, Device *earlier);
    // While it is set aside, a device's copies, follows and waits use a second queue, so they pass
    // the launches made meanwhile. The two queues are in step when that begins and once it ends.
    void (*set_aside)(Device *device, bool is_aside);
    // Host memory that copies can use without a further copy; NULL if there is none.
    void *(*allocate_pinned)(Device *device, int64_t bytes);
} Backend;

typedef struct {
    void *memory;
    int64_t capacity;
} Block;

enum {
    SPARE_BLOCKS = 32,
    MESSAGE_SIZE = 256,
};

// A module's code on one device.
typedef struct LoadedModule {
    const HeddleModule *module;
    int register_limit; // CUDA: the most that it gives a thread, or 0 for the code as it was built
    void *program;
    void **functions; // By routine number; each is looked up on first use
    struct LoadedModule *next;
} LoadedModule;

struct Device {
    const Backend *backend;
    char name[96];
    int ordinal;    // Among the back end's real devices, which shares have in common
    void *identity; // The back end's name for the real device
    bool is_cpu;
    bool runs_cpu_routines;
    HeddleLimits limits;
    DeviceModel model;

    int place; // 0 until it is started
    void *session;
    LoadedModule *modules;
    char failure[MESSAGE_SIZE];
    int64_t held_bytes, spare_bytes; // Spare blocks count in both
    Block spare[SPARE_BLOCKS];
    int spare_count;
    Block scratch;
};

// The devices of one back end. The real ones come first, and then further shares of them.
typedef struct {
    bool is_listed;
    int real_count, count;
    Device *devices[MAX_DEVICES];
    char absence[MESSAGE_SIZE]; // Why there are none
} Fleet;

void heddle_host_device(Device *device);
void heddle_list_opencl(Fleet *fleet);
void heddle_list_cuda(Fleet *fleet);
// Whether the system shows a GPU's device file. It starts no driver.
bool heddle_sees_gpu(void);

// The CUDA device whose memory this is, or -1.
int heddle_cuda_owner(const void *address);
// Orders the device's work after a stream of the program's, or the other way round.
void heddle_cuda_follow_stream(Device *device, void *stream);
void heddle_cuda_lead_stream(Device *device, void *stream);

// Pinned or managed memory of a CUDA device's own; NULL if it has none to give.
void *heddle_cuda_allocate_common(Device *device, int64_t bytes, bool is_managed);
void heddle_cuda_release_common(Device *device, void *memory, bool is_managed);
void heddle_cuda_prefetch_managed(Device *device, const void *memory, int64_t bytes,
                                  bool is_to_host);

int64_t heddle_dispatch_threads(const Dispatch *dispatch);

// A new real device at the end of the fleet, or NULL if that is full.
Device *heddle_fleet_add(Fleet *fleet, const Backend *backend);
// Starts the fleet's device of this index, which is a share of a real one if need be.
Device *heddle_fleet_start(Fleet *fleet, int index);

// Keeps the first failure.
void heddle_device_fail(Device *device, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool heddle_device_works(const Device *device);
// Makes the module's code ready. Gives NULL, or why the device cannot run it.
const char *heddle_device_load(Device *device, const HeddleModule *module);
// The module's entry on the device, which starts empty.
LoadedModule *heddle_device_module(Device *device, const HeddleModule *module, int register_limit);
// A block of at least this size, whose memory is NULL if there is no room.
Block heddle_device_take(Device *device, int64_t bytes);
void heddle_device_give(Device *device, Block block);
// Frees its spare blocks and its scratch.
void heddle_device_empty(Device *device);

#endif
