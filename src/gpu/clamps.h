// Names the clamped subscripts of code at a border, for those who read it.
#ifndef HEDDLE_GPU_CLAMPS_H
#define HEDDLE_GPU_CLAMPS_H

#include "gpu/build.h"

Stmt *with_clamps_named(Stmt *code);

#endif
