// The part of an input that a tile reads, kept in shared memory.
#ifndef HEDDLE_GPU_WINDOW_H
#define HEDDLE_GPU_WINDOW_H

#include "gpu/interior.h"

// Loads of one array whose subscript d is base[d] plus a constant from lowest[d] to highest[d].
typedef struct {
    Array *array;
    const Box *readable;
    Expr *base[MAX_RANK]; // Affine in the axes' counters
    int64_t lowest[MAX_RANK], highest[MAX_RANK];
    int reads; // For each point
    bool is_written;

    // Set by window_fit, for one shape of tile.
    int64_t extents[MAX_RANK];
    int64_t margin; // Elements before the first, so that rows start aligned
    int lanes, pitch;
    // Set by window_fill.
    Array *tile;
    Expr *origin[MAX_RANK];
} Window;

// Those of the arrays that the kernel only reads.
List *windows_find(const Lowering *lowering, Stmt *body, const List *ranges);
// The same for all arrays.
List *windows_with_outputs(const Lowering *lowering, Stmt *body, const List *ranges);
// Whether several points along `counter` read the same element.
bool window_has_halo(const Window *window, const Variable *counter);
// Whether `counter` moves a subscript other than the last, so that neighbours are rows apart.
bool window_is_crossed(const Window *window, const Variable *counter);

// `sides` are the tile's, and threads run along the last. Gives the bytes that it takes.
int64_t window_fit(Lowering *lowering, Window *window, const List *sides);
int64_t window_cells(const Window *window);
void window_declare(Window *window, Stmt *declarations);
// Declares the shared array in `declarations`, and has the block's threads fill it.
void window_fill(Lowering *lowering, Window *window, const List *sides, Stmt *declarations,
                 Stmt *block, Expr *thread, int threads);
// Reads from the windows what they hold. `offsets` are the point's place in the tile, as ints.
Stmt *windows_read(const List *windows, Stmt *body, const List *sides, Expr *const *offsets);

#endif
