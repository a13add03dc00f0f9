// A pipeline: consecutive maps and stencils, of which later ones read what earlier ones wrote.
#ifndef HEDDLE_PLAN_PIPELINE_H
#define HEDDLE_PLAN_PIPELINE_H

#include "plan/planner.h"

enum {
    MAX_TILED_AXES = 3
};

// From `lowest` to `highest`, both included.
typedef struct {
    int64_t lowest, highest;
} Span;

typedef struct Stage {
    Stmt *nest;
    List *loops; // Its long axes, which tiles cut
    List *accesses;
    const List *sole_arrays; // Its piece's
    GHashTable *reaches; // Access to its Reach, once measured; a stage is tried in many pipelines
    Span halo[MAX_TILED_AXES]; // How far past a tile's edges it must compute
} Stage;

// An array that a stage writes, each point at its own place.
typedef struct {
    Array *array;
    Stage *producer;
    int axis[MAX_RANK];      // The long axis that each subscript follows, or -1
    int64_t scale[MAX_RANK]; // Elements for each step of that axis, as with interleaved channels
    Span span[MAX_RANK];     // The subscript less that multiple of the axis
    bool is_consumed;        // By a later stage
} Product;

typedef struct {
    List *stages, *products;
    int64_t tile[MAX_TILED_AXES];
    int64_t row_alignment; // In bytes, of a tile's rows
} Pipeline;

// stage.c: the stages of these pieces with their halos, or NULL and the reason why they cannot
// fuse.
Pipeline *pipeline_of(Scope scope, const List *pieces, const char **refusal);
int pipeline_rank(const Pipeline *pipeline);
// Whether a later stage reads any of its products, all of which then live in tiles.
bool stage_needs_tiles(const Pipeline *pipeline, const Stage *stage);
// The extent of a product's tile along one subscript.
int64_t product_extent(const Pipeline *pipeline, const Product *product, int dimension);

// overlap.c: one kernel over tiles, each of which runs every stage; or NULL.
Piece *pipeline_as_piece(Scope scope, const Pipeline *pipeline);

#endif
