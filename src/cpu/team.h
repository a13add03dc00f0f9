// The threads of a routine. Its body starts with team_start; every thread then runs all the rest.
#ifndef HEDDLE_CPU_TEAM_H
#define HEDDLE_CPU_TEAM_H

#include "cpu/lowering.h"
#include "cpu/range.h"

// All of type_index: this thread's number, how many threads there are, and how many there may be.
Expr *team_thread(void);
Expr *team_size(void);
Expr *team_limit(void);

// Whether so many instructions take longer than waking the threads does.
Expr *team_is_worthwhile(Lowering *lowering, Expr *work);
// Starts all threads if the condition holds, and otherwise goes on alone. NULL if threads are off.
Stmt *team_start(Lowering *lowering, Expr *condition);
Stmt *team_barrier(void);

// Runs `body` for each `task` below `count`, on whichever thread is free. At most one in a routine.
Stmt *team_take_tasks(Variable *task, Expr *count, Stmt *body);
// The same, but dealt out in turn, so that each thread always gets the same tasks.
Stmt *team_deal_tasks(Variable *task, Expr *count, Stmt *body);
// One of `parts` equal parts of a range, cut at multiples of `grain`. Declares what it needs.
Range team_share(Stmt *block, const char *name, Range range, Expr *part, Expr *parts, Expr *grain);

// The values of an axis that a launch covers, whatever the other axes are.
Range axis_launched(const Kernel *kernel, const Axis *axis);
// The axis's bounds, within a part of what the launch covers.
Range axis_within(const Axis *axis, Range part);

#endif
