// What heddle-translate makes of one source file.
#ifndef HEDDLE_DRIVER_TRANSLATION_H
#define HEDDLE_DRIVER_TRANSLATION_H

#include "cuda/cuda.h"
#include "driver/job.h"
#include "emit/emit.h"
#include "emit/tuning.h"
#include "normal/scope.h"

#include <stdnoreturn.h>

typedef struct {
    const Job *job;
    Options options;
    Unit *unit;
    Module module;
    Tuning *tuning;
    List *remarks;
    List *insertions;    // Text for the main file, besides each region's glue
    List *kernels;       // Of a CUDA source: CudaKernel
    GString *notes;      // Messages for the user
    GHashTable *names;   // Of the programs
    const char *refused; // A line break and then JOB_REFUSED
} Translation;

// Runs every pass, and writes the results into the job's folder.
void translate(const Job *job);

// dump.c: for --dump-after.
void dump_region(const Region *region);
void dump_plans(const Program *program);
void dump_routines(const Plan *plan);

// splice.c: the main file with the glue in it. Every line keeps its number.
GString *splice(const Translation *translation);

// cuda_passes.c. The first two end the program with JOB_FOREIGN if only nvcc can build the source.
void cuda_check_source(const Translation *translation);
void cuda_find_kernels(Translation *translation, FormWatcher *watch);
GString *cuda_host_text(const Translation *translation);

// opt_passes.c: all of `heddle opt` after the source is read. It ends the program.
noreturn void optimise_kernels(Translation *translation);

// cuda_build.c. The architecture of the card that is present, such as "sm_90", or NULL.
const char *cuda_card_architecture(void);
bool cuda_toolkit_is_present(void);
// Adds PTX and a binary for each architecture to `images`, and the assembler's reports to `log`.
// Gives NULL, or an error for the user about an architecture.
const char *cuda_build(const char *text, const List *architectures, const List *nvcc_flags,
                       List *images, GString *log);

#endif
