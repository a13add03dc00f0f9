// Ranges of a counter, and conditions on counters as linear inequalities.
#ifndef HEDDLE_CPU_RANGE_H
#define HEDDLE_CPU_RANGE_H

#include "ir/stmt.h"

// lower <= value < upper.
typedef struct {
    Expr *lower, *upper;
} Range;

Expr *range_extent(Range range);
// Whether its extent is a constant, and which.
bool range_is_constant(Range range, int64_t *extent);
// The least constant that its extent surely does not pass, or -1.
int64_t range_most(Range range);
// A range of that extent around it, or one of NULLs.
Range range_shortest_cover(Range range);
Expr *range_holds(Range range, Expr *value);
// Declares the bounds at the end of a block, as NAME_first and NAME_end.
Range range_let(Stmt *block, const char *name, Range range);
Stmt *range_loop(Variable *counter, Range range, int64_t step, Stmt *body);
// From `first`, `count` values or as many as lie below `end`.
Range range_piece(Expr *first, Expr *count, Expr *end);

// Narrows `range` to where a conjunction, `condition`, holds of
// `counter`, and sets `rest` to the part of the condition that does not mention it. Fails if some
// part is not a linear bound.
bool range_narrow(Range *range, Expr *condition, Variable *counter, Expr **rest);
// The condition under which some value of `counter` in the range meets `condition`, or NULL.
Expr *condition_for_some(Expr *condition, Variable *counter, Range range);
// The same for every value in a range that is not empty. The condition must be convex.
Expr *condition_for_all(Expr *condition, Variable *counter, Range range);
// The operands of nested &&s.
List *condition_parts(Expr *condition);

// Rounded up, for a dividend that is not negative and a positive divisor.
Expr *quotient_up(Expr *dividend, Expr *divisor);
// A bound on an index expression while `counter` runs over a range that is not empty, or NULL.
Expr *expr_extreme(Expr *expr, Variable *counter, Range range, bool is_highest);
// Whether an index expression grows by a constant when `counter` grows by one, and by which.
bool expr_constant_slope(Expr *expr, const Variable *counter, int64_t *slope);
// The same for the position of a load.
bool load_constant_slope(const Expr *load, const Variable *counter, int64_t *slope);

#endif
