// What the recipes share while they lower one kernel.
#ifndef HEDDLE_GPU_LOWERING_H
#define HEDDLE_GPU_LOWERING_H

#include "gpu/build.h"
#include "gpu/sizes.h"
#include "ir/program.h"
#include "target/gpu_target.h"

enum {
    BLOCK_THREADS = 256,
    SMALL_SHARED_BYTES = 32 * 1024, // What every OpenCL 1.2 GPU has
    // With 1024 threads in a block, OpenCL's global size still fits in 32 bits.
    GRID_X_LIMIT = (1 << 22) - 1,
};

typedef struct {
    Kernel *kernel;
    int number;
    const Options *options;
    const GpuTarget *target;
    Sizes sizes;
    List *remarks;
    List *decided;     // The optimisations that have their remark
    const char *error; // About --sizes
} Lowering;

// Whether --disable leaves an optimisation on.
bool may(const Lowering *lowering, const char *optimisation);
// Tells `explain` of a decision; only the first of each optimisation is kept.
void decide(Lowering *lowering, const char *optimisation, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void refuse_sizes(Lowering *lowering, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Has the host compute a value once for each launch, and gives the variable that holds it.
Expr *host_value(Lowering *lowering, const char *name, Expr *value);
// How many blocks of a routine fill the device. Call it before variant_add_step.
Expr *blocks_to_fill(Lowering *lowering, Routine *routine);
// Rows of `row_length` elements in the variant's scratch memory, after what it holds already.
Array *variant_add_scratch(Lowering *lowering, Variant *variant, const char *name,
                           const Type *element, Expr *rows, Expr *row_length);

// A variant that only tuning chooses has the preference false.
Variant *variant_add(Lowering *lowering, const char *name, Expr *preference);
void variant_require(Variant *variant, Expr *condition);
// Adds to the bytes that it is predicted to request.
void variant_request(Variant *variant, Expr *bytes);
// A routine with an empty body, whose blocks have `threads` threads along x.
Routine *routine_new(Lowering *lowering, const char *suffix, const char *comment, int threads);
int gpu_shared_bytes(const Routine *routine);
// Also makes scattered updates atomic, and requires the device to allow the routine's block.
void variant_add_step(Lowering *lowering, Variant *variant, Routine *routine, Expr *blocks_x,
                      Expr *blocks_y);

#endif
