// The routines of a kernel that runs as written.
#ifndef HEDDLE_CUDA_WRITTEN_ROUTINE_H
#define HEDDLE_CUDA_WRITTEN_ROUTINE_H

#include "cuda/written.h"

// A routine for the blocks in the box of the kernel's axes, which are z, y and x. It has no name.
Routine *written_routine(const Memory *memory, const Kernel *kernel, Destination destination,
                         GHashTable *defined);
// block_footprint.c: the kernel's footprints, narrowed to its box where that can be worked out.
List *block_footprints(const Memory *memory, const Kernel *kernel);
// How many blocks the box has along x, y or z.
Expr *box_blocks(const Kernel *kernel, int axis);
// A double that guesses at the operations of one thread.
Expr *thread_operations(const ThreadCode *code);

#endif
