// What the files of the CPU lowering share: the processor in hand, and the recipe of each shape.
#ifndef HEDDLE_CPU_LOWERING_H
#define HEDDLE_CPU_LOWERING_H

#include "ir/polynomial.h"
#include "ir/program.h"
#include "ir/walk.h"
#include "support/options.h"

enum {
    CACHE_LINE_BYTES = 64
};

// A family of processors that one version of a kernel serves.
typedef struct {
    int level; // As the intrinsic "cpu_level" counts
    const char *name;
    const char *instruction_set;
    int vector_bytes, vector_registers;
    int cache_bytes; // Of one core's second-level cache, that a kernel may fill
} Machine;

// The optimisations that this stage chooses among.
typedef enum {
    TACTIC_THREADS,
    TACTIC_SMALL_LAUNCH,
    TACTIC_VECTORISE,
    TACTIC_VECTORISE_OUTER,
    TACTIC_VECTOR_MATH,
    TACTIC_ACCUMULATORS,
    TACTIC_JAM,
    TACTIC_STRIPS,
    TACTIC_UNROLL,
    TACTIC_CHANNELS,
    TACTIC_NARROW,
    TACTIC_SHUFFLE,
    TACTIC_GATHER,
    TACTIC_PHASES,
    TACTIC_INTERIOR,
    TACTIC_ALIGN,
    TACTIC_SLIDE,
    TACTIC_TRANSPOSE,
    TACTIC_CACHE_BLOCKS,
    TACTIC_SPLIT_SUM,
    TACTIC_COPIES,
    TACTIC_DIAGONALS,
    TACTIC_PANELS,
    TACTIC_PREFETCH,
    TACTIC_BYPASS,
    TACTIC_COUNT,
} Tactic;

// The making of one routine.
typedef struct {
    const Kernel *kernel;
    const Options *options;
    const Machine *machine;
    bool is_exact;         // Floats must round as they do in the source
    bool is_compact;       // Few processors will run this version, so it should be quick to compile
    List *colliding;       // Array: different iterations may update one element
    unsigned withheld;     // A bit for each tactic that this tuning candidate goes without
    unsigned tactics;      // A bit for each that was used
    Expr *scratch_bytes;   // Handed out so far
    const Array *bypassed; // An output whose tiles go straight to memory where `bypasses` holds
    Expr *bypasses;
} Lowering;

bool lowering_allows(const Lowering *lowering, Tactic tactic);
void lowering_note(Lowering *lowering, Tactic tactic);
// Whether stores to an array should leave the cache alone, at run time.
Expr *lowering_bypasses(const Lowering *lowering, const Array *array);
// As --disable spells it.
const char *tactic_name(Tactic tactic);
// Adds a remark for each tactic whose bit is set.
void tactics_remark(unsigned tactics, Location location, List *remarks);
// A dense array in scratch memory for each thread, whose number is an extra first subscript.
Array *lowering_scratch(Lowering *lowering, const char *name, const Type *element, int rank,
                        Expr *const *extents);

// Each recipe gives a routine's body.

// Any kernel, as its loops. One with scattered arrays runs on one thread.
Stmt *lower_nest(Lowering *lowering);
// A kernel with scattered arrays, on all threads; it is the better choice where `condition` holds.
// NULL if it cannot be done.
Stmt *lower_with_copies(Lowering *lowering, Expr **condition);
// NULL if the contraction does not suit packed panels.
Stmt *lower_contraction(Lowering *lowering);

#endif
