// Boxes of subscripts, and the bytes that they stand for.
#ifndef HEDDLE_VIEW_H
#define HEDDLE_VIEW_H

#include "heddle_runtime.h"

#define LEAST(a, b) ((b) < (a) ? (b) : (a))
#define GREATEST(a, b) ((b) > (a) ? (b) : (a))

// Element [s0][s1]... is `size` bytes at base + (s0 * strides[0] + s1 * strides[1] + ...) * size.
typedef struct {
    intptr_t base;
    int size, rank;
    int64_t strides[HEDDLE_MAX_RANK];
} Grid;

// Runs of bytes at begin + i0 * strides[0] + i1 * strides[1] + ..., for each i below its count. The
// strides rise, and each is past all that the earlier ones span, so no two runs overlap. A view
// with a `run` of 0 is empty. Views have no padding, and equal ones have equal bytes.
typedef struct {
    intptr_t begin;
    int64_t run, rank;
    int64_t counts[HEDDLE_MAX_RANK], strides[HEDDLE_MAX_RANK];
} View;

// `rows` runs of `width` bytes, `pitch` apart.
typedef struct {
    intptr_t begin;
    int64_t width, rows, pitch;
} Area;

enum {
    // Runs shorter than the first, with gaps shorter than the second, are moved with their gaps.
    SHORT_RUN = 64,
    SHORT_GAP = 256,
};

// Makes a box untouched if any of its ranges is empty.
void heddle_box_tidy(HeddleBox *box, int rank);
// Grows `box` to hold `other`.
void heddle_box_join(HeddleBox *box, const HeddleBox *other, int rank);
// Shrinks `box` to lie within `other`.
void heddle_box_clip(HeddleBox *box, const HeddleBox *other, int rank);
double heddle_box_volume(const HeddleBox *box, int rank);
// Sets the subscripts to the box's first element, or moves them on; false if there is none.
bool heddle_box_first(const HeddleBox *box, int rank, int64_t *subscripts);
bool heddle_box_next(const HeddleBox *box, int rank, int64_t *subscripts);

// The box that holds all that is read and written.
HeddleBox heddle_footprint_hull(const HeddleFootprint *footprint, int rank);
// Keeps a footprint within those of a larger piece of work, which also stand in where data decides.
void heddle_footprint_bound(HeddleFootprint *footprint, const HeddleBox *hull,
                            const HeddleBox *written, int rank);

intptr_t heddle_grid_address(const Grid *grid, const int64_t *subscripts);
// Whether the box's addresses can be worked out without overflow, as all else here needs.
bool heddle_grid_holds(const Grid *grid, const HeddleBox *box);
// Whether different subscripts in the box surely name different elements.
bool heddle_grid_is_injective(const Grid *grid, const HeddleBox *box);
// Sets the strides that are not fixed so that the box is packed, and the base so that it starts at
// address 0. Gives its bytes, or -1 on overflow.
int64_t heddle_grid_pack(Grid *grid, const HeddleBox *box, unsigned fixed_strides);

// The bytes of the box: exactly if it is injective, and otherwise at least those.
View heddle_view_of(const Grid *grid, const HeddleBox *box);
View heddle_view_of_range(intptr_t begin, intptr_t end);
View heddle_view_of_area(const Area *area);
intptr_t heddle_view_end(const View *view);
int64_t heddle_view_run_count(const View *view);
// Where a run begins. Runs are in rising order.
intptr_t heddle_view_run_at(const View *view, int64_t index);
int64_t heddle_view_bytes(const View *view);
// False only if they surely share no byte.
bool heddle_views_overlap(const View *first, const View *second);
// The largest stride whose gaps are too short to be worth skipping, or 0.
int64_t heddle_view_fine_stride(const View *view);
// Adds the gaps of every stride up to `stride`.
void heddle_view_fill_gaps(View *view, int64_t stride);
// The smallest area of this pitch that holds the view; it has one row if there is none narrower.
Area heddle_view_area(const View *view, int64_t pitch);

intptr_t heddle_area_end(const Area *area);
bool heddle_area_holds(const Area *area, const View *view);
// An area that holds both: of their pitch where they share one, or else of one row.
Area heddle_area_join(const Area *first, const Area *second);

#endif
