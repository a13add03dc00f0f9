// Takes the fixed targets of a parallel loop's updates apart into sums that threads can share.
#ifndef HEDDLE_GPU_PARTIALS_H
#define HEDDLE_GPU_PARTIALS_H

#include "gpu/build.h"
#include "ir/kernel.h"

typedef struct {
    List *targets;      // Expr
    List *accumulators; // One for each, which starts at the identity
    Stmt *loop;         // Updates the accumulators instead
} Partials;

// NULL unless the plan marked the loop, and threads with their own variables can share it.
Partials *partials_of(Stmt *loop);
// Folds a finished sum into target number `index`, which is left alone if nothing changed it.
Stmt *partials_apply(const Partials *partials, int index, Expr *total);
// The same for all targets, from their accumulators.
Stmt *partials_apply_all(const Partials *partials);
// Whether a statement changes a variable or a private array that it does not declare.
bool changes_own_state(Stmt *stmt);

// The same kernel with a sum axis, if its point is one sum whose length data decides; or NULL.
// That axis has no box.
Kernel *kernel_with_sparse_sum(const Kernel *kernel);
// The same kernel with its last axis as a sum axis, if it scatters along that one and the one
// before; or NULL.
Kernel *kernel_with_row_sums(const Kernel *kernel);

#endif
