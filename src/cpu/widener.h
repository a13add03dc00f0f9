// The state that the files of the vectoriser share.
//
// A value is uniform if it is the same in all lanes, and varying otherwise. Uniform code stays
// scalar. Where lanes disagree on a condition both sides run, each under a mask: a vector of
// signed integers, all ones in the active lanes.
#ifndef HEDDLE_CPU_WIDENER_H
#define HEDDLE_CPU_WIDENER_H

#include "cpu/widen.h"

typedef struct Mask {
    Expr *value; // A variable; NULL when all lanes are active
    struct Mask *outer;
    bool may_be_empty; // Then uniform code must not trap either
    bool is_of_loop;   // The lanes still in a while loop
} Mask;

typedef struct {
    Lowering *lowering;
    const Lanes *lanes;
    const Type *mask_type;
    GHashTable *varying;   // A Variable to its vector, and an Array to one with a lane subscript
    GHashTable *divergent; // While loops that lanes leave at different times
    GHashTable *homes;     // A Variable or Array to the Mask under which it was declared
    List *assigned;        // Variables that change after their declaration
    List *known_loads;     // Those that the code so far has surely made
    List *sure_loads;      // Those that the blocks in hand make unconditionally, earlier or later
    Stmt *block;           // Where statements go
    Stmt *loop;            // The innermost while loop
    Mask *mask;
    Widened result;
    bool has_failed;
} Widener;

// Fills `varying`, `divergent` and `assigned`.
void widener_analyse(Widener *widener, Stmt *body);
bool widener_varies(const Widener *widener, Expr *expr);
// Whether the code might trap, or take long, if it ran with no lane active.
bool widener_needs_a_lane(const Widener *widener, Stmt *stmt);

// The vector of a scalar type. That of bool is the mask type.
const Type *widener_type(Widener *widener, const Type *type);
// The value in all lanes, as a vector.
Expr *widen_expr(Widener *widener, Expr *expr);
// A uniform expression that is safe to evaluate under the current mask.
Expr *widen_uniform(Widener *widener, Expr *expr);
// The scalar value in one lane.
Expr *widener_in_lane(Widener *widener, Expr *expr, Expr *lane);
// A vector built from the scalar value in each active lane.
Expr *widen_by_lanes(Widener *widener, Expr *expr);

Expr *widen_load(Widener *widener, Expr *load);
void widen_store_by_lanes(Widener *widener, Expr *target, Expr *vector);
void widen_store(Widener *widener, Expr *target, Expr *vector);
// Whether lanes name consecutive elements, upwards or downwards.
bool widener_is_contiguous(const Widener *widener, Expr *load);

// How many elements lie between the places of two lanes, or 0 if that is no constant.
int64_t widener_lane_distance(const Widener *widener, Expr *load);
// Like widen_load, but a small integer may come in a wider type.
Expr *widen_load_promoted(Widener *widener, Expr *load);

// gather.c: NULL if the load does not suit.
Expr *widen_gather(Widener *widener, Expr *load);

// fields.c: the distance between the places of two lanes if shuffles can bridge it, or else 0.
int widener_field_stride(const Widener *widener, Expr *place);
// A small integer comes at the width of the lanes.
Expr *widen_field_load(Widener *widener, Expr *load, int stride);
// False if it cannot be done by shuffles.
bool widen_field_store(Widener *widener, Expr *target, Expr *vector);
// The statements of a block, with one store of a record for the stores to all its fields.
List *widener_join_field_stores(Widener *widener, const List *statements);
bool expr_is_record(const Expr *expr);
void widen_record_store(Widener *widener, Expr *target, const Expr *record);

// The mask of the first `count` lanes.
Expr *widener_first_lanes(Widener *widener, Expr *count);
// The lanes of the current mask that are in `condition` too, declared in the current block.
Mask *widener_narrow(Widener *widener, Expr *condition);
// A mask with lanes as wide as those of a vector.
Expr *mask_for(const Type *vector, Expr *mask);
Expr *mask_any(Expr *mask);
Expr *vector_blend(Expr *mask, Expr *if_true, Expr *if_false);
Expr *vector_lane(Expr *vector, Expr *lane);

#endif
