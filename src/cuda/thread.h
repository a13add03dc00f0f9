// One thread of a kernel, lowered as normal/draft.h describes, and the passes that start from it.
//
// Its body may also hold these intrinsics. Those that have an effect or depend on other threads
// stand alone, as a statement or as the value that a variable is given.
//
//     "barrier", "warp_barrier", "fence", "count", "ballot", "active_lanes", "shuffle", "atomic_*"
//     "ones", "leading_zeros", "bits"      as in runtime/cuda/include/heddle_device.h
//     "address" (pointer)                  as a number, which is good for testing its alignment
//     "volatile" (pointer)                 the same pointer, for an access that must be made
//     "print", "stop" (format, values...)  strings are EXPR_OPAQUE, named by their spelling
#ifndef HEDDLE_CUDA_THREAD_H
#define HEDDLE_CUDA_THREAD_H

#include "cuda/cuda.h"
#include "normal/passes.h"

enum {
    MOST_BLOCK_THREADS = 1024
};

typedef struct {
    Variable *address;
    int64_t bytes; // -1 for the launch's dynamic shared memory
} SharedObject;

typedef struct {
    Draft *draft;
    const SourceLoop *origin; // Stands for the launch, at the kernel's name
    // Unsigned, by axis. The two sizes are captures; the two indices are still to be given values.
    Variable *thread[3], *block[3], *block_size[3], *grid_size[3];
    Variable *extent[3]; // Captures too: the launch's threads, as ints
    bool is_bare;        // It is for `heddle opt`, so nothing is ever copied
    bool is_in_dialect;  // It uses a name of the naive dialect
    List *arguments;     // Capture: their scalars
    List *shared;        // SharedObject
    List *pointers;      // Capture: the pointers among the arguments
    List *restricted;    // Variable: those of them that are __restrict__
    List *constants;     // Variable: the addresses of __constant__ variables, aligned to 16
} ThreadCode;

// The kernel and every function that its calls lead to.
List *functions_reached(const Function *kernel);
// The globals and statics that those name.
List *outer_variables(const Function *kernel);
// The capture of a global's address, or NULL.
Capture *capture_of_global(const Region *region, const Variable *variable);
// A draft for the kernel, whose captures are spelled for a HeddleCudaForm.
ThreadCode *thread_new(const Unit *unit, const Function *kernel, const Options *options);
// Fills its body unless it has one, or refuses the draft.
void thread_lower(ThreadCode *code);
// Another draft over the same values and objects.
ThreadCode *thread_with_body(const ThreadCode *code, Stmt *body);
// The thread's index in the whole launch, as an int.
Expr *thread_in_launch(const ThreadCode *code, int axis);
bool thread_is_dialect_name(const Variable *variable);
// Captures the bytes from the start of a pointer's allocation to it, or from it to the end.
Expr *thread_reach(ThreadCode *code, const Capture *pointer, bool is_forward);

// Whether the captures alone decide it.
bool thread_value_is_on_host(const ThreadCode *code, Expr *value);
// Turns an optimisation off for this code only.
void thread_disable(ThreadCode *code, const char *optimisation);

// The intrinsic with an effect that a statement runs, or NULL.
Expr *stmt_primitive(const Stmt *stmt);
// `expr` may be NULL.
bool expr_is_atomic(const Expr *expr);
Stmt *leave_if(Expr *condition);

// definitions.c

typedef enum {
    FOLD_COPIES,    // Those that only copy another variable or a constant
    FOLD_INDICES,   // Also those that depend on an index or a size of the launch
    FOLD_DIVISIONS, // Those, and all integers, even where they divide by a value of the run
    FOLD_ALL,       // All, but for such divisions
} FoldExtent;

// Replaces variables that have one value throughout, which the indices and arguments decide.
Stmt *thread_fold_definitions(const ThreadCode *code, Stmt *body, FoldExtent extent);
List *assignments_of(Stmt *stmt, const Variable *variable);
int count_mentions(Stmt *stmt, const Variable *variable);
// Stores, and intrinsics that stand as statements.
int count_effects(Stmt *stmt);
// Drops the assignments that nothing reads, and keeps their effects.
Stmt *without_unread_variables(Stmt *body);

// library.c

// Whether a field's struct, such as a float4, is aligned so that one access can take several
// fields.
bool is_member_of_wide_record(const Landmark *field);
// A Draft.lower_special.
bool lower_library_call(void *lowering, Expr *call, Expr **value);

// raise.c

// Whether it divides a value of the thread's own by one that is no constant.
bool divides_at_run_time(const ThreadCode *code, Stmt *body);
// Gives NULL and a reason if the kernel cannot be raised, or gains nothing from it. `block` gets
// the block sizes that the nest assumes.
Program *raised_program(ThreadCode *code, const char *name, int block[3], List *remarks,
                        Remark *refusal);

// Whether the thread's code moves whole vectors of its arguments' memory, which the nest, with an
// array for each member, would not make up for.
bool loses_wide_accesses(const ThreadCode *code, const Program *raised);

// stride.c

// If the body is one loop in which the thread `counter` of `extent` takes every extent-th item,
// gives the body that takes them all; else NULL.
Stmt *without_stride(Stmt *body, Variable *counter, Expr *extent);

// Cuts the body in pieces, so that a loop that strides over the grid is alone in its own, as far as
// no variable ties them.
List *split_at_strides(const ThreadCode *code, Stmt *body);

// ring.c

// Whether it is a sum, difference or product of integers, or a conversion that commutes with those.
bool expr_is_ring_operation(const Expr *expr);
// Such operations as a polynomial of type_index. `leaves` gives each other operand a variable.
Expr *ring_polynomial(Expr *expr, List *leaves);

// low + gap <= high.
typedef struct {
    Expr *low, *high;
    int gap;
} Ordering;

// What a comparison of integers says where it `holds` or not. For any other test, `low` is NULL.
Ordering ordering_of(const Expr *test, bool holds);

// written.c

// The file's helper functions so far, for each of the three languages.
typedef struct {
    GHashTable *defined[3];
} HelperSets;

// Fills in the kernel's form as written, or gives false and a reason.
bool written_program(ThreadCode *code, const char *name, HelperSets *helpers, CudaKernel *kernel,
                     Remark *refusal);

#endif
