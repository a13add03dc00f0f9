// Predicts the bytes that a launch's threads request on an H100.
#ifndef HEDDLE_REPORT_REQUESTS_H
#define HEDDLE_REPORT_REQUESTS_H

#include "ir/program.h"

// Gives the device's limits their values, and lets the plan join time steps.
void requests_bind_device(const Plan *plan, GHashTable *bindings);
// For the whole kernel, by the variant that the host would choose.
double requests_of_launch(const Kernel *kernel, GHashTable *bindings);

#endif
