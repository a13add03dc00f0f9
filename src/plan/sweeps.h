// One step of a time loop, as sweeps over the grids that it changes.
#ifndef HEDDLE_PLAN_SWEEPS_H
#define HEDDLE_PLAN_SWEEPS_H

#include "plan/planner.h"

enum {
    MAX_GRID_RANK = 3
};

// How far something lies before and after a place, along each subscript.
typedef struct {
    int64_t before[MAX_GRID_RANK], after[MAX_GRID_RANK];
} Margin;

// An array that the step writes.
typedef struct {
    Array *array;
    Box *touched, *written;
    // If set, this sweep alone writes it, before anything reads it. What a step leaves in it then
    // matters only after the last.
    const struct Sweep *filler;
} Grid;

typedef struct {
    Grid *grid;
    Margin reach;
    bool reads, writes;
} GridUse;

// A parallel nest with a loop for each subscript, whose counters are the place that it writes.
typedef struct Sweep {
    Expr *condition; // The same at every point
    List *loops;
    Stmt *body;
    List *uses; // GridUse
} Sweep;

typedef struct {
    int rank;
    List *grids, *sweeps;
    List *inputs; // Footprint: of the arrays that it only reads
} TimeStep;

// NULL unless the host loop only launches stencils that are safe to run on stale values.
TimeStep *time_step_of(Scope scope, Stmt *loop);
// Along each subscript, the larger of a margin and the sum of two others.
void margin_cover(Margin *margin, const Margin *first, const Margin *second);

// A shape of tile, and the steps that it can take before it needs its neighbours' results.
typedef struct {
    int64_t size[MAX_GRID_RANK]; // With the halo
    Margin halo;
    int steps;
    int64_t bytes;
} TimeTile;

// sweep_tile.c: the tile with the least time per step. It has no steps if none beats plain sweeps.
TimeTile time_tile_choose(const TimeStep *step);
// How far the sweep's points reach into any grid.
Margin sweep_reach(const Sweep *sweep);

#endif
