// Turns a region into kernels, once for the CPU and once for a GPU.
#ifndef HEDDLE_PLAN_PLAN_H
#define HEDDLE_PLAN_PLAN_H

#include "ir/program.h"
#include "support/options.h"

// Gives the region's guard and plans, with kernels that are not yet lowered, and adds its decisions
// to `remarks`. Gives NULL and fills `refusal` if the region has no parallel work or is past a
// limit.
Program *plan_region(Region *region, const char *name, const Options *options, List *remarks,
                     Remark *refusal);

#endif
