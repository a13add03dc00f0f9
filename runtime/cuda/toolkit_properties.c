// cudaGetDeviceProperties for objects that were built with NVIDIA's own header, as a program's C
// and C++ files may be. Each version of that header lays the struct out in its own way.
#include "heap.h"

#include <string.h>

#undef cudaGetDeviceProperties

typedef enum {
    VERSION_12,
    VERSION_13,
} Version;

static const size_t SIZES[] = {[VERSION_12] = 1032, [VERSION_13] = 1008};

#define MEMBER(name, ...)                                                                          \
    {                                                                                              \
        offsetof(cudaDeviceProp, name), sizeof(((cudaDeviceProp *)NULL)->name),                    \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const struct {
    size_t offset, size;
    int their_offsets[2]; // By version; -1 where it lacks the member
} MEMBERS[] = {
    MEMBER(name, 0, 0),
    MEMBER(totalGlobalMem, 288, 288),
    MEMBER(sharedMemPerBlock, 296, 296),
    MEMBER(regsPerBlock, 304, 304),
    MEMBER(warpSize, 308, 308),
    MEMBER(memPitch, 312, 312),
    MEMBER(maxThreadsPerBlock, 320, 320),
    MEMBER(maxThreadsDim, 324, 324),
    MEMBER(maxGridSize, 336, 336),
    MEMBER(totalConstMem, 352, 352),
    MEMBER(major, 360, 360),
    MEMBER(minor, 364, 364),
    MEMBER(textureAlignment, 368, 368),
    MEMBER(texturePitchAlignment, 376, 376),
    MEMBER(multiProcessorCount, 388, 384),
    MEMBER(canMapHostMemory, 400, 392),
    MEMBER(unifiedAddressing, 604, 588),
    MEMBER(memoryBusWidth, 612, 592),
    MEMBER(maxThreadsPerMultiProcessor, 624, 604),
    MEMBER(sharedMemPerMultiprocessor, 640, 624),
    MEMBER(regsPerMultiprocessor, 648, 632),
    MEMBER(managedMemory, 652, 636),
    MEMBER(sharedMemPerBlockOptin, 696, 672),
    MEMBER(maxBlocksPerMultiProcessor, 712, 688),
    MEMBER(clockRate, 348, -1),
    MEMBER(memoryClockRate, 608, -1),
};

static cudaError_t describe(char *theirs, int device, Version version)
{
    cudaDeviceProp ours;
    cudaError_t status = heddle_cuda_get_properties(theirs != NULL ? &ours : NULL, device);
    if (status != cudaSuccess || theirs == NULL)
        return status;
    memset(theirs, 0, SIZES[version]);
    for (size_t i = 0; i < sizeof MEMBERS / sizeof *MEMBERS; i++)
        if (MEMBERS[i].their_offsets[version] >= 0)
            memcpy(theirs + MEMBERS[i].their_offsets[version], (char *)&ours + MEMBERS[i].offset,
                   MEMBERS[i].size);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(void *properties, int device);
cudaError_t cudaGetDeviceProperties_v2(void *properties, int device);

cudaError_t cudaGetDeviceProperties(void *properties, int device)
{
    return describe(properties, device, VERSION_13);
}

cudaError_t cudaGetDeviceProperties_v2(void *properties, int device)
{
    return describe(properties, device, VERSION_12);
}
