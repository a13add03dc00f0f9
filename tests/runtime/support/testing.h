// cmocka, and seeded boxes over a small space of bytes whose contents can be modelled one by one.
#ifndef HEDDLE_TESTS_RUNTIME_TESTING_H
#define HEDDLE_TESTS_RUNTIME_TESTING_H

#include "view.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SPACE = 2048
};

typedef struct {
    Grid grid;
    HeddleBox box;
} Sample;

// Its bytes lie in [0, SPACE). Strides may be zero, negative or overlapping.
Sample random_sample(GRand *random);
View random_view(GRand *random);
// Adds one to each byte for each element, or each run, that holds it.
void count_elements(const Sample *sample, int counts[SPACE]);
void count_runs(const View *view, int counts[SPACE]);

#endif
