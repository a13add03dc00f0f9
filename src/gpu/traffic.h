// Predicts the bytes that threads ask of global memory, over a whole kernel. Each result is an
// expression of type_index over the kernel's free variables.
#ifndef HEDDLE_GPU_TRAFFIC_H
#define HEDDLE_GPU_TRAFFIC_H

#include "ir/kernel.h"

// When one thread runs each point as written, but keeps the `binned` arrays in shared memory.
Expr *traffic_of_kernel(const Kernel *kernel, const List *binned);
// When `body` runs once at each point of `axes`.
Expr *traffic_of_points(const List *axes, Stmt *body);
// How many points the axes have, if `tiled` counts tiles of `size`.
Expr *traffic_tile_count(const List *axes, const Axis *tiled, int size);
// The bytes that one evaluation loads.
int traffic_of_expr(Expr *expr);
// The bytes of the code's loads that are the same for all values of these counters.
int traffic_of_fixed_loads(Stmt *code, const List *counters);

#endif
