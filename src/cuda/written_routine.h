// The routines of a kernel that runs as written.
#ifndef HEDDLE_CUDA_WRITTEN_ROUTINE_H
#define HEDDLE_CUDA_WRITTEN_ROUTINE_H

#include "cuda/written.h"

// A routine for the blocks in the box of the kernel's axes, which are z, y and x. It has no name.
Routine *written_routine(const Memory *memory, const Kernel *kernel, Destination destination,
                         GHashTable *defined);
// How many blocks the box has along x, y or z.
Expr *box_blocks(const Kernel *kernel, int axis);
// A double that guesses at the operations of one thread.
Expr *thread_operations(const ThreadCode *code);

// block_footprint.c

// One of the atomics that reach the root, if nothing else does, and all of them only fold values
// into it, in one way. Else NULL.
const Expr *folding_atomic(const Memory *memory, const Root *root);
// Narrows the kernel's footprints to its box, as far as that can be worked out.
void narrow_to_blocks(const Memory *memory, Kernel *kernel);

#endif
