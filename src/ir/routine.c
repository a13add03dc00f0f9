// Small questions about routines; see routine.h.
#include "ir/routine.h"

enum {
    SMALLEST_WINDOW_STRIDE = 64
};

bool array_stride_is_fixed(const Array *array, int dimension)
{
    const Expr *stride = array->strides[dimension];
    if (dimension < array->table_depth)
        return false;
    return stride && stride->kind == EXPR_INTEGER && ABS(stride->integer) < SMALLEST_WINDOW_STRIDE;
}
