// Regions that are better left as they are. Each test sets the reason when it gives true.
#ifndef HEDDLE_PLAN_WORTH_H
#define HEDDLE_PLAN_WORTH_H

#include "ir/program.h"
#include "support/options.h"

// Before planning: it only copies bytes or takes a checksum.
bool region_is_trivial(const Region *region, const Options *options, Remark *reason);
// After: a loop that OpenMP runs in threads would run in one.
bool plan_loses_threads(const Program *program, Remark *reason);

#endif
