// Devices, each with the limits of an H100, their primary contexts, and each thread's stack of
// current contexts.
#include "driver/driver.h"

enum {
    MOST_NESTED_CONTEXTS = 64
};

static const struct {
    CUdevice_attribute attribute;
    int value;
} ATTRIBUTES[] = {
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
    {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1980000},
    {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
    {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
    {CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 2},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10},
    {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 64 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_PITCH, INT32_MAX},
    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
    {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
};

static struct CUctx_st *contexts;
static _Thread_local CUcontext context_stack[MOST_NESTED_CONTEXTS];
static _Thread_local int context_depth;

// -1 if the stand-in does not know it.
int device_limit(CUdevice_attribute attribute)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ATTRIBUTES); i++)
        if (ATTRIBUTES[i].attribute == attribute)
            return ATTRIBUTES[i].value;
    return -1;
}

CUcontext context_current(void)
{
    return context_depth ? context_stack[context_depth - 1] : NULL;
}

CUcontext context_of_device(int device)
{
    if (!contexts) {
        contexts = g_new0(struct CUctx_st, settings.device_count);
        for (int i = 0; i < settings.device_count; i++) {
            contexts[i].device = i;
            context_add_default_stream(&contexts[i]);
        }
    }
    return &contexts[device];
}

static CUresult check_device(CUdevice device)
{
    return device >= 0 && device < settings.device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    BEGIN_CALL(NEEDS_INIT);
    *count = settings.device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    BEGIN_CALL(NEEDS_INIT);
    *device = ordinal;
    return check_device(ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    BEGIN_CALL(NEEDS_INIT);
    g_strlcpy(name, "Heddle stand-in (not a GPU)", size);
    return check_device(device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    BEGIN_CALL(NEEDS_INIT);
    *value = device_limit(attribute);
    if (*value < 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "device attribute %d is not modelled", attribute);
    if (attribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE ||
        attribute == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)
        *value = MAX(*value / settings.slowdown, 1);
    return check_device(device);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    BEGIN_CALL(NEEDS_INIT);
    *bytes = settings.memory_bytes;
    return check_device(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    BEGIN_CALL(NEEDS_INIT);
    TRY(check_device(device));
    *context = context_of_device(device);
    (*context)->retain_count++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    BEGIN_CALL(NEEDS_INIT);
    TRY(check_device(device));
    if (!context_of_device(device)->retain_count)
        return CUDA_ERROR_INVALID_CONTEXT;
    context_of_device(device)->retain_count--;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    BEGIN_CALL(NEEDS_INIT);
    TRY(check_device(device));
    *flags = 0;
    *is_active = context_of_device(device)->retain_count > 0;
    return CUDA_SUCCESS;
}

static CUresult push_context(CUcontext context)
{
    if (!context || !context->retain_count)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context_depth == MOST_NESTED_CONTEXTS)
        return refuse(CUDA_ERROR_INVALID_VALUE, "contexts are pushed and never popped");
    context_stack[context_depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    BEGIN_CALL(NEEDS_INIT);
    return push_context(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    BEGIN_CALL(NEEDS_INIT);
    if (!context_depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = context_current();
    context_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    BEGIN_CALL(NEEDS_INIT);
    context_depth -= context_depth > 0;
    return context ? push_context(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    BEGIN_CALL(NEEDS_INIT);
    *context = context_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return context_finish(context_current());
}

CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer)
{
    BEGIN_CALL(NEEDS_INIT);
    TRY(check_device(device));
    *can_access = settings.allows_peers && device != peer;
    return check_device(peer);
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    CUcontext context = context_current();
    if (flags || !peer || peer == context)
        return CUDA_ERROR_INVALID_VALUE;
    if (!settings.allows_peers)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if ((context->peers >> peer->device) & 1)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    context->peers |= UINT64_C(1) << peer->device;
    return CUDA_SUCCESS;
}
