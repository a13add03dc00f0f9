// A region with everything that its host code needs: the guard, a plan for each kind of device,
// and estimates for choosing among them.
#ifndef HEDDLE_IR_PROGRAM_H
#define HEDDLE_IR_PROGRAM_H

#include "ir/region.h"
#include "ir/routine.h"

typedef struct {
    Array *first, *second;
} ArrayPair;

// Estimates over the entry's values, each of type double.
typedef struct {
    Expr *operations;        // Arithmetic in all, with dear functions weighted
    Expr *serial_operations; // Those of them in serial kernels
    Expr *tiled_operations;  // Those of them in contractions
    Expr *bytes;             // Moved to and from memory by the kernels
    Expr *launches;
} Cost;

typedef struct {
    Stmt *host;    // Loops, conditions and scalars around STMT_LAUNCH; it touches no array
    List *kernels; // Each once
    // Footprint of the whole plan in each user and temporary array. The runtime allocates the
    // written box of a temporary, densely, and its strides are those of the window.
    List *footprints;
    List *covers; // SourceLoop: those whose work is in parallel kernels
    Cost cost;
    // A value of the entry that the runtime sets, or NULL: the bytes that a block may fill with a
    // tile of several time steps. It is 0 when devices share the work. `cost` assumes 0.
    Variable *tile_room;
} Plan;

// Of --approximate: some stencils read `rebuilt` in place of `source`. Along `dimension` it holds
// the rows that `kept` sees of the same memory, and between them rows that `table` helps to
// predict.
typedef struct {
    Array *source, *kept, *rebuilt, *table;
    int dimension;
    List *stencils;       // Stmt: as they were
    const float *trained; // The table's numbers from a tuning file, or NULL
} Prediction;

typedef struct {
    const char *name; // Unique in the file
    Region *region;
    List *clauses;    // The region's, and then those that analysis added
    List *footprints; // Of the source, in each user array
    // Finds the exact boxes of uncertain and unbounded footprints on the host, or is NULL. It
    // loads only from arrays that the region does not write. Each access is reported by evaluating
    // the intrinsic "note_read" or "note_write" on a load, which itself is not made.
    Stmt *inspector;
    Expr *inspection_steps; // An estimate of its iterations and operations
    bool inspects_loosely;  // Its boxes may be too large, so they stay uncertain
    List *coinciding;       // ArrayPair: may be the same memory, with equal base and strides
    Expr *iterations;       // A cheap double for the size test; it needs no clause to hold
    Plan *cpu, *gpu;
    Plan *ranks; // With --mpi: for the cores of several ranks, if `cpu` cannot be split; or NULL
    List *predictions;
    List *approximate_arrays; // Those that predicted values reach
} Program;

// Those of both plans for the CPU.
List *program_cpu_kernels(const Program *program);

#endif
