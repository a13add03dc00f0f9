// Kernels: what the plan hands to the CPU and GPU lowerings. Every shape has one meaning,
//
//     for each point of `axes`, in any order or at once {
//         before;
//         each accumulator's total = its initial;
//         for each point of `sum_axes` { body; }
//         after;
//     }
//
// and a shape only says which recipe suits. Without sum axes, `body` runs once and `before` and
// `after` are empty. Without any axis the kernel is serial. What `before` declares is seen by the
// rest. Free variables are values of the region's entry or of the host code around the launch.
#ifndef HEDDLE_IR_KERNEL_H
#define HEDDLE_IR_KERNEL_H

#include "ir/stmt.h"

typedef enum {
    SHAPE_SERIAL,
    SHAPE_MAP,
    SHAPE_REDUCE,
    SHAPE_CONTRACT,
    SHAPE_STENCIL,
    SHAPE_GENERAL, // Its axes count tiles, and the loops inside are already in their best order
    // Its axes count tiles. The body declares scalars and private arrays, and then runs one stage
    // after another: each is a band of independent loops with `most_trips` set. In a GPU plan,
    // stages may stand in conditions and in one loop, which are the same for every tile.
    SHAPE_PIPELINE,
} Shape;

// lower <= counter < upper, which may depend on earlier axes. A launch covers a box, with one
// dimension for each axis and then each sum axis: a routine runs the points that are within both
// the bounds and [box_lower, box_upper). The whole kernel is the box [hull_lower, hull_upper).
typedef struct {
    Variable *counter;
    Expr *lower, *upper;
    Expr *hull_lower, *hull_upper; // Free of axes
    Variable *box_lower, *box_upper;
} Axis;

// A variable that `body` folds values into and `after` reads; the lowering declares it. A sum that
// is split starts one part at `initial` and the others at `identity`.
typedef struct {
    Variable *total;
    Expr *initial, *identity;
    Operator op;     // `body` touches `total` only by STMT_UPDATE with this; or OP_NONE (argmin)
    Variable *other; // Stands for another part's total in Kernel.combine
} Accumulator;

// An expression that varies along only one of a contraction's row and column axes.
typedef struct {
    Variable *name;
    Expr *value;
} Operand;

// `body` is total = total op term, for the one accumulator. Other axes are batch axes, on which
// either side may depend. No operand reads an element that the kernel writes.
typedef struct {
    Axis *row, *column; // The output is contiguous along `column`, if along either
    List *row_operands, *column_operands;
    Expr *term; // Of the operands' names and free variables only
} Contraction;

// Subscript d of every element lies in [lower[d], upper[d]). It is empty if `is_touched` is false.
typedef struct Box {
    Expr *is_touched;
    Expr *lower[MAX_RANK], *upper[MAX_RANK];
} Box;

// What some code touches of one array, as expressions that the host can evaluate.
typedef struct {
    Array *array;
    Box *read, *written; // NULL if it never is
    Expr *fills_written; // Whether every element of `written` is surely stored to
    bool is_uncertain;   // Data decides, so the boxes may reach past the user's allocation
    bool is_unbounded;   // The boxes mean nothing. For a kernel, the region's boxes stand in
    Operator scatter;    // Of a kernel: several points may update one element, by this operator
} Footprint;

typedef struct Kernel {
    const char *name; // Unique in the file
    Location location;
    Shape shape;
    const char *optimisation; // The one that gave its loops a new order, or NULL
    List *notes;              // Remark: the plan's decisions about it
    Stmt *stands_for;         // If its axes count tiles: the same work as plain loops, or NULL
    int block_steps; // Of a GPU's serial kernel: the steps of an elimination that it runs; or 0
    List *axes;      // Outermost first; memory is most nearly contiguous along the last
    List *sum_axes;  // In the source's order
    Stmt *before, *body, *after;

    List *accumulators;
    Stmt *combine;       // Folds each accumulator's `other` into its `total`, in any order of parts
    bool is_ordered;     // The sum must not be split or reordered
    bool feeds_rounding; // Another kernel converts its floats to integers
    Contraction *contraction;

    // Array: touched only by STMT_UPDATE with one operator, and several points may hit the same
    // element. These need atomics or copies.
    List *scattered;
    List *footprints; // Of the box: one for each user or temporary array
    Stmt
        *footprint_setup; // Of a CUDA kernel as written: host code for the variables that they read
    List *variants;       // Set by the lowering; see routine.h
    // Set by the lowering, or NULL: declarations that the host runs for each box, before it chooses
    // a variant. Variants and routines may read them. They may use the intrinsics of a Variant.
    Stmt *setup;
    int rows_per_thread; // Set by the GPU lowering, for its first variant; or 0
} Kernel;

Axis *axis_new(Variable *counter, Expr *lower, Expr *upper);
// The axes and then the sum axes.
List *kernel_all_axes(const Kernel *kernel);
// Sequential loops over the whole of each axis.
Stmt *axes_as_loops(const List *axes, Stmt *body);
// What one point of `axes` does, as plain sequential code over the whole of the sum axes.
Stmt *kernel_point(const Kernel *kernel);
// The whole kernel as sequential loops.
Stmt *kernel_as_loops(const Kernel *kernel);
// Declares each accumulator's `other` with its value, and then runs a copy of `combine`.
Stmt *accumulators_fold(const List *accumulators, const List *values, Stmt *combine);
// The least box around both, of which one may be NULL.
Box *box_union(const Box *first, const Box *second, int rank);
// The kernel's footprint in an array, or NULL.
Footprint *kernel_footprint(const Kernel *kernel, const Array *array);
// Whether the last bit of a float could change one of its integers.
bool kernel_rounds_to_integer(const Kernel *kernel);
const char *shape_name(Shape shape);

#endif
