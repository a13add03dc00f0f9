// New bounds for perfectly nested loops.
#ifndef HEDDLE_MODEL_BOUNDS_H
#define HEDDLE_MODEL_BOUNDS_H

#include "model/model.h"

// `band` lists nested STMT_FOR, outermost first, and `order` the same ones as they should nest.
// Gives copies that run the same iterations in that order, with their old bodies; or NULL.
List *model_reorder_loops(Scope scope, const List *band, const List *order);

// Sets the axis's hull from its bounds and those of the axes before it. Says whether it has one.
bool model_set_hull(Scope scope, const List *earlier_axes, Axis *axis);

// Moves a condition on the loop's counter into its bounds, in a copy of the loop with this body.
// Gives NULL if bounds cannot express it.
Stmt *model_tighten_loop(Scope scope, const Stmt *loop, Expr *condition, Stmt *body);

#endif
