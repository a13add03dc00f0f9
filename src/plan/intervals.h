// A recurrence over intervals, whatever loops the source walks them with:
//
//     for each row >= first_row and column < column_end, with column - row >= diagonal
//         for (split = row + split_from; split < column + split_to; split++)
//             fold: update table[row][column] from earlier in its row and lower in its column
//         finish: anything else that gives table[row][column] its value
#ifndef HEDDLE_PLAN_INTERVALS_H
#define HEDDLE_PLAN_INTERVALS_H

#include "plan/planner.h"

typedef struct {
    const Array *table;
    Variable *row, *column, *split;
    Expr *first_row, *column_end;
    int64_t diagonal, split_from, split_to;
    Stmt *fold, *finish;
    bool is_ordered; // The splits must be taken in order, as when the first best one is kept
} Intervals;

// NULL unless the nest is one.
Intervals *intervals_of_loop(Scope scope, Stmt *loop);

#endif
