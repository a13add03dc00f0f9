// `heddle explain --devices=N`: the cost calculator's table for each region.
#ifndef HEDDLE_REPORT_DEVICES_H
#define HEDDLE_REPORT_DEVICES_H

#include "emit/emit.h"

// `sizes` holds texts such as "n=4096". Gives NULL, and sets `error`, if one is of no use.
const char *report_devices(const Module *module, int device_count, const List *sizes,
                           const char **error);

#endif
