// A pipeline: consecutive maps and stencils, of which later ones read what earlier ones wrote.
#ifndef HEDDLE_PLAN_PIPELINE_H
#define HEDDLE_PLAN_PIPELINE_H

#include "model/distance.h"
#include "plan/planner.h"

enum {
    MAX_TILED_AXES = 3,
    MOST_CHANNELS = 8
};

// A tile is made of cells, each of which holds `points` points of a stage along each axis. They
// differ from stage to stage where an image is shrunk or stretched.
typedef struct Stage {
    Stmt *nest;
    List *loops; // Its long axes, which tiles cut
    List *accesses;
    const Piece *piece;
    GHashTable *reaches; // Access to its Reach, once measured; a stage is tried in many pipelines
    double typical_points, operations; // How many there might be, and the work of each
    int64_t points[MAX_TILED_AXES];
    Span halo[MAX_TILED_AXES]; // How far past a tile's edges it must compute
} Stage;

// An array that a stage writes, each point at its own place.
typedef struct {
    Array *array;
    Stage *producer;
    int axis[MAX_RANK];      // The long axis that each subscript follows, or -1
    int64_t scale[MAX_RANK]; // Elements for each step of that axis, as with interleaved channels
    Span span[MAX_RANK];     // The subscript less that multiple of the axis
    bool is_astray;       // The points write other places, so it can be in no tile. It has no axes
    bool is_consumed;     // By a later stage
    bool is_needed_whole; // By the caller or by another kernel
    Expr *background;     // What it holds wherever the producer does not write, or NULL
    // Along the first axis, how many points before the producer's newest cell are still needed.
    int64_t lag;
} Product;

// Where an access lies from its stage's point, along each subscript of a product.
typedef struct {
    const Stmt *producer;
    Pace paces[MAX_RANK];
    Span spans[MAX_RANK];
    bool is_near[MAX_RANK];
    // For a subscript that wraps round the image: what it would be if it ran on. Else NULL.
    Expr *unwrapped[MAX_RANK];
    bool is_produced; // It touches only elements that the producer surely writes
    Expr *condition;  // On the entry's values, without which the spans do not hold
} Reach;

// A stage's read of what an earlier one wrote.
typedef struct {
    Stage *consumer;
    Product *product;
    const Access *read;
    const Reach *reach;
} Edge;

typedef struct {
    const Planner *planner;
    Scope scope;
    List *stages, *products;
    List *edges;                      // In the order of their consumers
    bool is_periodic[MAX_TILED_AXES]; // Halos go on past the image's edge, from its other side
    Expr *condition;
    int64_t cells[MAX_TILED_AXES]; // Of a tile
    // The stages advance together along the first axis, a cell at a time, and each product keeps
    // only the rows that are still needed.
    bool is_streamed;
} Pipeline;

// stage.c: the stages of these pieces with their halos, or NULL and the reason why they cannot
// fuse. `others` are the rest of the region's pieces, or NULL if those are not all known.
Pipeline *pipeline_of(const Planner *planner, Scope scope, const List *pieces, const List *others,
                      const char **refusal);
int pipeline_rank(const Pipeline *pipeline);
const Loop *stage_loop(const Stage *stage, int axis);
// Whether a later stage reads any of its products, all of which then live in tiles.
bool stage_needs_tiles(const Pipeline *pipeline, const Stage *stage);

// reach.c
const Reach *reach_of(const Pipeline *pipeline, const Stage *stage, const Access *access,
                      const Product *product);

// halo.c: sets the stages' points and halos, or gives the reason why they have none.
const char *pipeline_add_halos(Pipeline *pipeline);

// overlap.c: the extent of a product's tile along one subscript.
int64_t product_extent(const Pipeline *pipeline, const Product *product, int dimension);
// One kernel over tiles, each of which runs every stage; or NULL.
Piece *pipeline_as_piece(const Pipeline *pipeline);

#endif
