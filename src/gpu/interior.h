// Finds what a stencil's body comes to away from the borders.
#ifndef HEDDLE_GPU_INTERIOR_H
#define HEDDLE_GPU_INTERIOR_H

#include "gpu/constraint.h"

typedef struct {
    Stmt *body;        // Without the clamps and border tests
    List *assumptions; // Constraints on the axes' counters, under which it does the same
} Interior;

// Puts index variables' values in their place, and makes loops of constant length count from 0.
Stmt *expose_subscripts(Stmt *body);
// Loops that slide a window count from 0 over all of it, and test for borders inside. Those whose
// length is known only at run time get a constant limit. The result does the same where
// `requirement`, which the host can test, holds.
Stmt *limit_window_loops(Stmt *body, const List *ranges, Expr **requirement);
// The loops that count from 0 to a constant or stop sooner, as Sides.
List *constant_loops(Stmt *body);
Interior interior_of(Stmt *body, const List *ranges);

#endif
