// What the user asked of one compilation, and what the passes have to say about it.
#ifndef HEDDLE_SUPPORT_OPTIONS_H
#define HEDDLE_SUPPORT_OPTIONS_H

#include "support/arena.h"

typedef struct {
    bool is_strict;          // --fp=strict
    bool only_marked;        // --only-marked
    bool explores;           // --explore
    bool integers_wrap;      // -fwrapv or -fno-strict-overflow
    bool is_host_tuned;      // -march was given, so CPU code needs one version only
    int cpu_level;           // With -march: 4 for AVX-512, 3 for AVX2 and FMA, or else 1
    const char *sizes;       // --sizes, or NULL
    bool uses_mpi;           // --mpi
    const char *tuning;      // The path from --tuning, or NULL
    const char *dump_after;  // --dump-after, or NULL
    List *gpu_architectures; // Names such as "sm_90"
    List *disabled;          // Names from --disable
    List *approximated;      // Names from --approximate
} Options;

// An optimisation that --disable can turn off. They are listed in optimisations.def.
typedef struct {
    const char *name;
    const char *summary;
} Optimisation;

// Ends with an entry whose name is NULL.
extern const Optimisation OPTIMISATIONS[];

const Optimisation *optimisation_find(const char *name);
// `name` must be a listed optimisation.
bool options_enable(const Options *options, const char *name);
// Whether --dump-after names this pass.
bool options_dump(const Options *options, const char *pass);

#endif
