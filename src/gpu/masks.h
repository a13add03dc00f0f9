// Run-time masks that travel as a routine's parameters.
#ifndef HEDDLE_GPU_MASKS_H
#define HEDDLE_GPU_MASKS_H

#include "gpu/lowering.h"

typedef struct {
    Stmt *declarations; // For the start of the routine
    Expr *requirement;  // Of the variant
    int bytes;          // 0 if it has none
} Masks;

Masks masks_new(void);
// Gives the body without its loads of masks, which neither the ranges nor `moving` may move.
Stmt *masks_take(Lowering *lowering, Masks *masks, Stmt *body, const List *ranges,
                 const List *moving);

#endif
