// The part of the CUDA driver's interface that the runtime uses, and what its back end's files
// share. Device addresses are held as pointers.
#ifndef HEDDLE_CUDA_DRIVER_H
#define HEDDLE_CUDA_DRIVER_H

#include "library.h"

enum {
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_DEINITIALIZED = 4,
    CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 87,
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    CU_JIT_MAX_REGISTERS = 0,
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    CU_MEMORYTYPE_HOST = 1,
    CU_MEMORYTYPE_DEVICE = 2,
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_MEMHOSTALLOC_PORTABLE = 1,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
};

// One side of a CUDA_MEMCPY2D.
typedef struct {
    size_t x, y;
    int type;
    void *host, *device, *array;
    size_t pitch;
} CudaSide;

typedef struct {
    CudaSide from, to;
    size_t width, rows;
} CudaRectangle;

#define CUDA_FUNCTIONS(F)                                                                          \
    F(int, cuInit, (unsigned))                                                                     \
    F(int, cuGetErrorName, (int, const char **))                                                   \
    F(int, cuDeviceGetCount, (int *))                                                              \
    F(int, cuDeviceGet, (int *, int))                                                              \
    F(int, cuDeviceGetName, (char *, int, int))                                                    \
    F(int, cuDeviceGetAttribute, (int *, int, int))                                                \
    F(int, cuDeviceTotalMem_v2, (size_t *, int))                                                   \
    F(int, cuDeviceCanAccessPeer, (int *, int, int))                                               \
    F(int, cuDevicePrimaryCtxRetain, (void **, int))                                               \
    F(int, cuCtxPushCurrent_v2, (void *))                                                          \
    F(int, cuCtxPopCurrent_v2, (void **))                                                          \
    F(int, cuCtxEnablePeerAccess, (void *, unsigned))                                              \
    F(int, cuModuleLoadData, (void **, const void *))                                              \
    F(int, cuModuleLoadDataEx, (void **, const void *, unsigned, int *, void **))                  \
    F(int, cuModuleGetFunction, (void **, void *, const char *))                                   \
    F(int, cuFuncGetAttribute, (int *, int, void *))                                               \
    F(int, cuMemAlloc_v2, (void **, size_t))                                                       \
    F(int, cuMemFree_v2, (void *))                                                                 \
    F(int, cuMemHostAlloc, (void **, size_t, unsigned))                                            \
    F(int, cuMemcpyHtoDAsync_v2, (void *, const void *, size_t, void *))                           \
    F(int, cuMemcpyDtoHAsync_v2, (void *, const void *, size_t, void *))                           \
    F(int, cuMemcpyDtoDAsync_v2, (void *, const void *, size_t, void *))                           \
    F(int, cuMemcpy2DAsync_v2, (const CudaRectangle *, void *))                                    \
    F(int, cuLaunchKernel,                                                                         \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,       \
       void **, void **))                                                                          \
    F(int, cuMemsetD8Async, (void *, unsigned char, size_t, void *))                               \
    F(int, cuStreamCreate, (void **, unsigned))                                                    \
    F(int, cuStreamSynchronize, (void *))                                                          \
    F(int, cuStreamWaitEvent, (void *, void *, unsigned))                                          \
    F(int, cuEventCreate, (void **, unsigned))                                                     \
    F(int, cuEventRecord, (void *, void *))                                                        \
    F(int, cuEventSynchronize, (void *))                                                           \
    F(int, cuPointerGetAttribute, (void *, int, const void *))

// Without these, every launch goes to the driver by itself.
#define CUDA_GRAPH_FUNCTIONS(F)                                                                    \
    F(int, cuStreamBeginCapture_v2, (void *, int))                                                 \
    F(int, cuStreamEndCapture, (void *, void **))                                                  \
    F(int, cuGraphInstantiateWithFlags, (void **, void *, unsigned long long))                     \
    F(int, cuGraphLaunch, (void *, void *))                                                        \
    F(int, cuGraphDestroy, (void *))                                                               \
    F(int, cuGraphExecDestroy, (void *))

// Only programs in CUDA need these.
#define CUDA_MEMORY_FUNCTIONS(F)                                                                   \
    F(int, cuMemAllocManaged, (void **, size_t, unsigned))                                         \
    F(int, cuMemFreeHost, (void *))                                                                \
    F(int, cuMemPrefetchAsync, (const void *, size_t, int, void *))

typedef struct {
    CUDA_FUNCTIONS(LIBRARY_POINTER)
    CUDA_GRAPH_FUNCTIONS(LIBRARY_POINTER)
    CUDA_MEMORY_FUNCTIONS(LIBRARY_POINTER)
} CudaDriver;

extern CudaDriver heddle_cuda;

// Launches in a row, as words: for each, its function, grid, block, argument count, shared bytes
// and arguments.
typedef struct {
    uint64_t *words;
    int64_t word_count, capacity;
    int launches;
} Batch;

enum {
    SLOT_COUNT = 4
};

// Pinned memory through which large copies pass. A slot's event follows its last use.
typedef struct {
    void *memory; // Or NULL
    void *events[SLOT_COUNT];
    int64_t uses, pageable_bytes;
    bool was_pinning_tried;
} Slots;

typedef struct {
    void *context, *stream, *event;
    void *side_stream; // Made on first need
    bool is_aside;
    bool is_event_current; // Nothing was queued on the copies' stream since it was recorded
    Slots slots;
    uint64_t peers_asked, peers;
    int64_t streak; // Launches since anything else was queued
    Batch pending, previous;
    void *graph; // Of the previous batch, or NULL
} CudaSession;

typedef enum {
    TO_DEVICE,
    FROM_DEVICE,
    BETWEEN_DEVICES,
} Direction;

static inline CudaSession *session_of(const Device *device)
{
    return device->session;
}

static inline void *copy_stream_of(const CudaSession *session)
{
    return session->is_aside ? session->side_stream : session->stream;
}

const char *heddle_cuda_error_name(int status);
// Gives whether the device still works.
bool heddle_cuda_check(Device *device, const char *what, int status);

#define CALL(device, function, ...)                                                                \
    heddle_cuda_check(device, #function, heddle_cuda.function(__VA_ARGS__))

// Makes the device's context current, if it works. Each success needs a pop.
bool heddle_cuda_push(Device *device);
// The same for waiting and freeing, which go on after a failure. Destructors may do those once the
// driver has shut down, and that is no failure.
bool heddle_cuda_push_to_finish(Device *device);
void heddle_cuda_pop(void);

// cuda_memory.c
void *heddle_cuda_allocate_pinned(Device *device, int64_t bytes);

// cuda_code.c
const char *heddle_cuda_load(Device *device, const HeddleModule *module);

// The rest need the device's context.

void heddle_cuda_queue_copy(Device *device, Direction direction, Spot to, Spot from, int64_t width,
                            int64_t rows);

// cuda_code.c. One that can run the block of the launch, or NULL if the device has failed.
void *heddle_cuda_function(Device *device, const Dispatch *dispatch);

// cuda_graph.c. The first may hold the launch back until the second.
void heddle_cuda_queue_launch(Device *device, void *function, const Dispatch *dispatch);
void heddle_cuda_flush_launches(Device *device);

// cuda_staging.c. The host's side of these copies is done when they return.
bool heddle_cuda_should_stage(Device *device, Spot host, int64_t bytes);
void heddle_cuda_stage_upload(Device *device, Spot to, Spot from, int64_t width, int64_t rows);
void heddle_cuda_stage_download(Device *device, Spot to, Spot from, int64_t width, int64_t rows);

#endif
