// What the files of the plan share. Trying a plan changes nothing, so candidates can be compared.
#ifndef HEDDLE_PLAN_PLANNER_H
#define HEDDLE_PLAN_PLANNER_H

#include "ir/walk.h"
#include "model/model.h"

enum {
    MAX_KERNEL_AXES = 6,
    NO_MORE_BLOCKS = INT16_MAX // A block level past the last
};

typedef struct {
    const Options *options;
    bool is_gpu;
    bool is_for_ranks;           // Ranks trade halos after each step, so time is not tiled
    bool has_exits;              // See Region. An exact zero may decide whether one is taken
    bool is_modest;              // The full plan ran out of budget
    bool is_prepared;            // The loops were already freed of scalars and cut at tests
    bool is_rescheduled;         // The loops already come from a new schedule
    int block_level, block_size; // How often they were blocked, and the last size
    const List *locals;          // Variable: all that the region's body declares
    Remark *refusal;             // Its text is set once the region must be turned down
} Planner;

// Some consecutive work of a region, and how it runs: as a parallel kernel, as host code that may
// launch kernels, or, with neither, in one thread.
typedef struct {
    Stmt *source; // The same work as sequential code
    Kernel *kernel;
    List *band;      // With a kernel: the outer loops of `source`, which it spreads over threads
    Expr *condition; // With a kernel: it is launched only if this holds; or NULL
    Stmt *host;

    // Set by find_contents.
    List *sole_arrays;       // They hold only what it writes, so other reads of them mean nothing
    GHashTable *backgrounds; // An array that it writes, to the constant that is elsewhere in it
    bool is_background;      // It stores such a constant

    // Kept by pipeline_of, which meets a piece many times.
    struct Stage *stage;
    List *arrays_read;
} Piece;

bool planner_allows(const Planner *planner, const char *optimisation);

// piece.c
Piece *piece_new(Stmt *source);
Piece *piece_on_host(Stmt *source, Stmt *host);
// One without axes or work, at the place of `source`.
Kernel *kernel_new(Stmt *source, Shape shape);
Stmt *launch_of(Kernel *kernel);
Stmt *launch_in_one_thread(Stmt *source);
Stmt *pieces_as_host(const List *pieces);
List *pieces_kernels(const List *pieces);
bool pieces_have(const List *pieces, Shape shape);
bool pieces_are_parallel(const List *pieces);
// Whether it is a map or a stencil.
bool piece_is_map(const Piece *piece);
// Whether the later piece may run before the earlier one.
bool pieces_can_swap(const Piece *earlier, const Piece *later);

// band.c: the loop and those nested in it with nothing between.
List *perfect_band(Stmt *loop);
// Copies of the loops, nested around a new body.
Stmt *band_around(const List *band, Stmt *body);
Stmt *band_body(const List *band);
const Loop *band_loop(const List *band, int depth);
List *band_counters(const List *band);
// The element whose subscripts are the band's counters.
Expr *band_element(const List *band, Array *array);
// The product of the trip counts, or -1 if it is not a constant.
int64_t band_constant_size(const List *band);
// A copy of a parallel loop that runs only from `first` up to `end` past a tile's origin.
Stmt *loop_within_tile(const Stmt *loop, Expr *origin, int64_t first, int64_t end);
bool loop_has_host_bounds(const Stmt *loop);
bool loop_bounds_mention(const Stmt *loop, const List *variables);
// How deeply its counted loops nest.
int loop_depth(Stmt *stmt);
// Whether the loop is too short for tiles to cut, whatever it holds.
bool axis_is_short(const Stmt *loop);
// Whether the statement is a loop as short as one over the channels of a pixel.
bool axis_is_over_channels(const Stmt *stmt);
// The one statement of a block that has loops, if it is a loop; else NULL.
Stmt *only_nest(const Stmt *body);
// A new block of the statement's children, with those that are blocks opened.
Stmt *flat_block(Stmt *stmt);
// That of the first source loop that it took work from.
Location stmt_location(Stmt *stmt);

// tidy.c: flat blocks without requirements, and conditions moved into loop bounds.
Stmt *tidy_body(Scope scope, Stmt *body);
// The same results where they are defined, and no trap where an integer division is not.
Stmt *stmt_without_traps(Stmt *tree);

// coincide.c: finds the pairs of arrays that may be passed the same memory, and tells the model.
List *find_coinciding(Scope scope, Stmt *body);
// An inspector reads memory as it was before the region. Gives the pairs that cannot mislead it.
List *pairs_safe_to_inspect(Scope scope, const List *pairs, const List *accesses, Stmt *inspector);

// host.c: the pieces of a block that the host runs, and the host code for them.
List *plan_block(Planner *planner, Scope scope, Stmt *block);
// The same, where the temporaries that are not `needed` do not matter after the block.
List *plan_stages(Planner *planner, Scope scope, Stmt *block, const List *needed);
// The same for the whole body of the region.
List *plan_body(Planner *planner, Scope scope, Stmt *body);
// The host runs the loop if there are kernels inside it; else one thread does.
Piece *plan_host_loop(Planner *planner, Scope scope, Stmt *loop);

// choose.c: the pieces of the best arrangement of a loop.
List *plan_loop(Planner *planner, Scope scope, Stmt *loop);

// storage.c: moves what a block declares into device memory, except scalars that the host can work
// out for itself.
Stmt *block_with_cells(Stmt *block);
// Whether it loads nothing.
bool host_can_evaluate(Expr *expr);
// Notes that `place` replaces the declared variable, and gives the store of its first value, or
// NULL.
Stmt *declaration_as_store(const Stmt *declaration, Expr *place, GHashTable *replacements);

// untile.c: the nest without the loops that only count tiles, where order does not matter.
Stmt *untile_nest(Scope scope, Stmt *loop);

// gather.c: one kernel over the outputs of a nest that adds each input to several; or NULL.
Piece *piece_over_targets(const Planner *planner, Scope scope, Stmt *nest);

// guarded.c: the nest with the tests around its minimum or maximum moved into the value, if it can
// be.
Stmt *nest_without_guard(Scope scope, Stmt *nest);

// split.c: the loop, with those inside it cut where a test of their counter changes.
Stmt *split_inner_loops(Scope scope, Stmt *loop);

// expand.c: the loop with a copy per iteration of each scalar that lives across its inner loops.
Stmt *expand_scalars(Scope scope, Stmt *loop);
// A block that does the same for the scratch array that ties the loop's iterations; or NULL.
Stmt *expand_scratch(Scope scope, Stmt *loop);

// row_totals.c: a block that gives each iteration its own part of the loop's totals; or NULL.
Stmt *with_row_totals(Scope scope, Stmt *loop);

// batches.c: the pieces of a loop with copies of its scratch array, or of its scalars; or NULL.
List *plan_expanded(Planner *planner, Scope scope, Stmt *loop);
List *plan_scalars_in_batches(const Planner *planner, Scope scope, Stmt *loop);

// reschedule.c: a rewriter that folds into an update the scalars that only spell out its value, and
// would hide its operands.
Stmt *loop_as_one_update(Stmt *stmt, void *context);
// Each gives the pieces of a loop, or NULL if its method does not apply.
List *plan_blocked(const Planner *planner, Scope scope, Stmt *loop);
List *plan_known_tiles(const Planner *planner, Scope scope, Stmt *loop);
List *plan_tiled(const Planner *planner, Scope scope, Stmt *loop);
List *plan_skewed(const Planner *planner, Scope scope, Stmt *loop);

// lockstep.c: the pieces of a loop that reads only what later iterations overwrite; or NULL.
List *plan_lockstep(Planner *planner, Scope scope, Stmt *loop);
// Whether each iteration is one such loop.
bool has_steps_in_lockstep(const Planner *planner, Scope scope, Stmt *loop);

// delay.c: the pieces of an elimination whose updates can wait for a block of steps; or NULL. A
// regular one has no swaps and no tests of its data, and only updates what is after its step.
List *plan_delayed(const Planner *planner, Scope scope, Stmt *loop, bool only_irregular);
// A quick test of whether that may give any.
bool planner_may_delay(const Planner *planner, Stmt *loop);

// pivots.c: the tree, with bounds that the model can see on the pivots of such eliminations.
Stmt *with_bounded_pivots(const Planner *planner, Scope scope, Stmt *stmt);
// The same for a search that may find nothing, which then counts as one of the region's exits.
Stmt *with_checked_pivots(const Planner *planner, Region *region, Stmt *body);

// row_contents.c: the body of a region with a row order, made to swap the rows too; or NULL.
Stmt *with_swapped_contents(Scope scope, Array *order, Stmt *body);

// undo.c: the body of a region with exits, made to leave no trace if it takes one; or NULL.
Stmt *with_undo(Scope scope, Region *region, Stmt *body);
// Whether the plan is so much faster than the original that a run in vain matters little.
bool plan_repays_undo(const Plan *plan);

// time_tiles.c: host code that runs a stencil's steps in tiles on the CPU; or NULL.
Stmt *tile_time_steps(Scope scope, Stmt *loop);

// interval_tiles.c: the same for a recurrence over intervals.
Stmt *tile_intervals(const Planner *planner, Scope scope, Stmt *loop);

// wave_tiles.c: host code that sweeps a table in place by wavefronts of GPU tiles; or NULL.
Stmt *tile_wavefronts(Scope scope, Stmt *loop);
// Runs the points of a tile by diagonals. The point's column is `diagonal` less `row`.
Stmt *tile_by_diagonals(Expr *diagonal, Expr *row, int64_t rows, int64_t columns, Stmt *point);

// distribute.c: the most loops that one can be split into, in a legal order.
List *distribute_loop(Scope scope, Stmt *loop);

// nest.c: one kernel for a loop, or for a block around one loop; NULL if nothing is parallel.
Piece *piece_from_nest(const Planner *planner, Scope scope, Stmt *source);
// Whether the iterations of a nest's outer loops may run in any order.
bool band_shares_only_updates(Scope scope, Stmt *nest, int depth);
// A kernel of the general shape over loops that are known to be independent.
Piece *piece_from_tiles(Scope scope, const List *band);

// sum.c: fills in a kernel from the work of one point, with sum axes where they pay.
void piece_set_point(const Planner *planner, Scope scope, Piece *piece, Stmt *point);

// accumulate.c: makes the fixed targets of a band's updates into the kernel's accumulators. Gives
// a block of the statements that go before the band, the band, and those that go after it.
Stmt *accumulate_targets(Scope scope, Piece *piece, const List *band, Stmt *before, bool is_alone);

// contract.c: gives the kernel its Contraction, if it is one.
bool kernel_match_contraction(Scope scope, Kernel *kernel);

// forward.c: uses stored values instead of loading them again, and drops overwritten stores.
Stmt *forward_stores(Stmt *block);
// Works on an element in a scalar, from where a block first stores to it to that block's end.
Stmt *keep_in_scalars(Stmt *tree);
// Replaces scalars by their definitions, in each block that also holds a loop.
Stmt *inline_scalars(Stmt *tree);
// The same in one block, whatever it holds.
Stmt *inline_block_scalars(Stmt *block);

// fuse.c: joins neighbouring pieces.
List *fuse_pieces(const Planner *planner, Scope scope, const List *pieces);

// recompute.c: drops the kernels that only fill a temporary which is cheap to compute again. These
// must be all the pieces of the region.
List *recompute_temporaries(const Planner *planner, Scope scope, List *pieces);

// borders.c: the body with one nest for the loops that fill the parts of an image.
Stmt *join_borders(Scope scope, Stmt *body);

// planes.c: a loop of the region's body with a pipeline inside it; or NULL.
Piece *plan_planes(Planner *planner, Scope scope, const Stmt *body, Stmt *loop);

// contents.c: sets the pieces' sole arrays and backgrounds, and may change their order. These must
// be all the pieces of the region.
void find_contents(List *pieces);

// pipeline.c: joins runs of stencils into kernels over overlapping tiles. `needed` are the
// temporaries that matter after the pieces, or NULL if any may.
List *fuse_pipelines(const Planner *planner, Scope scope, const List *pieces, const List *needed);

// tabulate.c: looks costly functions of bytes up in tables, and adds the pieces that fill those.
List *tabulate_functions(const Planner *planner, Scope scope, List *pieces);

// registers.c: turns small arrays that the kernel sorts or searches into scalars.
void kernel_sort_in_registers(const Planner *planner, Kernel *kernel);

// dead.c
Stmt *without_dead_stores(Stmt *host);
Stmt *without_unused_scalars(Stmt *block);
// Host code with each kernel's loops in place of its launch.
Stmt *host_as_loops(Stmt *host);

// one_kernel.c: where a loop's steps are small, one serial kernel runs them all.
Stmt *host_with_single_kernels(const Planner *planner, Stmt *host);

// finish.c: names the kernels of the chosen host code, and works out what they need and cost.
Plan *plan_finish(const Planner *planner, Scope scope, Stmt *host, const Program *program);

// steps.c: lets a finished GPU plan take several time steps in one pass over memory.
void plan_join_steps(Scope scope, Program *program);

// cost.c
Cost estimate_cost(Stmt *host, bool is_on_cpu);
// A double: how often the innermost statements of a tree run.
Expr *estimate_iterations(Stmt *tree);
// The same, and one more for each operation.
Expr *estimate_steps(Stmt *tree);

// The operations of one run of a tree, with a guess for loops that are not constant.
double estimate_point_operations(Stmt *tree);

// explain.c
void kernel_note(Kernel *kernel, const char *optimisation, Location location, const char *text);
void explain_plan(const Plan *plan, const char *target, List *remarks);
// Says that a tree has no counted loop, or else that this variable is carried round them.
void explain_hopeless(Stmt *tree, const Variable *carried, Remark *refusal);
// Says why a tree that holds loops must run in order.
void explain_serial(Scope scope, Stmt *tree, Remark *refusal);

#endif
