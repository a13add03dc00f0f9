// Recovers the dimensions of an array from the positions at which it is reached.
#ifndef HEDDLE_NORMAL_LAYOUT_H
#define HEDDLE_NORMAL_LAYOUT_H

#include "normal/draft.h"

// position = shift + subscripts[0] * strides[0] + ..., all in elements.
typedef struct {
    const Draft *draft;
    const List *loops; // Every STMT_FOR of the body, outermost first
    List *strides;     // Expr, outermost first; the last is 1
    Expr *shift;
    int64_t unit; // What the last stride really is, or 0 if that dimension is dropped
} Layout;

// `record_length` is how many elements a struct that holds them takes, or 0. Only if `may_shift`
// is the shift other than 0, or the unit other than 1.
Layout layout_find(const Draft *draft, const List *loops, const List *positions,
                   int64_t record_length, bool may_shift);
// The first position that shows the array in another shape than the rest do, or -1. A written
// array cannot be split in two, so more is let pass for it.
int layout_find_conflict(const Layout *layout, const List *positions, bool is_written);
// Both are free of landmarks.
List *layout_strides(const Layout *layout);
List *layout_subscripts(const Layout *layout, Expr *position);

#endif
