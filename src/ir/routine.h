// Routines: the functions that a kernel is lowered to, ready to print.
#ifndef HEDDLE_IR_ROUTINE_H
#define HEDDLE_IR_ROUTINE_H

#include "ir/kernel.h"

// A routine's parameters are not listed; they follow from what its body uses. Each free variable
// is passed by value, the box's too. Each user or temporary array is passed as a window: a pointer
// to where element [0][0]... would be, and the strides that array_stride_is_fixed does not bake
// in, since a device may hold a packed slice. On a GPU a row table's rows are gathered into one
// window, with a stride for subscript 0.
typedef struct {
    const char *name; // Unique in the file
    const char *comment;
    Stmt *body;
    const char *helpers;       // Text that goes before it and defines its own intrinsics, or NULL
    List *stored_through;      // Array: written through pointers that the body makes from them
    int block[3];              // GPU: threads per block; zeros if its step gives them
    int blocks_per_processor;  // GPU: the second launch bound, or 0
    bool rereads_thread;       // Loops that threads share stand in a loop with barriers
    const char *launch_bounds; // CUDA: those of a routine without a block, or NULL
    Stmt *residency;           // GPU: declares in Kernel.setup how many blocks fit on a processor
    // GPU: what the CUDA assembler reported, or 0 if it has not run.
    int registers, shared_bytes, spilled_bytes;
    const char *instruction_set; // CPU: the argument of a target attribute, or NULL
    int cpu_level;               // CPU: what that instruction set counts as
    bool is_exact;               // CPU: no multiplication and addition may be fused
} Routine;

// One launch of a routine. On the CPU it is one call, and the routine starts its own threads: the
// intrinsic "thread_limit" says how many it may.
typedef struct {
    Routine *routine;
    Expr *grid[3]; // GPU: blocks, of type_index; the step is skipped if there are none
    // GPU: for a routine without a block. It finds the bytes at `heddle_dynamic_shared`; in OpenCL
    // there must be some.
    Expr *block[3], *shared_bytes;
} Step;

// One way to run a kernel. The first variant whose requirement and preference both hold runs,
// unless tuning chose another whose requirement holds. The expressions here are evaluated on the
// host, over the kernel's free variables, the box and these intrinsics: "thread_limit",
// "processor_count" (a GPU's multiprocessors), "block_thread_limit", "shared_byte_limit",
// "warp_width", "compute_capability" (90, or 0 for OpenCL), "cpu_level" (3 with AVX2 and FMA, 4
// with AVX-512), and "is_aligned" (a load, bytes): that element and each step by a window stride
// are. "host_element" (a load) is that element's value, where "is_on_host" (a load) holds.
// "held_bound" and "written_bound" (a load, a dimension, whether the upper end) bound what the
// device holds of that array, and what the whole region may write of it. "has_field" (two loads,
// bytes): it holds the same elements of both arrays, that far apart.
typedef struct {
    const char *name; // Stable, for tuning files: "128x128x16"
    Expr *requirement, *preference;
    List *steps;
    Expr *scratch_bytes;   // Uninitialised, aligned to 64 and shared by the steps; or NULL
    Expr *requested_bytes; // GPU: the predicted bytes that threads ask for, in the whole kernel
} Variant;

// Whether a stride is a small constant, which every window keeps.
bool array_stride_is_fixed(const Array *array, int dimension);

#endif
