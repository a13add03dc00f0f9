// Rows of their own for the iterations of a loop that declares a long array.
#ifndef HEDDLE_NORMAL_SCRATCH_H
#define HEDDLE_NORMAL_SCRATCH_H

#include "normal/draft.h"

enum {
    MAX_SCRATCH_LOOPS = 3
};

// From each such Object to the counters (Expr) that pick an iteration's copy of it.
GHashTable *scratch_rows(const Draft *draft);

#endif
