// The sizes that --sizes gives one kernel.
#ifndef HEDDLE_GPU_SIZES_H
#define HEDDLE_GPU_SIZES_H

#include "support/arena.h"

enum {
    MAX_SIZES = 8
};

// Outermost first. Empty if the option says nothing.
typedef struct {
    int count;
    int values[MAX_SIZES];
} SizeList;

typedef struct {
    SizeList tile, block, grid;
} Sizes;

// Reads a map such as "{ kernel[0] -> tile[64,64]; kernel[i] -> block[16,16] }". `text` may be
// NULL. Gives NULL or an error.
const char *sizes_read(const char *text, int kernel_number, Sizes *sizes);
// The size that is `back` places before the last, or `otherwise` if the list is shorter.
int sizes_from_last(const SizeList *sizes, int back, int otherwise);
// 0 if the list is empty. It must fit an int, as a block's does.
int sizes_product(const SizeList *sizes);
// Whether a tile or a block is given.
bool sizes_set_shape(const Sizes *sizes);

#endif
