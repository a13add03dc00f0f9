// New orders for a nest whose outer loop ties its iterations together. Each function gives plain
// sequential loops that do the same work, or NULL if it finds no such order.
#ifndef HEDDLE_MODEL_SCHEDULE_H
#define HEDDLE_MODEL_SCHEDULE_H

#include "model/model.h"

// Whether every counted loop of a tree is so short and constant that it is part of a statement, as
// far as schedules go.
bool loop_is_short(const Stmt *loop);

// As few sequential loops as possible outside, and parallel ones within them.
Stmt *model_skew(Scope scope, Stmt *loop);

// A loop over wavefronts, around `*tile_loops` nested loops over tiles that need nothing of each
// other, around the points of one tile in an order that suits vector instructions.
Stmt *model_tile(Scope scope, Stmt *loop, int *tile_loops);

// For factorisations and their kin: a loop over blocks of `size` steps. Its body treats the
// elements before, in and after the block apart, so that most of the work is one contraction.
// If operands must be copied aside for that, the size is lowered and no part should be blocked
// again.
Stmt *model_block(Scope scope, Stmt *loop, int *size);

#endif
