// A box of a matrix that is kept transposed for a while, so that its columns are contiguous.
#ifndef HEDDLE_PLAN_TRANSPOSED_H
#define HEDDLE_PLAN_TRANSPOSED_H

#include "plan/planner.h"

typedef struct {
    Array *matrix;
    Array *copy; // [column - origin][row]
    Expr *origin;
    Expr *lower[2], *upper[2]; // Of the box. The code must be one that may store to all of it
} Transposed;

// The code, with each access to the box made to the copy.
Stmt *transposed_use(Scope scope, const Transposed *part, Stmt *code);
// The nest that fills the copy, or puts it back. It counts as work of the statement `model`.
Stmt *transposed_move(const Transposed *part, const Stmt *model, bool is_back);

#endif
