// What the threads of a box of blocks can touch, found by interval arithmetic on their code.
#ifndef HEDDLE_CUDA_BLOCK_SPANS_H
#define HEDDLE_CUDA_BLOCK_SPANS_H

#include "cuda/span.h"
#include "cuda/written.h"

// The offsets of the bytes that one access to global memory reaches from its roots. If no thread
// makes it, the span is empty.
typedef struct {
    Expr *pointer;
    Span bytes;
    bool reads, writes;
} Reach;

// Gives each Reach of the body, for the blocks in the box of the kernel's axes, in terms of `lets`.
// NULL if that takes too many of them.
List *block_reaches(const Memory *memory, const Kernel *kernel, Stmt *body, Stmt *lets);

#endif
