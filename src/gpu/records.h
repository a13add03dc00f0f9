// Loads the fields of a struct together.
#ifndef HEDDLE_GPU_RECORDS_H
#define HEDDLE_GPU_RECORDS_H

#include "gpu/lowering.h"

// The kernel with one vector load for each small struct of which a term of its sum reads several
// fields, or NULL if there is none. It does the same where `requirement` holds on the host.
Kernel *kernel_with_records(Lowering *lowering, Expr **requirement);

#endif
