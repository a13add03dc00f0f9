// Lowers a kernel to CPU routines.
#ifndef HEDDLE_CPU_CPU_H
#define HEDDLE_CPU_CPU_H

#include "ir/program.h"
#include "support/options.h"

// Sets the kernel's variants, of which one always applies, and adds its decisions to `remarks`.
void cpu_lower_kernel(Kernel *kernel, const Options *options, List *remarks);

#endif
