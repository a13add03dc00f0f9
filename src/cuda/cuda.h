// CUDA sources. Each kernel gets up to two forms, both Programs like any region's: raised to a loop
// nest for the optimiser, and as written. The file's host side is rewritten as plain C++.
#ifndef HEDDLE_CUDA_CUDA_H
#define HEDDLE_CUDA_CUDA_H

#include "emit/emit.h"

// In every object that Heddle builds from a CUDA source.
#define CUDA_OBJECT_MARK "Heddle CUDA object"

// One kernel, or one instance of a template.
typedef struct {
    const KernelDefinition *definition;
    const KernelInstance *instance;
    Program *raised, *written; // Either may be NULL
    const char *why_not_raised, *why_not_written;
    // The raised form holds for launches with these block sizes; 0 stands for any.
    int block[3];
    int64_t shared_bytes;
    bool prints, needs_lockstep;
    bool prefers_written; // On one CUDA device
} CudaKernel;

// Told of each form before the work on it starts, and of NULL after. Gives false to skip it.
typedef bool FormWatcher(const Region *region, void *context);

// Gives a CudaKernel for each instance, and adds their forms to the module. Raised forms are still
// to be lowered.
List *cuda_translate(const Unit *unit, Module *module, List *remarks, FormWatcher *watch,
                     void *context);

// Comes after the raised form is lowered.
void cuda_use_quick_functions(const CudaKernel *kernel);

// A construct that only nvcc can compile.
typedef struct {
    Location location;
    const char *what;
} Foreign;

// Takes the file as the host's preprocessor gave it, and gives plain C++ that ends in the table of
// its kernels. Gives NULL if it sets `foreign`.
const char *cuda_rewrite(const char *text, const Unit *unit, const Module *module,
                         const List *kernels, Foreign *foreign);

#endif
