// What the parts of the contraction recipe share.
#ifndef HEDDLE_GPU_CONTRACT_H
#define HEDDLE_GPU_CONTRACT_H

#include "gpu/constraint.h"
#include "gpu/fold.h"

// Indices of the arrays below.
enum {
    ROWS,
    COLUMNS,
    DEPTH,
};

// An operand, over the counter of its side and that of the depth.
typedef struct {
    Variable *name;
    Expr *value;
    int side;
    const char *label; // What the generated code calls it
} Factor;

// A contraction in the form that tiles take: one sum axis, and affine bounds.
typedef struct {
    Lowering *lowering;
    Range *ranges[3];
    List *batch;       // Range
    List *factors;     // Factor
    List *constraints; // The kernel's points, given that no counter is below its box
    List *loadable[2]; // Constraints: where the source reads the factors of one side
    Expr *requirement;
    Fold fold;
    Accumulator *accumulator;
} Product;

// How a block's tile is divided.
typedef struct {
    int tile[3];
    int per_thread[2];
    int lanes[2]; // Threads of one warp along each side
    int run[2];   // A thread's rows or columns come in runs of this many neighbours
    int blocks_per_processor;
    bool has_steady_path; // Whole slabs run in code without branches
    bool prefetches, splits, copies_async, uses_mma;
} Tiling;

int tiling_threads(const Tiling *tiling);
int tiling_threads_along(const Tiling *tiling, int side);
// Elements between the rows of a shared tile.
int tiling_pitch(const Tiling *tiling, int side, const Type *element);

// A routine under construction.
typedef struct {
    const Product *product;
    const Tiling *tiling;
    Expr *thread;
    Expr *origin[2];   // Of the block's tile
    Expr *position[2]; // Of the thread among those along each side
    Expr *corner[2];   // Its first row and column in the tile
    List *tiles;       // A shared array for each factor: [buffer * depth + k][row or column]
    Array *sums;       // Private: [row][column]
} TileBuilder;

// The tile as Sides, for a slab that starts at `depth_origin`.
List *tile_sides(const TileBuilder *builder, Expr *depth_origin);
// Where in the tile the thread at `position` has its row or column number `index`.
Expr *tile_place(const TileBuilder *builder, int side, Expr *position, Expr *index);

// Moves a slab of the factors to shared memory in two steps, so that work can go on between them.
typedef struct {
    Stmt *fetch, *commit;
    // The same without any test, for a slab that is aligned and crosses no bound.
    Stmt *whole_fetch, *whole_commit;
    Expr *is_whole;
} Transfer;

// `declarations` is the block around both steps, and `invariants` the one around the sum's loop.
Transfer transfer_slab(const TileBuilder *builder, Stmt *invariants, Stmt *declarations,
                       Expr *depth_origin, Expr *buffer);
bool factor_can_copy_async(const Product *product, const Factor *factor);

// The shared array through which the sums pass, `rows` of each thread's at a time.
typedef struct {
    Array *array;
    int rows;
} Exchange;

// The most rows that an exchange of its own has.
int exchange_rows(const Tiling *tiling, const Type *element);
// One of the tiles if it can be; else a new array, which is declared in `block`.
Exchange exchange_choose(const TileBuilder *builder, Stmt *block);
// `mask` tells the tile's points from the rest.
void sums_start(const TileBuilder *builder, Exchange exchange, Stmt *block, const Mask *mask);
// With several parts, the sums go to `scratch` instead of `after`.
void sums_finish(const TileBuilder *builder, Exchange exchange, Stmt *block, const Mask *mask,
                 const List *scratch, Expr *parts);

// Builds the routine and adds it to the variant, with what steps follow it.
void contract_add_steps(const Product *product, const Tiling *tiling, Variant *variant);

#endif
