// Standing in for nvcc: its flags, the building of .cu files, and their link.
#ifndef HEDDLE_DRIVER_NVCC_H
#define HEDDLE_DRIVER_NVCC_H

#include "driver/job.h"

// The oldest architecture that CUDA 13 knows.
enum {
    OLDEST_ARCHITECTURE = 75
};

// nvcc_flags.c

// The words for the host compiler and Heddle. Flags that only nvcc knows go to `line->nvcc_flags`.
List *nvcc_translate_words(CommandLine *line);
// What the host compiler and libclang need to read a CUDA source; they go before the user's flags.
List *nvcc_source_flags(void);
// Defines __CUDA_ARCH__. Kernels are read with it, and the host's code is built without.
const char *nvcc_device_macro(const CommandLine *line);

// nvcc.c

// The folder that CUDA_PATH or CUDA_HOME names, or NULL.
const char *nvcc_chosen_toolkit(void);
// NVIDIA's nvcc, or NULL.
const char *nvcc_program(void);
// Leaves JOB_FOREIGN.
void nvcc_note_foreign(const Job *job, const char *place, const char *what);
// Preprocesses and translates a CUDA source. Gives 0 with JOB_SPLICED there, or with JOB_FOREIGN if
// only nvcc can build it; or else the status to exit with.
int nvcc_translate(Job *job);
// Has nvcc compile a job that has JOB_FOREIGN, with a warning. Gives the status.
int nvcc_compile(const Job *job, const char *output);
// Prints the error for a job that has JOB_FOREIGN, where nvcc is no help. Gives the status.
int nvcc_refuse(const Job *job, const char *why);

// nvcc_link.c

// Changes a link command so that its CUDA objects, if it has any, get a runtime.
void nvcc_adapt_link(List *command);

#endif
