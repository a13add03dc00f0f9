// The machine that runs a kernel's instructions: blocks one at a time and warps within a block in
// shuffled order, each warp for as long as it can go.
#ifndef STANDIN_MACHINE_H
#define STANDIN_MACHINE_H

#include "ptx/ptx.h"

#include <cuda.h>

// Sums over the warps' instructions.
typedef struct {
    uint64_t launches, instructions;
    uint64_t global_load_bytes, global_store_bytes; // As threads request them
    // The 32-byte sectors that warps touch, and how much of them they use. An access does not count
    // here if data decides its address, or if all threads share one, which is a broadcast.
    uint64_t sectors, sector_bytes_used;
    uint64_t edge_sectors; // Those that an unbroken run touches only for starting inside a sector
    uint64_t table_bytes;  // Asked of a module's variables, and counted nowhere else
    uint64_t shared_bytes, local_bytes;
    int worst_bank_conflict; // The most words that one phase asks of one bank
} Traffic;

// A stretch of global memory, and the host memory that holds its contents.
typedef struct {
    uint64_t address;
    size_t size;
    uint8_t *bytes;
    bool is_variable; // Of a module, as the maths library's tables are
} Extent;

typedef struct {
    const Kernel *kernel;
    unsigned grid[3], block[3];
    size_t dynamic_shared_bytes;
    const uint8_t *parameters;
    // The memory around an address, or NULL if the kernel may not touch it.
    const Extent *(*find_memory)(int device, uint64_t address);
    int device;
    GRand *random;
    Traffic *traffic; // NULL if nothing is to be measured
} Launch;

// A fault is described on standard error.
CUresult machine_run(const Launch *launch);

#endif
