// What each GPU architecture offers a kernel, and how many blocks fit on one of its processors.
#ifndef HEDDLE_TARGET_GPU_TARGET_H
#define HEDDLE_TARGET_GPU_TARGET_H

#include "support/options.h"

// Limits that hold on every architecture in the table.
enum {
    GPU_BLOCK_THREAD_LIMIT = 1024,
    GPU_STATIC_SHARED_LIMIT = 48 * 1024,
    GPU_GRID_Y_LIMIT = 65535,
};

typedef struct {
    const char *name;
    int compute_capability; // 90 for sm_90; 0 if it is not NVIDIA's
    int warp_width;
    // Of one processor.
    int threads, blocks, registers, shared_bytes;
    int shared_unit;     // A block's shared memory is rounded up to this
    int shared_reserved; // What the driver adds to each block's
} GpuTarget;

// Ends with an entry whose name is NULL.
extern const GpuTarget GPU_TARGETS[];

// NULL for an unknown name. A letter after an NVIDIA name, as in sm_90a, is ignored.
const GpuTarget *gpu_target_find(const char *name);
// The first known architecture of --gpu-arch, or sm_90.
const GpuTarget *gpu_target_chosen(const Options *options);

typedef struct {
    int threads, registers_per_thread, shared_bytes;
} BlockNeeds;

typedef struct {
    int blocks;        // At once on one processor; 0 if the launch would be refused
    int percent;       // Of the processor's threads
    const char *limit; // What stops one more: "threads", "registers", "shared memory" or "blocks"
} Occupancy;

Occupancy gpu_occupancy(const GpuTarget *target, BlockNeeds needs);

#endif
