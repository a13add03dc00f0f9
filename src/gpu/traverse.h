// Spreads the points of some ranges over groups of threads, for any extents and any grid.
#ifndef HEDDLE_GPU_TRAVERSE_H
#define HEDDLE_GPU_TRAVERSE_H

#include "gpu/range.h"
#include "gpu/vectorise.h"

// The last range runs along rows, and the others number the rows. A group of threads is `width`
// wide, so at each step it takes one segment of each of threads / width rows.
typedef struct {
    List *outer;
    Range *last;
    Stmt *body;
    Vectors *vectors; // Or NULL
    int threads;
    int groups;       // Vectors, or points, that a thread takes of one segment
    int alignment;    // Segments start at a multiple of this
    Expr *width;      // An int
    Expr *width_log2; // NULL if the width is a constant
    // Host values: the segments of a row, and the steps that cover all rows.
    Expr *segments, *row_steps;
} Traversal;

typedef struct {
    int threads, groups;
    int width;         // 0 lets the host fit it to the extents; `threads` is then a power of two
    bool stays_scalar; // No vectors
} GroupShape;

// Which of how many groups this is.
typedef struct {
    Expr *index, *count;
} Share;

Traversal *traversal_plan(Lowering *lowering, const List *ranges, Stmt *body, GroupShape shape);
// The points that a group takes at each step.
int traversal_step_points(const Traversal *traversal);
// The share of one thread of one group. Each thread meets its points in the source's order.
Stmt *traversal_run(const Traversal *traversal, Expr *thread, Share segments, Share rows);
// Blocks as groups.
Share blocks_along_x(void);
Share blocks_along_y(void);

// How many groups to use along a row and across rows, for at most `limit` in all.
typedef struct {
    Expr *along, *across;
} GroupCounts;

GroupCounts traversal_fit(Lowering *lowering, const Traversal *traversal, Expr *limit);

#endif
