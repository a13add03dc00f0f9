// The cost calculator, for `heddle explain --devices`. It takes a call through the code that real
// calls go through, on devices that do nothing, so its bytes are those that a run would move.
#ifndef HEDDLE_CALCULATOR_H
#define HEDDLE_CALCULATOR_H

#include "partition.h"
#include "statistics.h"

// One scheme that was weighed for a launch.
typedef struct {
    Scheme scheme;
    bool is_legal;
    double cost;          // The bytes to be sent, with a charge for strided copies
    double largest_bytes; // That any part touches
} SchemeRow;

typedef struct Calculation {
    // Sees each scheme, and then the chosen one again.
    void (*observe)(struct Calculation *calculation, const SchemeRow *row, bool is_chosen);
    Counts counts;       // Its seconds are the model's, for H100s
    double copy_seconds; // The share of them for copies to and from the host
    char refusal[256];   // Empty if the call can run
} Calculation;

// The region's arrays are never touched, so their addresses may be made up.
void heddle_calculate(const HeddleRegion *region, HeddleValue *values, int device_count,
                      Calculation *calculation);

#endif
