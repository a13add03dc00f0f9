// Residency scopes: keeps data on a device between regions, by text put into the user's file.
#ifndef HEDDLE_NORMAL_SCOPE_H
#define HEDDLE_NORMAL_SCOPE_H

#include "ir/program.h"
#include "support/options.h"

// The order, from the outside in, of insertions that wrap the same bytes.
typedef enum {
    LAYER_KEPT, // Around a statement that a region leaves in place
    LAYER_PASS, // Around a loop's body
    LAYER_OPAQUE,
    LAYER_RESIDENT,
    LAYER_AUTOMATIC,
    LAYER_ACQUIRE,
    LAYER_REGION,
} Layer;

// Text without line breaks, to go around bytes of the main file.
typedef struct {
    int begin, end;
    Layer layer;
    const char *before, *after;
} Insertion;

void insertions_wrap(List *insertions, int begin, int end, Layer layer, const char *before,
                     const char *after);

// Gives the insertions that open scopes, around time loops and for `#pragma heddle resident`, and
// those by which host code inside them acquires what it touches.
List *normal_place_scopes(const Unit *unit, const List *programs, const Options *options,
                          List *remarks);

#endif
