// One imagined call of a region on several GPUs, through the runtime's own cost calculator.
#ifndef HEDDLE_REPORT_TRIAL_H
#define HEDDLE_REPORT_TRIAL_H

#include "ir/program.h"

#include "calculator.h"

// What was weighed for a kernel's first launch, and how it was cut.
typedef struct {
    const Kernel *kernel;
    List *rows; // SchemeRow
    Scheme scheme;
    List *parts; // For each device, a HeddleFootprint for each of the trial's arrays
} KernelSplit;

typedef struct {
    const char *sizes; // Such as "m=8 n=1000"
    List *arrays;
    List *splits;            // KernelSplit
    Calculation calculation; // Its counts are those of the first `launches`
    int launches;
    bool is_cut_short;
    double requested_bytes; // On one device, by the threads of those launches
} Outcome;

typedef struct {
    int device_count;
    const List *sizes; // Texts such as "n=4096"
    List *used_sizes;  // Those of them that a region reads join this
    bool counts_bytes; // If not, the launches are only cut, which is quick at any size
} Question;

const Outcome *trial_run(const Program *program, const Question *question);
// NULL if the kernel was not launched.
const KernelSplit *outcome_split(const Outcome *outcome, const Kernel *kernel);
// Such as "i in 2, j in 2".
const char *scheme_name(const Kernel *kernel, const Scheme *scheme);

#endif
