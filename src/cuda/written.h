// What the files share that make a kernel's form as written.
//
// Its pointers stay pointers, to bytes. Each has one address space, as OpenCL needs, and each
// access is a helper that names the space and the type.
#ifndef HEDDLE_CUDA_WRITTEN_H
#define HEDDLE_CUDA_WRITTEN_H

#include "cuda/thread.h"

typedef enum {
    FOR_CPU,
    FOR_OPENCL,
    FOR_CUDA,
} Destination;

typedef enum {
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_PRIVATE,
} Space;

enum {
    MOST_SHARED_BYTES = 48 << 10,
    WARP_THREADS = 32,
};

// Memory that pointers start from: an argument's allocation, a global, or a shared or local object.
typedef struct {
    Variable *address;
    Space space;
    int64_t bytes; // -1 where the launch decides
    bool is_read, is_written;
    const Expr *folding; // See folding_atomic
    Array *array;        // For global memory: of bytes, or of what `folding` folds
    List *held;          // Root: what the pointers that are stored in it may point into
} Root;

typedef struct {
    ThreadCode *code;
    List *roots;
    GHashTable *reached; // Pointer variable to the roots that it may point into
} Memory;

// stored_pointers.c
void load_fixed_pointers(ThreadCode *code);

// pointers.c. It refuses the draft if a pointer is kept in global memory or may be in two spaces.
Memory memory_of(ThreadCode *code);
List *memory_roots(const Memory *memory, const Expr *pointer);
Space memory_space(const Memory *memory, const Expr *pointer);
// Adds a root of the passes' own, and gives its address.
Expr *memory_add(Memory *memory, const char *name, Space space, int64_t bytes);

// phases.c

// Cuts a thread's code where it waits for other threads. The result is run by the block as a whole:
// it has loops and branches that all threads take alike, the marker "barrier", and phases. A phase
// is a block that each thread runs, and is listed in `phases`. The conditions of those branches are
// the variables in `uniform`.
typedef struct {
    Stmt *body;
    List *phases, *uniform;
} Phased;

Phased cut_into_phases(Memory *memory, Stmt *body);
// The thread's number in its block, as an int.
Expr *thread_number(const ThreadCode *code);

// spell.c

typedef struct {
    Memory *memory;
    Destination destination;
    GHashTable *defined; // The names of the file's helpers so far
    GString *helpers;    // Those that this routine adds
    GHashTable *variables;
} Speller;

// The variable that stands for one of the thread's, with its pointer type for this destination.
Variable *spell_variable(Speller *speller, Variable *variable);
// A tree that the printer takes. Declarations are dropped.
Stmt *spell_stmt(Speller *speller, Stmt *stmt);
// A pointer to the first byte of an array.
Expr *spell_start(Speller *speller, Array *array, Space space);
// The same pointer, with the promise that it is aligned.
Expr *spell_aligned(Speller *speller, Expr *pointer, int64_t bytes);
// An intrinsic without operands, whose helper is this text.
Expr *spell_constant(Speller *speller, const char *name, const Type *type, const char *text);

#endif
