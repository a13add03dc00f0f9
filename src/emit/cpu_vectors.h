// The vector types and the small functions that CPU routines call, each written when first needed.
#ifndef HEDDLE_EMIT_CPU_VECTORS_H
#define HEDDLE_EMIT_CPU_VECTORS_H

#include "ir/routine.h"

typedef struct {
    GString *output;
    GHashTable *written;    // Names
    const Routine *routine; // The one in hand
} VectorLibrary;

// Gives the body with calls for the vector operations that C has no operator for, and writes what
// it needs to the output.
Stmt *vector_library_lower(VectorLibrary *library, Stmt *body);

#endif
