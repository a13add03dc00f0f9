// Makes the loops that one thread runs fast, by what their flags allow.
#ifndef HEDDLE_CPU_LOOPS_H
#define HEDDLE_CPU_LOOPS_H

#include "cpu/lowering.h"
#include "cpu/range.h"

// One way to run some loops, and its estimated instructions.
typedef struct {
    Stmt *code; // NULL if there is no such way
    double cost;
    bool goes_by_lanes;
} Choice;

// The best way found. Flags of loops mean nothing in it.
Choice loops_optimise(Lowering *lowering, Stmt *stmt);

// A loop whose iterations may run in any order.
Stmt *independent_loop(Variable *counter, Range range, Stmt *body);
// The same loop over another range and body.
Stmt *loop_remade(const Loop *loop, Range range, Stmt *body);

// The loop that is the whole body of this one, or NULL.
const Loop *only_inner_loop(const Loop *loop);

// Replaces short loops with constant bounds by copies of their bodies.
Stmt *loops_unroll(Lowering *lowering, Stmt *stmt, bool spares_channels);
// Whether a short loop treats consecutive elements alike, as one over the colours of a pixel does.
bool loop_is_over_channels(const Loop *loop);
// One loop for this one and the loop over channels that is its body, or NULL.
Stmt *loop_join_channels(const Loop *loop);
// One loop over the periods of this one, if it divides its counter by a small constant; or NULL.
Stmt *loop_split_phases(const Loop *loop);
// The same body in integers of 1 or 2 bytes, or NULL if that could change a result.
Stmt *body_narrow(Stmt *body, Variable *counter, int size);
// Notes in each private array of small integers what values the tree stores to it, for body_narrow.
void tiles_find_ranges(Stmt *tree);
// A rewriter, whose context is the Lowering: has a streamed tile ask for its next rows.
Stmt *stream_prefetch_rows(Stmt *stream, void *context);
// The same body, with minima and maxima for the choices that only limit a value.
Stmt *body_saturate(Stmt *body);
// A fresh copy of a body, with `counter + offset` for the counter.
Stmt *body_at_offset(Stmt *body, Variable *counter, int64_t offset);
// Interleaves copies of one body that may run in any order, sharing the loops that agree.
Stmt *bodies_jam(const List *copies);
// Gives inner loops whose bounds depend on `counter` the same bounds all over `range`, and moves
// their own into a condition.
Stmt *loops_level(Stmt *body, Variable *counter, Range range);

// Moves the clamped subscripts, divisions and library calls that stay the same all through a loop
// to the end of `block`.
Stmt *loop_hoist_fixed_values(const Loop *loop, Stmt *block);
// The variables that a body declares, apart from counters; and with them those that it assigns.
List *declared_scalars(Stmt *body);
List *changing_variables(Stmt *body);

// A loop cut at the places where its conditions on the counter change.
typedef struct {
    Range range;
    Stmt *body;      // Free of the conditions that hold all over `range`
    bool has_border; // The rest of the loop's range does something too
} Interior;

// False if there is nothing to cut.
bool loop_find_interior(const Kernel *kernel, const Loop *loop, Interior *interior);

// A loop with one iteration in each vector lane. Its body may hold other loops. `is_brief` asks for
// the least code, because it will run few iterations.
Choice loop_vectorise(Lowering *lowering, const Loop *loop, bool is_brief);

// Two perfectly nested loops that both carry a recurrence, with lanes along their diagonals.
Choice loops_by_diagonals(Lowering *lowering, const Loop *outer, const Loop *inner);

// A vector step that keeps a stencil's rows in registers.
typedef struct {
    Stmt *start; // Before a run of at least one step; empty if there is no such row
    Stmt *step;
    bool reads_ahead; // A step loads for the next one, which must therefore be whole too
} Slid;

// `counter` is that of the step's first lane, and `store` the element that is aligned.
Slid step_slide_rows(Stmt *step, Variable *counter, const Expr *store);

// Moves an independent loop inside the loops of its body, a strip of iterations at a time. NULL if
// those loops do not walk down the rows of an array, which is when that pays.
Stmt *loop_in_strips(Lowering *lowering, const Loop *loop);

// Where such loops stay as they are, has each of their steps ask for the column `distance` further
// on.
Stmt *body_prefetch_columns(Lowering *lowering, Stmt *body, Variable *counter, int distance);

// The body of a loop over rows, in which passes that read a row again ask for the row `distance`
// further down.
Stmt *body_prefetch_for_passes(Lowering *lowering, const Loop *loop, int distance);

// Routes the accesses of inner loops that run along rows through tiles, for lanes that each take a
// row. The result may only be widened, with all lanes active. NULL if there is no such access.
Stmt *body_stage_rows(const Lowering *lowering, Stmt *body, Variable *counter, int lanes);
// The same for a body that works over and over on one short stretch of its row.
Stmt *body_stage_panel(Stmt *body, Variable *counter, int lanes);
// Copies `rows` by `columns` elements to `columns` by `rows`. Each place is given by its first
// element and by the first of its second row.
Stmt *transpose_tile(const Lowering *lowering, Expr *const to[2], Expr *const from[2], Expr *rows,
                     Expr *columns);

#endif
