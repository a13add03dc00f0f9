// The OpenCL back end. The loader is opened at run time, and the little of its interface that is
// used is declared here. Each device has a context of its own.
#include "library.h"
#include "state.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_DEVICE_TYPE_ACCELERATOR = 1 << 3,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_VENDOR_ID = 0x1001,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_MAX_CLOCK_FREQUENCY = 0x100C,
    CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    AMD_VENDOR_ID = 0x1002,
    MAX_PLATFORMS = 16,
};

#define EVENTS unsigned, const void *, void *
#define RECTANGLE const size_t *, const size_t *, const size_t *, size_t, size_t, size_t, size_t
#define OPENCL_FUNCTIONS(F)                                                                        \
    F(int, clGetPlatformIDs, (unsigned, void **, unsigned *))                                      \
    F(int, clGetDeviceIDs, (void *, uint64_t, unsigned, void **, unsigned *))                      \
    F(int, clGetDeviceInfo, (void *, unsigned, size_t, void *, size_t *))                          \
    F(void *, clCreateContext, (const void *, unsigned, void *const *, void *, void *, int *))     \
    F(void *, clCreateCommandQueue, (void *, void *, uint64_t, int *))                             \
    F(void *, clCreateBuffer, (void *, uint64_t, size_t, void *, int *))                           \
    F(int, clReleaseMemObject, (void *))                                                           \
    F(void *, clCreateProgramWithSource, (void *, unsigned, const char *const *, void *, int *))   \
    F(int, clBuildProgram, (void *, unsigned, void *const *, const char *, void *, void *))        \
    F(int, clGetProgramBuildInfo, (void *, void *, unsigned, size_t, void *, size_t *))            \
    F(void *, clCreateKernel, (void *, const char *, int *))                                       \
    F(int, clSetKernelArg, (void *, unsigned, size_t, const void *))                               \
    F(int, clEnqueueNDRangeKernel,                                                                 \
      (void *, void *, unsigned, const size_t *, const size_t *, const size_t *, EVENTS))          \
    F(int, clEnqueueWriteBuffer, (void *, void *, unsigned, size_t, size_t, void *, EVENTS))       \
    F(int, clEnqueueReadBuffer, (void *, void *, unsigned, size_t, size_t, void *, EVENTS))        \
    F(int, clEnqueueCopyBuffer, (void *, void *, void *, size_t, size_t, size_t, EVENTS))          \
    F(int, clEnqueueWriteBufferRect, (void *, void *, unsigned, RECTANGLE, void *, EVENTS))        \
    F(int, clEnqueueReadBufferRect, (void *, void *, unsigned, RECTANGLE, void *, EVENTS))         \
    F(int, clEnqueueCopyBufferRect, (void *, void *, void *, RECTANGLE, EVENTS))                   \
    F(int, clEnqueueFillBuffer, (void *, void *, const void *, size_t, size_t, size_t, EVENTS))    \
    F(int, clFlush, (void *))                                                                      \
    F(int, clFinish, (void *))

static struct {
    OPENCL_FUNCTIONS(LIBRARY_POINTER)
} cl;

typedef struct {
    void *context, *queue;
} Session;

static bool check(Device *device, const char *what, int status)
{
    if (status != 0)
        heddle_device_fail(device, "%s gave error %d", what, status);
    return heddle_device_works(device);
}

static void *queue_of(const Device *device)
{
    return ((const Session *)device->session)->queue;
}

// Any property of up to eight bytes; 0 if the device has none.
static int64_t property(const Device *device, unsigned name)
{
    int64_t value = 0;
    cl.clGetDeviceInfo(device->identity, name, sizeof value, &value, NULL);
    return value;
}

static void start(Device *device)
{
    Session *session = device->session = heddle_allocate(1, sizeof *session);
    int status = 0;
    session->context = cl.clCreateContext(NULL, 1, &device->identity, NULL, NULL, &status);
    if (!check(device, "clCreateContext", status))
        return;
    session->queue = cl.clCreateCommandQueue(session->context, device->identity, 0, &status);
    check(device, "clCreateCommandQueue", status);
}

static void *allocate(Device *device, int64_t bytes)
{
    const Session *session = device->session;
    int status = 0;
    return cl.clCreateBuffer(session->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
}

static void release(Device *device, void *memory)
{
    (void)device;
    cl.clReleaseMemObject(memory);
}

// The start of a rectangle in a buffer.
#define ORIGIN(spot)                                                                               \
    ((const size_t[]){(spot).offset % (spot).pitch, (spot).offset / (spot).pitch, 0})
static const size_t NO_OFFSET[3] = {0};

static void upload(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    if (!heddle_device_works(device))
        return;
    void *queue = queue_of(device), *host = (char *)from.memory + from.offset;
    const size_t size[] = {width, rows, 1};
    check(device, "a copy to it",
          rows == 1
              ? cl.clEnqueueWriteBuffer(queue, to.memory, false, to.offset, width, host, 0, NULL,
                                        NULL)
              : cl.clEnqueueWriteBufferRect(queue, to.memory, false, ORIGIN(to), NO_OFFSET, size,
                                            to.pitch, 0, from.pitch, 0, host, 0, NULL, NULL));
}

static void download(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    if (!heddle_device_works(device))
        return;
    void *queue = queue_of(device), *host = (char *)to.memory + to.offset;
    const size_t size[] = {width, rows, 1};
    check(device, "a copy from it",
          rows == 1
              ? cl.clEnqueueReadBuffer(queue, from.memory, false, from.offset, width, host, 0, NULL,
                                       NULL)
              : cl.clEnqueueReadBufferRect(queue, from.memory, false, ORIGIN(from), NO_OFFSET, size,
                                           from.pitch, 0, to.pitch, 0, host, 0, NULL, NULL));
}

static void copy(Device *device, Spot to, Device *source, Spot from, int64_t width, int64_t rows)
{
    (void)source;
    if (!heddle_device_works(device))
        return;
    void *queue = queue_of(device);
    const size_t size[] = {width, rows, 1};
    check(device, "a copy within it",
          rows == 1
              ? cl.clEnqueueCopyBuffer(queue, from.memory, to.memory, from.offset, to.offset, width,
                                       0, NULL, NULL)
              : cl.clEnqueueCopyBufferRect(queue, from.memory, to.memory, ORIGIN(from), ORIGIN(to),
                                           size, from.pitch, 0, to.pitch, 0, 0, NULL, NULL));
}

static void fill(Device *device, Spot to, unsigned char value, int64_t bytes)
{
    if (heddle_device_works(device))
        check(device, "a fill",
              cl.clEnqueueFillBuffer(queue_of(device), to.memory, &value, 1, to.offset, bytes, 0,
                                     NULL, NULL));
}

static void fail_to_build(Device *device, const HeddleModule *module, void *program)
{
    size_t size = 0;
    cl.clGetProgramBuildInfo(program, device->identity, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = heddle_allocate(size + 1, 1);
    cl.clGetProgramBuildInfo(program, device->identity, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *error = strstr(log, "error") != NULL ? strstr(log, "error") : log;
    heddle_device_fail(device, "it cannot build the kernels of %s: %.*s", module->path,
                       (int)strcspn(error, "\n"), error);
    free(log);
}

static const char *load(Device *device, const HeddleModule *module)
{
    if (module->opencl_source == NULL)
        return "the program was built without OpenCL code";
    LoadedModule *loaded = heddle_device_module(device, module, 0);
    if (loaded->program != NULL)
        return NULL;
    const Session *session = device->session;
    int status = 0;
    loaded->program =
        cl.clCreateProgramWithSource(session->context, 1, &module->opencl_source, NULL, &status);
    bool rounds =
        property(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    const char *options = rounds ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    if (check(device, "clCreateProgramWithSource", status) &&
        cl.clBuildProgram(loaded->program, 1, &device->identity, options, NULL, NULL) != 0)
        fail_to_build(device, module, loaded->program);
    return NULL;
}

static void set_arguments(Device *device, void *kernel, const Dispatch *dispatch)
{
    unsigned index = 0;
    for (int i = 0; i < dispatch->routine->parameter_count; i++) {
        const Argument *argument = &dispatch->arguments[i];
        if (argument->size == 0)
            check(device, "clSetKernelArg",
                  cl.clSetKernelArg(kernel, index++, sizeof(void *), &argument->memory));
        size_t size = argument->size == 0 ? sizeof(int64_t) : (size_t)argument->size;
        check(device, "clSetKernelArg", cl.clSetKernelArg(kernel, index++, size, &argument->value));
    }
    if (dispatch->routine->shared_bytes > 0)
        check(device, "clSetKernelArg",
              cl.clSetKernelArg(kernel, index, dispatch->routine->shared_bytes, NULL));
}

// PoCL aborts when two of its devices run one kernel at once with grids of different sizes. Devices
// that are the CPU share its cores anyway, so they take turns.
static void wait_for_turn(Device *device)
{
    static void *_Atomic last_queue;
    void *previous = device->is_cpu ? atomic_exchange(&last_queue, queue_of(device)) : NULL;
    if (previous != NULL && previous != queue_of(device))
        cl.clFinish(previous);
}

static int64_t launch(Device *device, const Dispatch *dispatch)
{
    const HeddleRoutine *routine = dispatch->routine;
    LoadedModule *loaded = heddle_device_module(device, dispatch->module, 0);
    void **kernel = &loaded->functions[routine->number];
    int status = 0;
    if (*kernel == NULL)
        *kernel = cl.clCreateKernel(loaded->program, routine->name, &status);
    if (!check(device, "clCreateKernel", status))
        return 0;
    set_arguments(device, *kernel, dispatch);
    wait_for_turn(device);
    size_t local[3], global[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = routine->block[axis];
        global[axis] = local[axis] * dispatch->grid[axis];
    }
    if (heddle_device_works(device))
        check(device, routine->name,
              cl.clEnqueueNDRangeKernel(queue_of(device), *kernel, 3, NULL, global, local, 0, NULL,
                                        NULL));
    // Or it might not start until the host waits for it, after it has waited for other devices.
    cl.clFlush(queue_of(device));
    return heddle_dispatch_threads(dispatch);
}

static void wait_for(Device *device)
{
    if (queue_of(device) != NULL)
        check(device, "clFinish", cl.clFinish(queue_of(device)));
}

static const Backend OPENCL = {
    .name = "opencl",
    .start = start,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch,
    .wait = wait_for,
    .fill = fill,
    .load = load,
};

// OpenCL tells little of a device's speed, so these are the proportions of a typical GPU.
static void describe(Device *device)
{
    char name[1024] = "";
    cl.clGetDeviceInfo(device->identity, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    snprintf(device->name, sizeof device->name, "%.*s", (int)sizeof device->name - 1, name);
    device->is_cpu = property(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    device->limits = (HeddleLimits){
        .processor_count = GREATEST(property(device, CL_DEVICE_MAX_COMPUTE_UNITS), 1),
        .block_thread_limit = property(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .shared_byte_limit = property(device, CL_DEVICE_LOCAL_MEM_SIZE),
        .warp_width = property(device, CL_DEVICE_VENDOR_ID) == AMD_VENDOR_ID ? 64 : 32,
    };
    bool is_integrated = property(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
    double processors = (double)device->limits.processor_count;
    double hertz = 1e6 * (double)GREATEST(property(device, CL_DEVICE_MAX_CLOCK_FREQUENCY), 500);
    double rate = processors * hertz * (is_integrated ? 8 : 80);
    device->model = (DeviceModel){
        .float_rate = rate,
        .double_rate = rate / 16,
        .bandwidth = is_integrated ? 25e9 : 8e9 * processors,
        .link_bandwidth = 8e9,
        .launch_seconds = 10e-6,
        .memory = (double)property(device, CL_DEVICE_GLOBAL_MEM_SIZE),
    };
}

static void add_devices(Fleet *fleet, void *platform, uint64_t type)
{
    void *identities[MAX_DEVICES];
    unsigned count = 0;
    if (cl.clGetDeviceIDs(platform, type, MAX_DEVICES, identities, &count) != 0)
        return;
    for (unsigned i = 0; i < LEAST(count, MAX_DEVICES); i++) {
        Device *device = heddle_fleet_add(fleet, &OPENCL);
        if (device == NULL)
            return;
        device->identity = identities[i];
        describe(device);
    }
}

// CPU devices are listed only where there is nothing else.
void heddle_list_opencl(Fleet *fleet)
{
#define ENTRY(Result, name, parameters) {#name, (void **)&cl.name, false},
    static const LibraryEntry ENTRIES[] = {OPENCL_FUNCTIONS(ENTRY){0}};
    if (!heddle_open_library("libOpenCL.so.1", ENTRIES, fleet->absence))
        return;
    void *platforms[MAX_PLATFORMS];
    unsigned count = 0;
    if (cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != 0)
        count = 0;
    for (unsigned i = 0; i < LEAST(count, MAX_PLATFORMS); i++)
        add_devices(fleet, platforms[i], CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR);
    for (unsigned i = 0, gpus = fleet->count; i < LEAST(count, MAX_PLATFORMS) && gpus == 0; i++)
        add_devices(fleet, platforms[i], CL_DEVICE_TYPE_CPU);
    snprintf(fleet->absence, sizeof fleet->absence, "%s",
             count == 0 ? "no OpenCL platform is installed" : "no OpenCL platform has a device");
}
