// Elements of any of the types that arrays have.
#ifndef HEDDLE_NUMBER_H
#define HEDDLE_NUMBER_H

#include "heddle_runtime.h"

// Widened: to f64, i64 or u64.
HeddleValue heddle_number_load(const HeddleArray *type, const void *element);
void heddle_number_store(const HeddleArray *type, void *element, HeddleValue value);
// A widened value, rounded if need be.
double heddle_number_as_real(HeddleNumberKind kind, HeddleValue value);
// The value that folding by the operator leaves alone.
HeddleValue heddle_number_identity(const HeddleArray *type, HeddleOperator op);
HeddleValue heddle_number_fold(const HeddleArray *type, HeddleOperator op, HeddleValue total,
                               HeddleValue value);
// How far apart two sums of this many terms may be through rounding, relative to their size.
double heddle_rounding_bound(int size, double terms);
// Equal NaNs and infinities agree.
bool heddle_reals_agree(double expected, double actual, double relative_bound, double scale);

#endif
