// Runs several neighbouring points in one thread, with vector loads and stores.
#ifndef HEDDLE_GPU_VECTORISE_H
#define HEDDLE_GPU_VECTORISE_H

#include "gpu/lowering.h"

typedef struct {
    Stmt *body;
    Variable *counter;
    int lanes;     // Points that one vector access serves
    List *streams; // The accesses that become vectors
} Vectors;

// NULL unless every access that moves steadily with `counter` can become a vector. No value of the
// counter may read or write what another writes, updates of variables and scattered arrays aside.
Vectors *vectors_find(Lowering *lowering, Stmt *body, Variable *counter);
// Whether the vectors that start at this value of the counter are aligned.
Expr *vectors_are_aligned(const Vectors *vectors, Expr *first);
// Runs `groups` groups of points in order; they start at first, first + spacing and so on.
Stmt *vectors_run(const Vectors *vectors, Expr *first, int groups, Expr *spacing);

#endif
