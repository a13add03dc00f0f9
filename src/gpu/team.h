// Runs sequential code in a group of threads that share its parallel loops.
#ifndef HEDDLE_GPU_TEAM_H
#define HEDDLE_GPU_TEAM_H

#include "gpu/lowering.h"

enum {
    MIN_SHARED_LENGTH = 32
};

typedef struct {
    Lowering *lowering;
    Expr *thread;
    int threads;
    Stmt *declarations;
    bool is_on_chip; // Its data will be in shared memory, where strides do not matter
    List *slots;     // Shared arrays, which one fold after another uses
    List *shared;    // The loops that neighbouring threads run along
} Team;

Team team_new(Lowering *lowering, Expr *thread, int threads, Stmt *declarations);
// Whether it has a loop that a team would share.
bool holds_shareable(Stmt *stmt);
// Adds the code, to run if `is_needed`, which is a variable or true. Every thread of the block must
// reach it.
void team_run(Team *team, Stmt *block, Stmt *code, Expr *is_needed);
// Adds one, unless the block ends with one.
void add_barrier(Stmt *block);

#endif
