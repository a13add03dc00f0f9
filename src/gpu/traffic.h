// Predicts the bytes that threads ask of global memory, over a whole kernel. Each result is an
// expression of type_index over the kernel's free variables.
#ifndef HEDDLE_GPU_TRAFFIC_H
#define HEDDLE_GPU_TRAFFIC_H

#include "ir/kernel.h"

// When one thread runs each point, as written.
Expr *traffic_of_kernel(const Kernel *kernel);
// When `body` runs once at each point of `axes`.
Expr *traffic_of_points(const List *axes, Stmt *body);
// How many points the axes have, if `tiled` counts tiles of `size`.
Expr *traffic_tile_count(const List *axes, const Axis *tiled, int size);
// The bytes that one evaluation loads.
int traffic_of_expr(Expr *expr);

#endif
