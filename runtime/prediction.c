// Trains the table of a predicted array on a call's real data: each entry becomes the mean amount
// by which the skipped elements differ from the middle of their neighbours.
#include "prediction.h"

#include "number.h"
#include "residency.h"

#include <math.h>

enum {
    MOST_SAMPLES = 1 << 20, // Of one call
    MEAN_BEND_STEPS = 4,    // A bend of the mean size lies about this many entries from the middle
};

// A skipped element, seen from the four loaded ones that predict it.
typedef struct {
    double bend, residual;
} Sample;

typedef struct {
    const HeddleArray *type;
    const Grid *grid;  // Of the kept rows
    HeddleBox box;     // The kept rows that have one before and two after
    int64_t row_bytes; // From a kept row to the skipped one after it
    int64_t volume, count;
} Sampler;

static Sampler sampler_of(const Call *call, const HeddlePrediction *prediction)
{
    Sampler sampler = {.type = &call->region->arrays[prediction->kept],
                       .grid = &call->arrays[prediction->kept].grid,
                       .box = call->footprints[prediction->kept].read};
    sampler.box.ranges[prediction->dimension].lower++;
    sampler.box.ranges[prediction->dimension].upper -= 2;
    heddle_box_tidy(&sampler.box, sampler.type->rank);
    sampler.row_bytes = sampler.grid->strides[prediction->dimension] / 2 * sampler.type->size;
    sampler.volume = (int64_t)heddle_box_volume(&sampler.box, sampler.type->rank);
    sampler.count = LEAST(sampler.volume, MOST_SAMPLES);
    return sampler;
}

static double value_at(const Sampler *sampler, intptr_t address, int rows)
{
    const void *element = (const void *)(address + rows * sampler->row_bytes);
    return heddle_number_as_real(sampler->type->kind, heddle_number_load(sampler->type, element));
}

// Samples are spread evenly over the box. False if this one is not finite.
static bool take_sample(const Sampler *sampler, int64_t index, Sample *sample)
{
    int64_t place = (int64_t)((double)index * ((double)sampler->volume / (double)sampler->count));
    int64_t subscripts[HEDDLE_MAX_RANK];
    for (int dimension = sampler->type->rank - 1; dimension >= 0; dimension--) {
        HeddleRange range = sampler->box.ranges[dimension];
        subscripts[dimension] = range.lower + place % (range.upper - range.lower);
        place /= range.upper - range.lower;
    }
    intptr_t address = heddle_grid_address(sampler->grid, subscripts);
    double before = value_at(sampler, address, 0), after = value_at(sampler, address, 2);
    sample->bend =
        (value_at(sampler, address, -2) - before) + (value_at(sampler, address, 4) - after);
    sample->residual = value_at(sampler, address, 1) - (before + after) / 2;
    return isfinite(sample->bend) && isfinite(sample->residual);
}

static int choose_step(const Sampler *sampler)
{
    double total = 0;
    Sample sample;
    for (int64_t index = 0; index < sampler->count; index++)
        if (take_sample(sampler, index, &sample))
            total += fabs(sample.bend) / (double)sampler->count;
    double exponent = total > 0 ? round(log2(total / MEAN_BEND_STEPS)) : 0;
    return (int)fmin(fmax(exponent, -TUNING_WIDEST_STEP), TUNING_WIDEST_STEP);
}

bool heddle_train(Training *training, const Call *call, const HeddlePrediction *prediction)
{
    Sampler sampler = sampler_of(call, prediction);
    if (sampler.count == 0)
        return false;
    heddle_acquire_array(call, prediction->source);
    if (training->calls++ == 0)
        training->step = choose_step(&sampler);
    Sample sample;
    for (int64_t index = 0; index < sampler.count; index++) {
        if (!take_sample(&sampler, index, &sample))
            continue;
        double place = ldexp(sample.bend, -training->step) + HEDDLE_CORRECTIONS / 2.0;
        int entry = (int)fmin(fmax(place, 0), HEDDLE_CORRECTIONS - 1);
        training->totals[entry] += sample.residual;
        training->counts[entry]++;
    }
    return true;
}

void heddle_training_result(const Training *training, TuningTable *table)
{
    table->step = training->step;
    for (int entry = 0; entry < HEDDLE_CORRECTIONS; entry++) {
        double mean = training->totals[entry] / fmax(training->counts[entry], 1);
        double parts = ldexp(mean, -training->step) * TUNING_STEP_PARTS;
        table->corrections[entry] =
            (int)lround(fmin(fmax(parts, -TUNING_MOST_PARTS), TUNING_MOST_PARTS));
    }
}
