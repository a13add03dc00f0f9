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

typedef enum cudaError {
#define HEDDLE_CUDA_ERROR(name, number, text) name = number,
#include "heddle_errors.def"
#undef HEDDLE_CUDA_ERROR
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

typedef enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault,
    cudaSharedMemBankSizeFourByte,
    cudaSharedMemBankSizeEightByte,
} cudaSharedMemConfig;

typedef enum cudaLimit {
    cudaLimitStackSize,
    cudaLimitPrintfFifoSize,
    cudaLimitMallocHeapSize,
} cudaLimit;

typedef enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1,
    cudaMemAdviseUnsetReadMostly,
    cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation,
    cudaMemAdviseSetAccessedBy,
    cudaMemAdviseUnsetAccessedBy,
} cudaMemoryAdvise;

typedef enum cudaMemoryType {
    cudaMemoryTypeUnregistered,
    cudaMemoryTypeHost,
    cudaMemoryTypeDevice,
    cudaMemoryTypeManaged,
} cudaMemoryType;

typedef struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
    long reserved[8];
} cudaPointerAttributes;

typedef enum cudaDeviceAttr {
#define HEDDLE_CUDA_ATTRIBUTE(name, number, member) cudaDevAttr##name = number,
#include "heddle_attributes.def"
#undef HEDDLE_CUDA_ATTRIBUTE
} cudaDeviceAttr;

enum cudaComputeMode {
    cudaComputeModeDefault,
    cudaComputeModeExclusive,
    cudaComputeModeProhibited,
    cudaComputeModeExclusiveProcess,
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
    int pciBusID, pciDeviceID, pciDomainID, tccDriver, isMultiGpuBoard, pageableMemoryAccess;
    int maxBlocksPerMultiProcessor, streamPrioritiesSupported, cooperativeLaunch,
        memoryPoolsSupported;
    int maxTexture1D, maxTexture2D[2], maxTexture3D[3];
    size_t sharedMemPerBlockOptin, texturePitchAlignment;
} cudaDeviceProp;

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef void (*cudaHostFn_t)(void *data);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void *data);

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
#define cudaMemAttachSingle 4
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
#define cudaDeviceBlockingSync 4
#define cudaDeviceMapHost 8
#define cudaCpuDeviceId (-1)

// Names that CUDA has dropped, and functions whose arguments differ between its versions.
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig
#define cudaGetDeviceProperties heddle_cuda_get_properties
#define cudaMemPrefetchAsync heddle_cuda_prefetch
#define cudaMemAdvise heddle_cuda_advise
#define cudaThreadSetLimit cudaDeviceSetLimit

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
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig banks);
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value);
cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit);
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
cudaError_t cudaDeviceCanAccessPeer(int *can_access, int device, int peer);
cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *wanted);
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
cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, cudaMemoryAdvise advice, int device);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer);
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer,
                                     size_t bytes HEDDLE_DEFAULT(0),
                                     unsigned flags HEDDLE_DEFAULT(cudaMemAttachSingle));

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            HEDDLE_STREAM);
cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                           size_t bytes);
cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind);
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind, HEDDLE_STREAM);
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *copy);
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, HEDDLE_STREAM);
cudaError_t cudaMemset(void *pointer, int value, size_t bytes);
cudaError_t cudaMemsetAsync(void *pointer, int value, size_t bytes, HEDDLE_STREAM);
cudaError_t cudaMemset2D(void *pointer, size_t pitch, int value, size_t width, size_t height);
cudaError_t cudaMemset2DAsync(void *pointer, size_t pitch, int value, size_t width, size_t height,
                              HEDDLE_STREAM);
cudaError_t cudaMemset3DAsync(cudaPitchedPtr pointer, int value, cudaExtent extent, HEDDLE_STREAM);
cudaError_t cudaMemset3D(cudaPitchedPtr pointer, int value, cudaExtent extent);

cudaError_t cudaStreamCreate(cudaStream_t *stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags);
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
HEDDLE_TYPED cudaFuncSetSharedMemConfig(T *, cudaSharedMemConfig) { return cudaSuccess; }
HEDDLE_TYPED cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, T, int threads, size_t shared)
{
    int by_threads = threads > 0 ? 2048 / ((threads + 31) & -32) : 0;
    int by_shared = shared > 2048 ? (64 << 10) / shared : 32;
    *blocks = by_threads < by_shared ? by_threads : by_shared;
    return threads > 0 ? cudaSuccess : cudaErrorInvalidValue;
}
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
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#include "heddle_device.h"
#include "heddle_launch.h"
#endif

#endif
