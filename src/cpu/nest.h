// The parts of the recipe for any kernel, which the one with copies builds on.
#ifndef HEDDLE_CPU_NEST_H
#define HEDDLE_CPU_NEST_H

#include "cpu/lowering.h"
#include "cpu/range.h"

// The instructions that one launch would take on one thread, as a double.
Expr *nest_work(Lowering *lowering);
// What each thread runs of the kernel. With `is_fixed`, which thread takes what never varies.
Stmt *nest_share(Lowering *lowering, bool is_fixed);

// Adds loops over blocks to `block` where those keep data in the cache, and narrows the ranges of
// the axes to one. Gives the block that the axes' own loops go in.
Stmt *add_cache_blocks(Lowering *lowering, Stmt *block, Range *ranges);

#endif
