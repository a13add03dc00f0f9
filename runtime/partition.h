// The partitioner: the ways to cut a launch's box into one part for each device.
#ifndef HEDDLE_PARTITION_H
#define HEDDLE_PARTITION_H

#include "heddle_runtime.h"

enum {
    MAX_CUT_AXES = 3,
    MAX_SCHEMES = 96,
};

// Axis axes[i] is cut into pieces[i] pieces. Parts are numbered with the last of them fastest.
typedef struct {
    int axis_count;
    int axes[MAX_CUT_AXES], pieces[MAX_CUT_AXES];
} Scheme;

// An axis has at most 2 to this power points, and more than half as many.
int heddle_size_class(const HeddleValue *box, int axis);
// A key for the size classes of all of a kernel's axes.
uint64_t heddle_size_key(const HeddleKernel *kernel, const HeddleValue *box);
int heddle_scheme_parts(const Scheme *scheme);
// The schemes with exactly `parts` parts that cut only divisible axes and leave no piece empty,
// those of outer axes first. A box is a lower and an upper bound for each axis in turn.
int heddle_list_schemes(const HeddleValue *box, uint32_t divisible_axes, int parts,
                        Scheme schemes[MAX_SCHEMES]);
// Narrows a box to one part; false if that is empty. The first cut follows the parts' speeds.
bool heddle_scheme_cut(const Scheme *scheme, const double *speeds, int part, HeddleValue *box);

#endif
