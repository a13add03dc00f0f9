// How kernels split over devices, as the text of `heddle explain --devices=N` and as facts.
#ifndef HEDDLE_REPORT_DEVICES_H
#define HEDDLE_REPORT_DEVICES_H

#include "report/facts.h"
#include "report/trial.h"

// NULL for a CUDA kernel kept as written, whose grid is not known.
const Outcome *devices_outcome(const Report *report, const Program *program);
json_t *devices_facts(const Outcome *outcome, const Kernel *kernel);

#endif
