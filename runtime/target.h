// Where a call runs.
#ifndef HEDDLE_TARGET_H
#define HEDDLE_TARGET_H

#include "call.h"

typedef struct {
    Site site;
    int count;
    Fleet *fleet;
    int first; // The index of the first device in the fleet
} Target;

Target heddle_choose_target(Call *call);
// The region's plan for the devices of a fleet, or for GPUs if that is NULL.
const HeddlePlan *heddle_device_plan(const Call *call, const Fleet *fleet);
// The devices that auto may use, which come first in their fleet.
int heddle_count_gpus(const Fleet *fleet);

#endif
