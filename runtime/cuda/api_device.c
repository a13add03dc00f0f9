// CUDA's calls on errors and the device. A program sees one device.
#include "heap.h"

cudaError_t cudaPeekAtLastError(void)
{
    return heddle_cuda_last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t status = heddle_cuda_last_error;
    heddle_cuda_last_error = cudaSuccess;
    return status;
}

static const char *describe_error(cudaError_t error, bool wants_name)
{
    switch (error) {
#define HEDDLE_CUDA_ERROR(name, number, text)                                                      \
    case name:                                                                                     \
        return wants_name ? #name : (text);
#include "heddle_errors.def"
    }
    return "unrecognized error code";
}

const char *cudaGetErrorName(cudaError_t error)
{
    return describe_error(error, true);
}

const char *cudaGetErrorString(cudaError_t error)
{
    return describe_error(error, false);
}

static cudaError_t answer(int *place, int value)
{
    if (place == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    *place = value;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return answer(count, 1);
}

cudaError_t cudaGetDevice(int *device)
{
    return answer(device, 0);
}

cudaError_t cudaDriverGetVersion(int *version)
{
    return answer(version, CUDART_VERSION);
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    return answer(version, CUDART_VERSION);
}

cudaError_t cudaSetDevice(int device)
{
    return heddle_cuda_result(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    return heddle_cuda_result(flags <= 0xff ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference)
{
    return heddle_cuda_result(preference <= cudaFuncCachePreferEqual ? cudaSuccess
                                                                     : cudaErrorInvalidValue);
}

cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig banks)
{
    return heddle_cuda_result(banks <= cudaSharedMemBankSizeEightByte ? cudaSuccess
                                                                      : cudaErrorInvalidValue);
}

// They bound nothing here, and are only remembered.
static size_t limits[] = {[cudaLimitStackSize] = 1024,
                          [cudaLimitPrintfFifoSize] = 1 << 20,
                          [cudaLimitMallocHeapSize] = 8 << 20};

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value)
{
    if (limit > cudaLimitMallocHeapSize)
        return heddle_cuda_result(cudaErrorUnsupportedLimit);
    limits[limit] = value;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit)
{
    if (value == NULL || limit > cudaLimitMallocHeapSize)
        return heddle_cuda_result(value == NULL ? cudaErrorInvalidValue
                                                : cudaErrorUnsupportedLimit);
    *value = limits[limit];
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least != NULL)
        *least = 0;
    if (greatest != NULL)
        *greatest = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int *can_access, int device, int peer)
{
    return device == 0 && peer == 0 ? answer(can_access, 0)
                                    : heddle_cuda_result(cudaErrorInvalidDevice);
}

cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *wanted)
{
    return answer(wanted != NULL ? device : NULL, 0);
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device)
{
    cudaDeviceProp known;
    cudaError_t status = cudaGetDeviceProperties(&known, device);
    if (status != cudaSuccess)
        return status;
    switch (attribute) {

#define HEDDLE_CUDA_ATTRIBUTE(name, number, member)                                                \
    case number:                                                                                   \
        return answer(value, (int)known.member);
#include "heddle_attributes.def"
    }
    return heddle_cuda_result(cudaErrorInvalidValue);
}

cudaError_t cudaDeviceSynchronize(void)
{
    heddle_cuda_enter();
    heddle_heap_wait();
    heddle_cuda_leave();
    return cudaSuccess;
}

cudaError_t cudaProfilerStart(void)
{
    return cudaSuccess;
}

cudaError_t cudaProfilerStop(void)
{
    return cudaDeviceSynchronize();
}
