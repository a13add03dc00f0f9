// Puts together the parts of a sum that several threads or blocks made.
#ifndef HEDDLE_GPU_FOLD_H
#define HEDDLE_GPU_FOLD_H

#include "gpu/lowering.h"

// Variables in which each thread holds a part.
typedef struct {
    List *accumulators;
    Stmt *combine;
    List *slots; // A shared array for each accumulator, with a place for each thread
} Fold;

// `combine` may be NULL if every accumulator has an operator.
Fold fold_new(List *accumulators, Stmt *combine);
int fold_bytes(const Fold *fold);
// Declares the totals, each at its identity.
void fold_start(const Fold *fold, Stmt *block);
void fold_declare_slots(Fold *fold, Stmt *block, int threads);
// Folds in one part, which is element `subscripts` of an array for each accumulator.
Stmt *fold_in(const Fold *fold, const List *arrays, Expr *const *subscripts);
Stmt *fold_store(const Fold *fold, const List *arrays, Expr *const *subscripts);
// Leaves the total of each `group` neighbouring threads in the first of them. The order is fixed.
// Every thread of the block must run it, and pass a barrier before it runs it again.
void fold_group(Lowering *lowering, const Fold *fold, Stmt *block, Expr *thread, int group);

// The same for threads that stand `width` apart. Gives the block in which the first of each has
// their total, if it `is_wanted`.
Stmt *fold_columns(const Fold *fold, Stmt *block, Expr *thread, Expr *width, int threads,
                   Expr *is_wanted);

// An array in scratch memory for each accumulator, of [part][point]. It takes no memory unless
// there are several parts.
List *fold_add_scratch(Lowering *lowering, const Fold *fold, Variant *variant, Expr *parts,
                       Expr *points);
// The end of a point whose sum began at the identities: `before`, the initial values and `after`.
Stmt *fold_finish_point(const Kernel *kernel, const Fold *fold);
// Adds the step in which one thread for each point folds its parts and finishes it.
void fold_add_finishing_step(Lowering *lowering, const Fold *fold, Variant *variant,
                             const List *scratch, Expr *parts);
Expr *has_several(Expr *parts);

#endif
