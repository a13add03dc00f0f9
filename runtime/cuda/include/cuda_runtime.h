// The part of CUDA's runtime interface that Heddle serves. Names, numbers and the functions'
// symbols are NVIDIA's, so an object built with this header also links with NVIDIA's library.
#ifndef HEDDLE_CUDA_RUNTIME_H
#define HEDDLE_CUDA_RUNTIME_H
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__
#pragma GCC system_header

#include <stddef.h>

#include "vector_types.h"

#define CUDART_VERSION 12000
#define CUDA_VERSION 12000
#define CUDARTAPI
#define CUDART_CB

#define HEDDLE_CUDA_ERRORS(ERROR)                                                                  \
    ERROR(cudaSuccess, 0, "no error")                                                              \
    ERROR(cudaErrorInvalidValue, 1, "invalid argument")                                            \
    ERROR(cudaErrorMemoryAllocation, 2, "out of memory")                                           \
    ERROR(cudaErrorInitializationError, 3, "initialization error")                                 \
    ERROR(cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                      \
    ERROR(cudaErrorInvalidPitchValue, 12, "invalid pitch argument")                                \
    ERROR(cudaErrorInvalidSymbol, 13, "invalid device symbol")                                     \
    ERROR(cudaErrorInvalidDevicePointer, 17, "invalid device pointer")                             \
    ERROR(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy")                \
    ERROR(cudaErrorInsufficientDriver, 35,                                                         \
          "CUDA driver version is insufficient for CUDA runtime version")                          \
    ERROR(cudaErrorNoDevice, 100, "no CUDA-capable device is detected")                            \
    ERROR(cudaErrorInvalidDevice, 101, "invalid device ordinal")                                   \
    ERROR(cudaErrorInvalidResourceHandle, 400, "invalid resource handle")                          \
    ERROR(cudaErrorNotReady, 600, "device not ready")                                              \
    ERROR(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered")                \
    ERROR(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch")           \
    ERROR(cudaErrorHostMemoryAlreadyRegistered, 712,                                               \
          "part or all of the requested memory range is already mapped")                           \
    ERROR(cudaErrorHostMemoryNotRegistered, 713,                                                   \
          "pointer does not correspond to a registered memory region")                             \
    ERROR(cudaErrorLaunchFailure, 719, "unspecified launch failure")                               \
    ERROR(cudaErrorNotSupported, 801, "operation not supported")                                   \
    ERROR(cudaErrorUnknown, 999, "unknown error")

#define HEDDLE_CUDA_ENUMERATOR(name, number, text) name = number,
typedef enum cudaError {
    HEDDLE_CUDA_ERRORS(HEDDLE_CUDA_ENUMERATOR)
} cudaError_t;

typedef enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault,
} cudaMemcpyKind;

typedef enum cudaFuncCache {
    cudaFuncCachePreferNone,
    cudaFuncCachePreferShared,
    cudaFuncCachePreferL1,
    cudaFuncCachePreferEqual,
} cudaFuncCache;

typedef enum cudaDeviceAttr {
    cudaDevAttrMaxThreadsPerBlock = 1,
    cudaDevAttrMaxBlockDimX,
    cudaDevAttrMaxBlockDimY,
    cudaDevAttrMaxBlockDimZ,
    cudaDevAttrMaxGridDimX,
    cudaDevAttrMaxGridDimY,
    cudaDevAttrMaxGridDimZ,
    cudaDevAttrMaxSharedMemoryPerBlock,
    cudaDevAttrTotalConstantMemory,
    cudaDevAttrWarpSize,
    cudaDevAttrMultiProcessorCount = 16,
    cudaDevAttrMaxThreadsPerMultiProcessor = 39,
    cudaDevAttrComputeCapabilityMajor = 75,
    cudaDevAttrComputeCapabilityMinor,
    cudaDevAttrManagedMemory = 83,
} cudaDeviceAttr;

enum cudaComputeMode {
    cudaComputeModeDefault,
    cudaComputeModeExclusive,
    cudaComputeModeProhibited,
};

typedef struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, totalConstMem;
    size_t memPitch, textureAlignment;
    int major, minor, multiProcessorCount, warpSize, regsPerBlock, regsPerMultiprocessor;
    int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
    int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, computeMode;
    int deviceOverlap, asyncEngineCount, concurrentKernels, kernelExecTimeoutEnabled, integrated;
    int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess, ECCEnabled;
    int pciBusID, pciDeviceID, pciDomainID;
} cudaDeviceProp;

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef void (*cudaHostFn_t)(void *data);

typedef struct cudaPitchedPtr {
    void *ptr;
    size_t pitch, xsize, ysize;
} cudaPitchedPtr;
typedef struct cudaExtent {
    size_t width, height, depth;
} cudaExtent;
typedef struct cudaPos {
    size_t x, y, z;
} cudaPos;
typedef struct cudaMemcpy3DParms {
    struct cudaArray *srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    struct cudaArray *dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    cudaExtent extent;
    cudaMemcpyKind kind;
} cudaMemcpy3DParms;

#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceMapHost 8
#define cudaCpuDeviceId (-1)

// Names that CUDA has dropped, and functions whose arguments differ between its versions.
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig
#define cudaGetDeviceProperties heddle_cuda_get_properties
#define cudaMemPrefetchAsync heddle_cuda_prefetch

#ifdef __cplusplus
#define HEDDLE_DEFAULT(value) = value
extern "C" {
#else
#define HEDDLE_DEFAULT(value)
#endif
#define HEDDLE_STREAM cudaStream_t stream HEDDLE_DEFAULT(0)

cudaError_t cudaGetLastError(void);
cudaError_t cudaPeekAtLastError(void);
const char *cudaGetErrorName(cudaError_t error);
const char *cudaGetErrorString(cudaError_t error);

cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference);
cudaError_t cudaDeviceSynchronize(void);
cudaError_t cudaDeviceReset(void);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaRuntimeGetVersion(int *version);
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

cudaError_t cudaMalloc(void **pointer, size_t bytes);
cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream);
cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height);
cudaError_t cudaMalloc3D(cudaPitchedPtr *pointer, cudaExtent extent);
cudaError_t cudaMallocManaged(void **pointer, size_t bytes,
                              unsigned flags HEDDLE_DEFAULT(cudaMemAttachGlobal));
cudaError_t cudaMallocHost(void **pointer, size_t bytes);
cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags);
cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void *pointer);
cudaError_t cudaHostGetDevicePointer(void **pointer, void *host, unsigned flags);
cudaError_t cudaFree(void *pointer);
cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream);
cudaError_t cudaFreeHost(void *pointer);
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, int device, HEDDLE_STREAM);

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            HEDDLE_STREAM);
cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind);
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind, HEDDLE_STREAM);
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *copy);
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, HEDDLE_STREAM);
cudaError_t cudaMemset(void *pointer, int value, size_t bytes);
cudaError_t cudaMemsetAsync(void *pointer, int value, size_t bytes, HEDDLE_STREAM);
cudaError_t cudaMemset2D(void *pointer, size_t pitch, int value, size_t width, size_t height);
cudaError_t cudaMemset3D(cudaPitchedPtr pointer, int value, cudaExtent extent);

cudaError_t cudaStreamCreate(cudaStream_t *stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned flags HEDDLE_DEFAULT(0));
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, HEDDLE_STREAM);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

// A __device__ or __constant__ variable is a variable of the host, which launches copy as needed.
cudaError_t heddle_cuda_copy_symbol(void *symbol, size_t size, size_t offset, void *other,
                                    size_t bytes, cudaMemcpyKind kind, int is_target);
cudaError_t heddle_cuda_symbol_address(void **pointer, void *symbol, size_t size);

// clang-format off
HEDDLE_FUNCTION cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth)
{ cudaExtent made = {width, height, depth}; return made; }
HEDDLE_FUNCTION cudaPos make_cudaPos(size_t x, size_t y, size_t z)
{ cudaPos made = {x, y, z}; return made; }
HEDDLE_FUNCTION cudaPitchedPtr make_cudaPitchedPtr(void *pointer, size_t pitch, size_t x, size_t y)
{ cudaPitchedPtr made = {pointer, pitch, x, y}; return made; }

#ifdef __cplusplus
}

extern "C++" {
#define HEDDLE_TYPED template <class T> static inline cudaError_t
HEDDLE_TYPED cudaMalloc(T **pointer, size_t bytes) { return cudaMalloc((void **)pointer, bytes); }
HEDDLE_TYPED cudaMallocAsync(T **pointer, size_t bytes, cudaStream_t stream)
{ return cudaMallocAsync((void **)pointer, bytes, stream); }
HEDDLE_TYPED cudaMallocPitch(T **pointer, size_t *pitch, size_t width, size_t height)
{ return cudaMallocPitch((void **)pointer, pitch, width, height); }
HEDDLE_TYPED cudaMallocManaged(T **pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal)
{ return cudaMallocManaged((void **)pointer, bytes, flags); }
HEDDLE_TYPED cudaMallocHost(T **pointer, size_t bytes, unsigned flags = 0)
{ return cudaHostAlloc((void **)pointer, bytes, flags); }
HEDDLE_TYPED cudaHostAlloc(T **pointer, size_t bytes, unsigned flags)
{ return cudaHostAlloc((void **)pointer, bytes, flags); }
HEDDLE_TYPED cudaHostGetDevicePointer(T **pointer, void *host, unsigned flags)
{ return cudaHostGetDevicePointer((void **)pointer, host, flags); }
HEDDLE_TYPED cudaFuncSetCacheConfig(T *, cudaFuncCache) { return cudaSuccess; }
HEDDLE_TYPED cudaOccupancyMaxPotentialBlockSize(int *blocks, int *threads, T, size_t = 0,
                                                int limit = 0)
{
    cudaError_t status = cudaDeviceGetAttribute(blocks, cudaDevAttrMultiProcessorCount, 0);
    *threads = limit > 0 && limit < 256 ? limit : 256;
    *blocks *= 4;
    return status;
}
static inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned flags)
{ return cudaEventCreateWithFlags(event, flags); }

HEDDLE_TYPED cudaMemcpyToSymbol(T &symbol, const void *from, size_t bytes, size_t offset = 0,
                                cudaMemcpyKind kind = cudaMemcpyHostToDevice)
{ return heddle_cuda_copy_symbol((void *)&symbol, sizeof symbol, offset, (void *)from, bytes, kind, 1); }
HEDDLE_TYPED cudaMemcpyFromSymbol(void *to, T &symbol, size_t bytes, size_t offset = 0,
                                  cudaMemcpyKind kind = cudaMemcpyDeviceToHost)
{ return heddle_cuda_copy_symbol((void *)&symbol, sizeof symbol, offset, to, bytes, kind, 0); }
HEDDLE_TYPED cudaMemcpyToSymbolAsync(T &symbol, const void *from, size_t bytes, size_t offset = 0,
                                     cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t = 0)
{ return cudaMemcpyToSymbol(symbol, from, bytes, offset, kind); }
HEDDLE_TYPED cudaMemcpyFromSymbolAsync(void *to, T &symbol, size_t bytes, size_t offset = 0,
                                       cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                       cudaStream_t = 0)
{ return cudaMemcpyFromSymbol(to, symbol, bytes, offset, kind); }
HEDDLE_TYPED cudaGetSymbolAddress(void **pointer, T &symbol)
{ return heddle_cuda_symbol_address(pointer, (void *)&symbol, sizeof symbol); }
HEDDLE_TYPED cudaGetSymbolSize(size_t *bytes, T &symbol)
{ *bytes = sizeof symbol; return cudaSuccess; }
// CUDA 5 dropped the naming of a symbol by a string.
template <size_t length, class... Rest>
static inline cudaError_t cudaMemcpyToSymbol(const char (&)[length], const void *, Rest...)
{ return heddle_cuda_symbol_address(0, 0, 0); }
}
#endif
// clang-format on

#ifdef __CUDACC__
#include "heddle_device.h"
#include "heddle_launch.h"
#endif

#endif
