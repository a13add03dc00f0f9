// How far an access lies from the point that makes it.
#ifndef HEDDLE_MODEL_DISTANCE_H
#define HEDDLE_MODEL_DISTANCE_H

#include "model/model.h"

// From `lowest` to `highest`, both included.
typedef struct {
    int64_t lowest, highest;
} Span;

// A subscript that moves by so many elements in so many steps of a counter, which may be NULL.
typedef struct {
    Variable *counter;
    int64_t elements, steps;
} Pace;

// The range of steps * subscript - elements * counter. Says whether it has constant bounds.
bool subscript_distance(Model *model, const Access *access, int dimension, Pace pace, Span *span);
// The same for any subscript at the place of the access, where an assumption about the entry's
// values holds. It takes longer, and sees through divisions of sizes and through remainders.
bool subscript_distance_closely(Model *model, const Access *access, Expr *subscript,
                                Expr *assumption, Pace pace, Span *span);

#endif
