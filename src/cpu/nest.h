// The parts of the recipe for any kernel, which the one with copies builds on.
#ifndef HEDDLE_CPU_NEST_H
#define HEDDLE_CPU_NEST_H

#include "cpu/lowering.h"

// The instructions that one launch would take on one thread, as a double.
Expr *nest_work(Lowering *lowering);
// What each thread runs of the kernel. With `is_fixed`, which thread takes what never varies.
Stmt *nest_share(Lowering *lowering, bool is_fixed);

#endif
