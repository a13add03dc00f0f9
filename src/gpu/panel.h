// Parts of arrays that a block keeps in shared memory while it reads and writes them.
#ifndef HEDDLE_GPU_PANEL_H
#define HEDDLE_GPU_PANEL_H

#include "gpu/hull.h"

typedef struct {
    Array *array;
    int shear;
    List *hulls;           // Of its accesses
    Hull *whole, *written; // Around all of them, and around the stores or NULL
    // Set by panels_fill.
    Array *tile;
    Expr *origin[MAX_HULL_RANK];
} Panel;

typedef struct {
    Lowering *lowering;
    const List *ranges;
    int lines; // The neighbouring points of the only range that a block takes, or 1
    List *panels;
    Expr *requirement; // For the host: they hold no element twice that some point writes
} Panels;

// The threads of a block that copy its panels.
typedef struct {
    Expr *thread;
    int threads;
    Expr *first_line; // If it takes several
    Expr *is_needed;
} Crew;

// It has none unless all of some array that the point writes fits.
Panels panels_find(Lowering *lowering, Stmt *point, const List *ranges, int lines);
// Declares the shared arrays and fills them. Neighbouring threads will run along the `lanes`, which
// are counters.
void panels_fill(const Panels *panels, Crew crew, const List *lanes, Stmt *declarations,
                 Stmt *block);
// The point, or code made of it, with the shared arrays in place of the others.
Stmt *panels_use(const Panels *panels, Stmt *code);
// Only elements that no other block writes are stored, some of them unchanged.
void panels_store(const Panels *panels, Crew crew, Stmt *block);
// What a block's copies ask of global memory.
int64_t panels_bytes(const Panels *panels);

#endif
