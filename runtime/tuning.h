// Tuning: picking a kernel's variant from what was recorded, or by trying them all.
#ifndef HEDDLE_TUNING_H
#define HEDDLE_TUNING_H

#include "call.h"

// The variant that tuning found best for this kernel, device and size, or -1. Under HEDDLE_TUNE the
// first such launch explores, and leaves the arrays as it found them.
int heddle_tuned_variant(Launch *launch);

// Under HEDDLE_TUNE: trains the tables of a guarded call's predicted arrays, and records them.
void heddle_tune_predictions(Call *call);

// explore.c

// Times each variant that can run and checks its output. Gives the fastest right one, or -1.
int heddle_explore(Launch *launch, const char *title);

#endif
