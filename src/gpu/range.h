// The part of an axis that one launch covers.
#ifndef HEDDLE_GPU_RANGE_H
#define HEDDLE_GPU_RANGE_H

#include "gpu/lowering.h"

typedef struct {
    const Axis *axis;
    Variable *counter;
    Expr *start, *end;   // The box
    Expr *lower, *upper; // The axis's own bounds; NULL where the box implies them
    Expr *extent;        // Of the box, as a host value. Of an irregular range it is a guess
    bool is_irregular;   // Data decides its bounds
} Range;

List *ranges_of(Lowering *lowering, const List *axes);
List *range_counters(const List *ranges);
// The product of the extents, as a host value.
Expr *ranges_volume(Lowering *lowering, const List *ranges, const char *name);
// A copy of the ranges from `first` up to `last`.
List *ranges_between(const List *ranges, int first, int last);

Expr *range_lower(const Range *range);
Expr *range_upper(const Range *range);
// Whether counters that lie in the box also lie within their own bounds.
Expr *ranges_hold(const List *ranges);
// Declares the counters of the box's element number `position`.
void ranges_decode(Stmt *block, const List *ranges, Expr *position);
// The reverse: the number of the element at the counters.
Expr *ranges_position(const List *ranges);
Stmt *ranges_as_loops(const List *ranges, Stmt *body);

// What one point of the axes does, in one thread, over the box of the sum axes.
Stmt *boxed_point(Lowering *lowering);

#endif
