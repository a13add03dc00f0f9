// Estimates of work, in instructions, for choosing among ways to run the same loops.
#ifndef HEDDLE_CPU_COST_H
#define HEDDLE_CPU_COST_H

#include "ir/stmt.h"

// The iterations of a loop: its own count if that is a constant, or else a typical one.
double loop_trips(const Loop *loop);
double stmt_cost(const Stmt *stmt);
// The same with the real bounds of its loops, as a double over the statement's free variables.
Expr *stmt_work(const Stmt *stmt);
// How many nodes it has, which is what compiling it costs.
int stmt_size(Stmt *stmt);

#endif
