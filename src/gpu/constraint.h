// Affine conditions over the counters of a tile. A constraint is an Expr of type_index that must
// not be negative.
#ifndef HEDDLE_GPU_CONSTRAINT_H
#define HEDDLE_GPU_CONSTRAINT_H

#include "gpu/range.h"

// counter = origin + offset, where 0 <= offset < size.
typedef struct {
    Variable *counter;
    Expr *origin;
    int size;
} Side;

Side *side_new(Variable *counter, Expr *origin, int size);
List *side_counters(const List *sides);

// Whether each of the counters has a small constant slope in it.
bool is_affine(Expr *expr, const List *counters);
int slope_in(Expr *affine, const Variable *counter);
// left <= right
Expr *constraint_at_most(Expr *left, Expr *right);
// Adds the range's own bounds and its box's end. Gives false if one is not affine in `counters`.
bool constraints_add_range(List *constraints, const Range *range, const List *counters);
// The kernel's footprint in the array, cut to what the device holds; NULL if it cannot be copied.
const Footprint *copyable_footprint(const Lowering *lowering, Array *array);
// Adds that an element lies in a box of its array, whose bounds the host works out and names after
// `stem`.
void constraints_add_box(List *constraints, Lowering *lowering, const Expr *load, const Box *box,
                         const char *stem);
// Those that hold exactly where some value of `counter` satisfies all, or NULL if there are none.
List *constraints_eliminate(const List *constraints, Variable *counter);

// The least and the greatest value over a tile.
Expr *lowest_in(Expr *affine, const List *sides);
Expr *highest_in(Expr *affine, const List *sides);
Expr *constraints_hold_throughout(const List *constraints, const List *sides);
// False only if they hold nowhere in the tile.
Expr *constraints_may_hold(const List *constraints, const List *sides);

// Constraints made ready for 32-bit tests within one tile.
typedef struct {
    const List *constraints, *sides;
    List *slacks; // Each constraint's value at the origin, cut to fit an int
} Mask;

// Declares the slacks at the end of a block.
Mask mask_new(Stmt *block, const List *constraints, const List *sides);
// `offsets` has an int for each side.
Expr *mask_holds(const Mask *mask, Expr *const *offsets);

#endif
