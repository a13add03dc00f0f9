// Runs the points of a tile, each thread a strip of them.
#ifndef HEDDLE_GPU_STRIPS_H
#define HEDDLE_GPU_STRIPS_H

#include "gpu/window.h"

enum {
    MAX_SIDES = 3
};

// One side of a tile.
typedef struct {
    Range *range;
    int threads, points; // Points for each thread
    int size;            // 0 for threads * points; else no more than that
} Strip;

typedef struct {
    int count;
    Strip strips[MAX_SIDES]; // Neighbouring threads run along the last
} Layout;

int strip_size(const Strip *strip);
int layout_threads(const Layout *layout);
// `origins` may be NULL.
List *layout_sides(const Layout *layout, Expr *const *origins);

typedef struct {
    const Layout *layout;
    Expr *origins[MAX_SIDES];
    List *bounds; // Constraints that the points meet
    Stmt *body;
    Interior interior;
    // The windows are those of a tile with these Sides, whose origins are `shifts` before this
    // one's.
    const List *windows, *window_sides;
    int shifts[MAX_SIDES];
} StripWork;

// Whether every loop in an interior point is unrolled.
bool strips_unroll_interior(Stmt *body);
// `thread` is less than layout_threads.
Stmt *strips_run(const StripWork *work, Expr *thread);
// What the body still loads from and stores to global memory, away from borders.
Stmt *strips_global_part(const StripWork *work);

#endif
