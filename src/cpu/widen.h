// Turns one iteration of a loop into vector code that runs several, one in each lane.
#ifndef HEDDLE_CPU_WIDEN_H
#define HEDDLE_CPU_WIDEN_H

#include "cpu/lowering.h"
#include "cpu/range.h"

// The iterations that one run of the vector code stands for. They must be independent, but for
// updates.
typedef struct {
    Variable *counter;
    Expr *first; // The counter in lane 0; it is one more in each further lane
    int lanes;
    const Range *active; // Only these lanes run, at least one; NULL for all
    GHashTable *outers;  // Variables from outside that have a value in each lane, to their vectors
} Lanes;

typedef struct {
    Stmt *code;          // NULL if it cannot be done
    bool is_too_wide;    // It could be with fewer lanes
    bool goes_by_lanes;  // Some of the work is still done one lane at a time
    bool has_small_gaps; // Of those, accesses a few elements apart
} Widened;

Widened widen_body(Lowering *lowering, Stmt *body, const Lanes *lanes);
// The vector code for `lanes` iterations from `first`, or else a loop over them.
Stmt *widen_or_loop(Lowering *lowering, Stmt *body, Variable *counter, Expr *first, int lanes);

// Folds the lanes of a vector into a scalar, always in the same order. Declares what it needs.
Expr *vector_fold(Stmt *block, Operator op, Expr *vector);
// Whether the machine can load and store some lanes of such a vector and leave the others.
bool machine_can_mask(const Machine *machine, const Type *element, int lanes);

#endif
