// Boxes of constant size around what an access touches within one point of a kernel.
#ifndef HEDDLE_GPU_HULL_H
#define HEDDLE_GPU_HULL_H

#include "gpu/constraint.h"

enum {
    MAX_HULL_RANK = 2
};

// Sheared subscript d lies in [lower[d], lower[d] + extent[d]). The lower ends are affine in the
// kernel's axes.
typedef struct {
    Expr *load;
    bool is_write;
    Expr *lower[MAX_HULL_RANK];
    int64_t extent[MAX_HULL_RANK];
} Hull;

// A subscript, where the second has `shear` times the first added to it.
Expr *sheared_subscript(const Expr *load, int dimension, int shear);
// One for each access to the array, or NULL if some access has none.
List *hulls_of(Stmt *point, const Array *array, int shear, const List *ranges);

// Whether the two lie a constant distance apart, and overlap or touch.
bool hulls_meet(const Hull *first, const Hull *second);
// The rest need hulls that lie a constant distance apart. `first` may be NULL here.
Hull *hulls_join(const Hull *first, const Hull *second);
int64_t hull_offset(const Hull *inner, const Hull *outer, int dimension);

// Whether no two points of the ranges have an element of it in common.
bool hull_is_exclusive(const Hull *hull, const List *ranges);
// A host's test that the hulls share no element: within one point, or else between any two.
Expr *hulls_are_apart(const Hull *first, const Hull *second, const List *ranges, bool within_point);

#endif
