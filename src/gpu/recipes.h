// The recipes. Each adds variants to the kernel, best first. One that gives false has added none.
#ifndef HEDDLE_GPU_RECIPES_H
#define HEDDLE_GPU_RECIPES_H

#include "gpu/range.h"

// One thread runs each point whole. It suits every kernel, and its last variant is always wanted.
void map_lower(Lowering *lowering);
// The same as one variant, wanted only where `preference` holds.
void map_lower_if(Lowering *lowering, Expr *preference);
// For OpenCL devices that allow none of the other variants' blocks.
void map_lower_for_small_devices(Lowering *lowering);
// A step that runs `body` at each point of the axes, if `is_needed`.
void map_add_step(Lowering *lowering, Variant *variant, const char *suffix, const char *comment,
                  Stmt *body, Expr *is_needed);

// Threads share each sum. The last variant is always wanted.
bool reduce_lower(Lowering *lowering);
// Sums along rows that also update scattered arrays along columns. It may not apply to every box.
bool both_ways_lower(Lowering *lowering);
// The part of `before` that every thread of a shared sum must run; NULL if it cannot be shared.
Stmt *prelude_of_shared_sum(Lowering *lowering);
// Block and register tiles of a contraction. They may not apply to every box.
bool contract_lower(Lowering *lowering);
// Windows of the inputs in shared memory: stencils and transposes. It may not apply to every box.
bool stage_lower(Lowering *lowering);
// Each thread walks a line, in pieces that its block moves. It may not apply to every box.
bool lines_lower(Lowering *lowering);
// A block keeps the panels that its points work on in shared memory. It may not apply to every box.
bool hold_lower(Lowering *lowering);
// A block runs each tile of a pipeline. It applies to every box.
bool pipeline_lower(Lowering *lowering);
// A block runs each point, and shares its inner loops; with `only_around_sum`, only if `before` or
// `after` has such loops. It may not apply to every box.
bool cooperate_lower(Lowering *lowering, bool only_around_sum);

// Whether only one thread can keep the order of the kernel's scattered updates.
bool has_ordered_scatter(const Kernel *kernel);
// Whether the kernel has scattered updates that a block can collect in shared memory first.
bool bins_suit(Lowering *lowering);
List *binned_arrays(Lowering *lowering);
// Has a routine do so, for those arrays. Gives the most bytes that a block then adds to them.
Expr *bins_keep_per_block(Lowering *lowering, Routine *routine);

#endif
