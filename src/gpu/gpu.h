// Lowers a kernel to GPU routines.
#ifndef HEDDLE_GPU_GPU_H
#define HEDDLE_GPU_GPU_H

#include "ir/program.h"
#include "support/options.h"

// Sets the kernel's variants, of which one always applies, and adds its decisions to `remarks`.
void gpu_lower_kernel(Kernel *kernel, const Options *options, List *remarks);

#endif
