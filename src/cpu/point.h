// What one point of a kernel's axes does, with its sum whole or split among threads.
#ifndef HEDDLE_CPU_POINT_H
#define HEDDLE_CPU_POINT_H

#include "cpu/lowering.h"
#include "cpu/range.h"

Stmt *point_whole(Lowering *lowering);

// Whether threads can each take a part of the first sum axis.
bool point_can_split(const Lowering *lowering);

typedef struct {
    Expr *is_split; // At run time; otherwise `point` does all that point_whole does
    Stmt *setup;    // Declares that, before the loops
    Stmt *point;
    Stmt *finish; // After the loops: waits for all threads, and joins their parts
} SplitSum;

SplitSum point_split(Lowering *lowering);

#endif
