// The indices that stand for a launch in a raised kernel.
#ifndef HEDDLE_CUDA_INDICES_H
#define HEDDLE_CUDA_INDICES_H

#include "cuda/thread.h"

typedef struct {
    Variable *variable; // Unsigned, from 0
    const char *name;   // For its loop's counter
    Expr *extent;       // Unsigned, in the kernel's own terms
    Expr *count;        // The same as an int, for its loop
    bool is_piece;      // It is a quotient or a remainder of one of CUDA's
} Index;

// Rewrites the body in the indices that it gives, innermost first. `block` gets the block sizes
// that this assumes.
List *find_indices(ThreadCode *code, Stmt **body, int block[3]);
// If threads past a bound do nothing, makes that the index's count, and gives the body for that.
// Else NULL.
Stmt *within_own_bound(ThreadCode *code, Stmt *body, Index *index);

#endif
