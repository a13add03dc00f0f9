// Rectangles of bytes, as copies take them: where they lie, and their parts.
#ifndef HEDDLE_PATCH_H
#define HEDDLE_PATCH_H

#include "view.h"

// Rows in a device's allocation, or in host memory.
typedef struct {
    void *memory;
    int64_t offset, pitch;
} Spot;

// A part of a rectangle: whole rows, or a stretch of one row.
typedef struct {
    int64_t row, column, rows, width;
} Patch;

char *heddle_spot_address(Spot spot);
// A rectangle is cut into this many patches of at most `most_bytes`.
int64_t heddle_patch_count(int64_t width, int64_t rows, int64_t most_bytes);
Patch heddle_patch(int64_t width, int64_t rows, int64_t most_bytes, int64_t index);
Spot heddle_patch_spot(Spot whole, const Patch *patch);
// Copies between two rectangles of host memory that do not overlap, in threads if they are large.
void heddle_copy_on_host(Spot to, Spot from, int64_t width, int64_t rows);
// The same, but stores only the units of `granule` bytes in which `now` differs from `before`.
void heddle_merge_on_host(Spot to, Spot now, Spot before, int64_t width, int64_t rows, int granule);
// Takes the page faults of host memory that is about to be overwritten, and changes no byte.
void heddle_map_pages(const Area *area);

#endif
