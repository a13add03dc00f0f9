// --tuning: builds in the variants that a tuning file chose for one source file's kernels.
#ifndef HEDDLE_EMIT_TUNING_H
#define HEDDLE_EMIT_TUNING_H

#include "emit/emit.h"
#include "emit/signature.h"

typedef struct Tuning Tuning;

// Without --tuning it gives NULL, which the other functions accept. For a damaged file it sets
// `error`, a whole message.
Tuning *tuning_read(const Module *module, const char **error);
// The options to lower a kernel with: a tuned one needs its candidates.
const Options *tuning_options(const Tuning *tuning, const Kernel *kernel, RoutineTarget target,
                              const Options *options);
// Drops the candidates of a lowered kernel that were not chosen.
void tuning_apply(Tuning *tuning, Kernel *kernel, RoutineTarget target, const Options *options);
// Sets the module's entries and its predictions' tables. Adds a warning to `notes` for each entry
// that is stale, and for each array of --approximate that stays exact.
void tuning_finish(const Tuning *tuning, Module *module, GString *notes);

#endif
