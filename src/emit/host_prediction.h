// The host code of --approximate.
#ifndef HEDDLE_EMIT_HOST_PREDICTION_H
#define HEDDLE_EMIT_HOST_PREDICTION_H

#include "emit/host.h"

// Of the stencils that read the array, by which a tuning file knows it.
uint64_t prediction_hash(const Prediction *prediction);
// Declares what the intrinsic "prediction_table" points into, if the region has predictions.
void host_print_prediction_tables(HostFunction *function);
// The HeddleRegion's fields for them.
const char *host_prediction_fields(const HostRegion *region);

#endif
