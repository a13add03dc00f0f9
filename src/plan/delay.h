// A loop of steps, each of which adds the product of a column and a row to a matrix.
#ifndef HEDDLE_PLAN_DELAY_H
#define HEDDLE_PLAN_DELAY_H

#include "plan/planner.h"

// How an update runs along one dimension of its matrix. A line is a row or a column.
typedef struct {
    Stmt *loop;
    Expr *condition;     // Leaves the step's own line out; or true
    Stmt *instead;       // Of the inner loop: what it does at that line, or NULL
    Expr *factor;        // The one that varies along `loop`
    Expr *lower, *upper; // Of the subscript
    Expr *line;          // The step's own, which moves on by one with each step; or NULL
    bool shrinks;        // Lines before `line` are finished. Otherwise the bounds are fixed
    Array *saved;        // [step of the block][subscript]: the factor
} Side;

// a[i][j] += f(i) * g(j)
typedef struct {
    Stmt *update;
    Array *matrix;
    Side sides[2];
    int outer;       // The dimension of the outer loop
    int late;        // The dimension whose line is brought up to date second, after the swaps
    List *ancestors; // The statements from the step's body down to the outer loop
    List *swaps;     // LineSwap
    Stmt *anchor;    // The last statement with a swap in it that is no ancestor; or NULL
} Product;

// A loop that exchanges two lines, neither of which has had its step.
typedef struct {
    Stmt *loop;
    Expr *lines[2];
} LineSwap;

// The loop's Products, if all of them can be delayed; else NULL.
List *products_find(Scope scope, Stmt *steps);
// Whether the loop looks as if it had some. This asks nothing of the model.
bool products_may_be_in(Stmt *steps);

// searches.c: each search for a best place as two loops that threads can share, and one pass.
Stmt *with_shared_searches(Stmt *tree);

#endif
