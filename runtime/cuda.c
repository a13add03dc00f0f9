// The CUDA back end, over the driver alone. It works in each device's primary context, so that the
// program's own device pointers are valid there, and leaves the thread's context as it found it.
#include "cuda_driver.h"

#include "state.h"

CudaDriver heddle_cuda;
static pthread_once_t driver_once = PTHREAD_ONCE_INIT;
static bool has_driver;
static char driver_absence[MESSAGE_SIZE];

static void open_driver(void)
{
#define ENTRY(Result, name, parameters) {#name, (void **)&heddle_cuda.name, false},
#define OPTIONAL(Result, name, parameters) {#name, (void **)&heddle_cuda.name, true},
    static const LibraryEntry ENTRIES[] = {CUDA_FUNCTIONS(ENTRY) CUDA_GRAPH_FUNCTIONS(OPTIONAL)
                                               CUDA_MEMORY_FUNCTIONS(OPTIONAL){0}};
    has_driver = heddle_open_library("libcuda.so.1", ENTRIES, driver_absence);
}

const char *heddle_cuda_error_name(int status)
{
    const char *name = NULL;
    return heddle_cuda.cuGetErrorName(status, &name) == 0 && name ? name : "an unknown error";
}

bool heddle_cuda_check(Device *device, const char *what, int status)
{
    if (status != 0)
        heddle_device_fail(device, "%s gave %s", what, heddle_cuda_error_name(status));
    return heddle_device_works(device);
}

bool heddle_cuda_push(Device *device)
{
    return heddle_device_works(device) &&
           CALL(device, cuCtxPushCurrent_v2, session_of(device)->context);
}

bool heddle_cuda_push_to_finish(Device *device)
{
    int status = heddle_cuda.cuCtxPushCurrent_v2(session_of(device)->context);
    if (status != CUDA_ERROR_DEINITIALIZED)
        heddle_cuda_check(device, "cuCtxPushCurrent", status);
    return status == 0;
}

void heddle_cuda_pop(void)
{
    void *context = NULL;
    heddle_cuda.cuCtxPopCurrent_v2(&context);
}

// For anything that must come after the launches so far.
static bool push_in_order(Device *device)
{
    if (!heddle_cuda_push(device))
        return false;
    heddle_cuda_flush_launches(device);
    return true;
}

static int handle_of(const Device *device)
{
    return (int)(intptr_t)device->identity;
}

static void start(Device *device)
{
    CudaSession *session = device->session = heddle_allocate(1, sizeof *session);
    if (!CALL(device, cuDevicePrimaryCtxRetain, &session->context, handle_of(device)) ||
        !heddle_cuda_push(device))
        return;
    CALL(device, cuStreamCreate, &session->stream, CU_STREAM_NON_BLOCKING);
    CALL(device, cuEventCreate, &session->event, CU_EVENT_DISABLE_TIMING);
    heddle_cuda_pop();
}

static void *allocate(Device *device, int64_t bytes)
{
    void *memory = NULL;
    if (!heddle_cuda_push(device))
        return NULL;
    int status = heddle_cuda.cuMemAlloc_v2(&memory, bytes);
    if (status != CUDA_ERROR_OUT_OF_MEMORY)
        heddle_cuda_check(device, "cuMemAlloc", status);
    heddle_cuda_pop();
    return status == 0 ? memory : NULL;
}

static void wait_for(Device *device)
{
    CudaSession *session = session_of(device);
    // Even after a failure, queued copies must not outlive the host memory that they use.
    if (session->stream == NULL || !heddle_cuda_push_to_finish(device))
        return;
    heddle_cuda_flush_launches(device);
    if (session->side_stream != NULL)
        CALL(device, cuStreamSynchronize, session->side_stream);
    if (!session->is_aside)
        CALL(device, cuStreamSynchronize, session->stream);
    heddle_cuda_pop();
}

static void release(Device *device, void *memory)
{
    wait_for(device);
    if (!heddle_cuda_push_to_finish(device))
        return;
    if (session_of(device)->is_aside)
        CALL(device, cuStreamSynchronize, session_of(device)->stream);
    CALL(device, cuMemFree_v2, memory);
    heddle_cuda_pop();
}

static void *address_of(Spot spot, int64_t row)
{
    return heddle_spot_address(spot) + row * spot.pitch;
}

static CudaSide side_of(Spot spot, bool is_on_device)
{
    if (is_on_device)
        return (CudaSide){
            .type = CU_MEMORYTYPE_DEVICE, .device = address_of(spot, 0), .pitch = spot.pitch};
    return (CudaSide){.type = CU_MEMORYTYPE_HOST, .host = address_of(spot, 0), .pitch = spot.pitch};
}

void heddle_cuda_queue_copy(Device *device, Direction direction, Spot to, Spot from, int64_t width,
                            int64_t rows)
{
    void *stream = copy_stream_of(session_of(device));
    if (rows > 1 && GREATEST(to.pitch, from.pitch) < INT32_MAX) {
        CudaRectangle rectangle = {side_of(from, direction != TO_DEVICE),
                                   side_of(to, direction != FROM_DEVICE), width, rows};
        // Within a device, the driver may refuse pitches that it did not choose itself.
        if (heddle_cuda.cuMemcpy2DAsync_v2(&rectangle, stream) == 0)
            return;
    }
    int (*copy_row)(void *, const void *, size_t, void *) =
        direction == TO_DEVICE     ? heddle_cuda.cuMemcpyHtoDAsync_v2
        : direction == FROM_DEVICE ? heddle_cuda.cuMemcpyDtoHAsync_v2
                                   : heddle_cuda.cuMemcpyDtoDAsync_v2;
    for (int64_t row = 0; row < rows && heddle_device_works(device); row++)
        heddle_cuda_check(device, "a copy",
                          copy_row(address_of(to, row), address_of(from, row), width, stream));
}

static void move(Device *device, Direction direction, Spot to, Spot from, int64_t width,
                 int64_t rows)
{
    if (!push_in_order(device))
        return;
    session_of(device)->is_event_current = false;
    if (direction == TO_DEVICE && heddle_cuda_should_stage(device, from, width * rows))
        heddle_cuda_stage_upload(device, to, from, width, rows);
    else if (direction == FROM_DEVICE && heddle_cuda_should_stage(device, to, width * rows))
        heddle_cuda_stage_download(device, to, from, width, rows);
    else
        heddle_cuda_queue_copy(device, direction, to, from, width, rows);
    heddle_cuda_pop();
}

static void upload(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    move(device, TO_DEVICE, to, from, width, rows);
}

static void download(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    move(device, FROM_DEVICE, to, from, width, rows);
}

static void copy(Device *device, Spot to, Device *source, Spot from, int64_t width, int64_t rows)
{
    (void)source;
    move(device, BETWEEN_DEVICES, to, from, width, rows);
}

static void fill(Device *device, Spot to, unsigned char value, int64_t bytes)
{
    if (!push_in_order(device))
        return;
    session_of(device)->is_event_current = false;
    CALL(device, cuMemsetD8Async, heddle_spot_address(to), value, bytes,
         session_of(device)->stream);
    heddle_cuda_pop();
}

static bool enable_peer(Device *device, Device *source)
{
    int can_access = 0;
    if (device->ordinal == source->ordinal)
        return true;
    if (heddle_cuda.cuDeviceCanAccessPeer(&can_access, handle_of(device), handle_of(source)) != 0 ||
        !can_access || !heddle_cuda_push(device))
        return false;
    int status = heddle_cuda.cuCtxEnablePeerAccess(session_of(source)->context, 0);
    heddle_cuda_pop();
    return status == 0 || status == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

static bool reaches(Device *device, Device *source)
{
    CudaSession *session = session_of(device);
    uint64_t bit = place_bit(source->place);
    if ((session->peers_asked & bit) == 0 && enable_peer(device, source))
        session->peers |= bit;
    session->peers_asked |= bit;
    return session->peers & bit;
}

static void record_event(Device *device)
{
    CudaSession *session = session_of(device);
    if (session->is_event_current || !push_in_order(device))
        return;
    CALL(device, cuEventRecord, session->event, copy_stream_of(session));
    session->is_event_current = true;
    heddle_cuda_pop();
}

static void follow(Device *device, Device *earlier)
{
    record_event(earlier);
    if (!heddle_device_works(earlier) || !push_in_order(device))
        return;
    CALL(device, cuStreamWaitEvent, copy_stream_of(session_of(device)), session_of(earlier)->event,
         0);
    heddle_cuda_pop();
}

static void set_aside(Device *device, bool is_aside)
{
    CudaSession *session = session_of(device);
    if (!push_in_order(device)) {
        session->is_aside = false;
        return;
    }
    if (session->side_stream == NULL)
        CALL(device, cuStreamCreate, &session->side_stream, CU_STREAM_NON_BLOCKING);
    CALL(device, cuEventRecord, session->event, copy_stream_of(session));
    session->is_aside = is_aside;
    session->is_event_current = is_aside;
    CALL(device, cuStreamWaitEvent, copy_stream_of(session), session->event, 0);
    heddle_cuda_pop();
}

void heddle_cuda_follow_stream(Device *device, void *stream)
{
    CudaSession *session = session_of(device);
    if (!push_in_order(device))
        return;
    session->is_event_current = false;
    CALL(device, cuEventRecord, session->event, stream);
    CALL(device, cuStreamWaitEvent, session->stream, session->event, 0);
    heddle_cuda_pop();
}

void heddle_cuda_lead_stream(Device *device, void *stream)
{
    record_event(device);
    if (!heddle_cuda_push(device))
        return;
    CALL(device, cuStreamWaitEvent, stream, session_of(device)->event, 0);
    heddle_cuda_pop();
}

static int64_t launch(Device *device, const Dispatch *dispatch)
{
    if (!heddle_cuda_push(device))
        return 0;
    session_of(device)->is_event_current &= session_of(device)->is_aside;
    void *function = heddle_cuda_function(device, dispatch);
    if (function != NULL)
        heddle_cuda_queue_launch(device, function, dispatch);
    heddle_cuda_pop();
    return heddle_dispatch_threads(dispatch);
}

static const Backend CUDA = {
    .name = "cuda",
    .start = start,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch,
    .wait = wait_for,
    .fill = fill,
    .load = heddle_cuda_load,
    .reaches = reaches,
    .follow = follow,
    .set_aside = set_aside,
    .allocate_pinned = heddle_cuda_allocate_pinned,
};

static int attribute(const Device *device, int name, int otherwise)
{
    int value = 0;
    bool is_known = heddle_cuda.cuDeviceGetAttribute(&value, name, handle_of(device)) == 0;
    return is_known && value > 0 ? value : otherwise;
}

static void describe(Device *device)
{
    size_t memory = 0;
    heddle_cuda.cuDeviceGetName(device->name, sizeof device->name - 1, handle_of(device));
    heddle_cuda.cuDeviceTotalMem_v2(&memory, handle_of(device));
    int capability = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0) +
                     attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    device->limits = (HeddleLimits){
        .processor_count = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1),
        .block_thread_limit = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024),
        .shared_byte_limit =
            attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10),
        .warp_width = attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32),
        .compute_capability = capability,
    };
    // Tuned kernels sustain about 70% of the arithmetic peak and 80% of the memory's. Clocks are in
    // kilohertz, and memory moves data on both edges.
    double lanes = (double)device->limits.processor_count * (capability > 80 ? 128 : 64);
    double rate = 0.7 * lanes * 2e3 * attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1500000);
    double bus_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 256) / 8.0;
    device->model = HEDDLE_FAST_DEVICE;
    device->model.float_rate = rate;
    device->model.double_rate =
        rate / attribute(device, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 32);
    device->model.bandwidth =
        0.8 * bus_bytes * 2e3 * attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 5000000);
    device->model.memory = (double)memory;
}

void heddle_list_cuda(Fleet *fleet)
{
    pthread_once(&driver_once, open_driver);
    int count = 0, status = has_driver ? heddle_cuda.cuInit(0) : 0;
    if (has_driver && status == 0)
        status = heddle_cuda.cuDeviceGetCount(&count);
    snprintf(fleet->absence, sizeof fleet->absence, "%s%.200s",
             status != 0 ? "the driver gave " : "",
             !has_driver   ? driver_absence
             : status != 0 ? heddle_cuda_error_name(status)
                           : "the driver found no device");
    for (int ordinal = 0, handle = 0; ordinal < LEAST(count, MAX_DEVICES); ordinal++) {
        if (heddle_cuda.cuDeviceGet(&handle, ordinal) != 0)
            break;
        Device *device = heddle_fleet_add(fleet, &CUDA);
        device->identity = (void *)(intptr_t)handle;
        describe(device);
    }
}

// Managed memory counts as the host's, since the original loops may touch it.
int heddle_cuda_owner(const void *address)
{
    pthread_once(&driver_once, open_driver);
    int type = 0, is_managed = 0, ordinal = -1;
    if (!has_driver || address == NULL ||
        heddle_cuda.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != 0 ||
        type != CU_MEMORYTYPE_DEVICE)
        return -1;
    heddle_cuda.cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    heddle_cuda.cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    return is_managed ? -1 : ordinal;
}
