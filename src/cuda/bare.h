// `heddle opt`: bare kernels in, optimised kernels and launchers that need nothing of Heddle out.
#ifndef HEDDLE_CUDA_BARE_H
#define HEDDLE_CUDA_BARE_H

#include "cuda/thread.h"

// What runs between two barriers across the grid; most kernels are one piece.
typedef struct {
    Stmt *place; // A comment that stands for it in the host code
    ThreadCode *code;
    Program *program;
    Program *fallback;          // For extents that fail the program's guard, or NULL
    const char *why_not_raised; // NULL if it was
    bool is_one_block;          // It is many turns of a loop, and has a launch of its own
} Piece;

// A thread's variable that outlives a piece, and so has an element for each thread in device
// memory.
typedef struct {
    Variable *variable, *pointer;
    Expr *bytes;
} Spill;

typedef struct {
    const Function *function;
    ThreadCode *code;
    Stmt *host; // Loops and scalars around the places of the pieces
    List *pieces, *spills;
    bool has_grid_barrier;
    // The launcher's block for pieces that run as written; zeros if its caller gives the shape.
    int block[2];
} BareKernel;

// grid_barrier.c. Sets the host code, the spills and each piece's code, or refuses the draft.
void split_at_barriers(BareKernel *kernel);
// The piece that a statement of the host code stands for, or NULL.
Piece *piece_at(const BareKernel *kernel, const Stmt *place);
// One code for pieces that follow each other, in which the marker "grid_barrier" starts each.
ThreadCode *join_pieces(const BareKernel *kernel, const List *run);

// one_block.c. Adds pieces, and changes the host code's loops.
void gather_small_turns(BareKernel *kernel);

// bare.c. Gives NULL and a reason if the kernel cannot be translated at all. `block` is the size
// that the file defines, or zeros.
BareKernel *bare_translate(const Unit *unit, const Function *function, const int block[2],
                           Module *module, HelperSets *helpers, List *remarks, Remark *refusal);

// launcher.c. The launchers of kernels whose programs are lowered and printed as `device_text`: as
// CUDA's host code, or as a C file for OpenCL.
const char *launchers_text(const List *kernels, const char *device_text, bool is_opencl);

#endif
