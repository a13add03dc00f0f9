// What the host must know of a tree before it runs: the memory that it touches, and whether its
// arithmetic stays in range.
#ifndef HEDDLE_MODEL_FOOTPRINT_H
#define HEDDLE_MODEL_FOOTPRINT_H

#include "model/model.h"

// One Footprint for each user or temporary array among the accesses.
List *model_footprints(Scope scope, const List *accesses);

// One loop without a body for each subscript, around the hull of the elements that the accesses may
// write; or NULL if they have no bounds. Some access must write the array.
List *model_loops_over_writes(Scope scope, const List *accesses, const Array *array);

// One over the last subscript of all that they may touch, whatever the others are.
Stmt *model_loop_over_columns(Scope scope, const List *accesses, const Array *array);

// Adds a Clause for each STMT_REQUIRE that may fail. Gives one that no clause can stand for, or
// NULL.
const Stmt *model_add_requirements(Scope scope, Stmt *tree, List *clauses);
// headroom.c: adds a Clause that keeps the model's expressions so far from overflowing.
void model_add_headroom(Scope scope, Stmt *tree, List *clauses);
// For an estimate that is worked out before the guard: its sums of such values may wrap.
Expr *with_wrapping_sums(Expr *estimate);
// Does that for the limits which the tree itself loads or works out.
Stmt *with_clamped_limits(Stmt *tree);

// Whether the value only rises or only falls as the counter does.
bool expr_is_monotone(Expr *expr, const Variable *counter);

// Code that reports every access to these arrays, as Program.inspector describes; or NULL if the
// tree's own results decide what it touches.
Stmt *model_inspector(Stmt *tree, const List *arrays);
// One that may report more than is touched. `doubtful` are all the uncertain and unbounded arrays.
Stmt *model_loose_inspector(Stmt *tree, const List *arrays, const List *doubtful);

// The same reports' boxes, from far fewer iterations where subscripts are monotone.
Stmt *inspector_visit_only_ends(Stmt *inspector);

#endif
