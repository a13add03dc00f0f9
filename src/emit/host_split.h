// What the runtime is told of a kernel so that it can tune it and share it out among devices.
#ifndef HEDDLE_EMIT_HOST_SPLIT_H
#define HEDDLE_EMIT_HOST_SPLIT_H

#include "ir/kernel.h"

// Changes whenever what the kernel computes does.
uint64_t kernel_hash(const Kernel *kernel);
// Bit a is set if launches over parts of axis a add up to the whole, given that each folds into its
// own copy of the arrays that kernel_fold_operator names.
uint32_t kernel_divisible_axes(const Kernel *kernel);
// The operator by which the kernel folds values into the array, if it does nothing else with it.
Operator kernel_fold_operator(const Kernel *kernel, const Footprint *footprint);

// The Accumulators that start from a variable, which only one device's part may count.
List *kernel_started_sums(const Kernel *kernel);

#endif
