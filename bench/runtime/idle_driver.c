// A CUDA driver with 16 devices that does nothing, so that only Heddle's own host time is measured.
#include <stddef.h>

#define SUCCEEDS(name)                                                                             \
    int name(void)                                                                                 \
    {                                                                                              \
        return 0;                                                                                  \
    }

// Its first argument takes this result.
#define GIVES(name, Type, value)                                                                   \
    int name(Type *result)                                                                         \
    {                                                                                              \
        *result = (value);                                                                         \
        return 0;                                                                                  \
    }

SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorName)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuCtxEnablePeerAccess)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuMemHostAlloc)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemcpyDtoHAsync_v2)
SUCCEEDS(cuMemcpyDtoDAsync_v2)
SUCCEEDS(cuMemcpy2DAsync_v2)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuPointerGetAttribute)
GIVES(cuDeviceGetCount, int, 16)
GIVES(cuDeviceCanAccessPeer, int, 1)
GIVES(cuDeviceTotalMem_v2, size_t, (size_t)80 << 30)
GIVES(cuDevicePrimaryCtxRetain, size_t, 1)
GIVES(cuModuleLoadData, size_t, 1)
GIVES(cuModuleLoadDataEx, size_t, 1)
GIVES(cuFuncGetAttribute, int, 1024)
GIVES(cuModuleGetFunction, size_t, 1)
GIVES(cuMemAlloc_v2, size_t, (size_t)1 << 40)
GIVES(cuStreamCreate, size_t, 1)
GIVES(cuEventCreate, size_t, 1)

// An sm_90; the runtime has defaults for the rest.
int cuDeviceGetAttribute(int *value, int attribute)
{
    enum {
        COMPUTE_CAPABILITY_MAJOR = 75
    };
    *value = attribute == COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
    return 0;
}
