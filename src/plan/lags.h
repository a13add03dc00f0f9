// A loop over time as passes over one grid, and how far each must lag behind those before it.
//
// Along each axis, a point of a pass has the coordinate
//
//     position + the pass's lag + the step's lag * the number of the step
//
// and needs no work at a larger coordinate. So coordinates can be cut into tiles.
#ifndef HEDDLE_PLAN_LAGS_H
#define HEDDLE_PLAN_LAGS_H

#include "plan/planner.h"

enum {
    MAX_GRID_AXES = 3
};

// Where a pass works along one axis of the grid: at slope * the counter of `loop` + offset.
typedef struct {
    const Stmt *loop; // NULL if the pass stays at one place
    int64_t slope;    // Positive, and 1 but on the last axis
    Expr *offset;
    int64_t lag;
} Course;

// One parallel nest of a step, or one statement.
typedef struct {
    Expr *condition; // That the host can evaluate
    List *band;      // Its parallel loops
    Stmt *body;
    Course courses[MAX_GRID_AXES];
    List *reaches;
} GridPass;

typedef struct {
    List *passes;
    const GridPass *main; // The first of those that cover the grid
    int axis_count;
    int64_t step_lags[MAX_GRID_AXES];
    int64_t point_bytes; // Of all the arrays that span the grid
} Lags;

// NULL unless each point depends only on points nearby, and on none of its own pass.
Lags *lags_of_loop(Scope scope, Stmt *loop);

#endif
