// Lowers a kernel to GPU routines.
#ifndef HEDDLE_GPU_GPU_H
#define HEDDLE_GPU_GPU_H

#include "ir/program.h"
#include "support/options.h"

// Sets the kernel's variants, of which one always applies, and adds its decisions to `remarks`.
// `number` counts the file's GPU kernels from 0, for --sizes. Gives NULL, or an error for the user
// if --sizes cannot be read or asks for something impossible.
const char *gpu_lower_kernel(Kernel *kernel, int number, const Options *options, List *remarks);
// What `ptxas -v` said of the programs' routines, for the two functions below.
List *gpu_read_resources(const List *programs, const char *log);
// Gives more registers to the routines that spill. Says whether to build again.
bool gpu_relieve_spills(const List *resources);
// Grids that fill the device are then sized by the registers really used, so call it before the
// host code is printed.
void gpu_note_resources(const List *resources, List *remarks);

#endif
