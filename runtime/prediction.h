// Training the tables of --approximate.
#ifndef HEDDLE_PREDICTION_H
#define HEDDLE_PREDICTION_H

#include "call.h"
#include "tuning_file.h"

// What the calls so far have shown. It starts as zeros.
typedef struct {
    int calls, step;
    double totals[HEDDLE_CORRECTIONS], counts[HEDDLE_CORRECTIONS];
} Training;

// Learns from a guarded call, whose array must be in host memory. False if it has too few rows.
bool heddle_train(Training *training, const Call *call, const HeddlePrediction *prediction);
void heddle_training_result(const Training *training, TuningTable *table);

#endif
