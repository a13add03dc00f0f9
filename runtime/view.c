// The arithmetic of boxes, grids, views and areas. It needs nothing else of the runtime.
#include "view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Spans stay below this, so sums of a few of them cannot overflow.
static const double LARGEST_SPAN = 0x1p56;

static int64_t extent(const HeddleBox *box, int dimension)
{
    return box->ranges[dimension].upper - box->ranges[dimension].lower;
}

void heddle_box_tidy(HeddleBox *box, int rank)
{
    for (int d = 0; d < rank; d++)
        if (box->ranges[d].upper <= box->ranges[d].lower)
            box->is_touched = false;
}

void heddle_box_join(HeddleBox *box, const HeddleBox *other, int rank)
{
    if (!other->is_touched)
        return;
    if (!box->is_touched)
        *box = *other;
    for (int d = 0; d < rank; d++) {
        box->ranges[d].lower = LEAST(box->ranges[d].lower, other->ranges[d].lower);
        box->ranges[d].upper = GREATEST(box->ranges[d].upper, other->ranges[d].upper);
    }
}

void heddle_box_clip(HeddleBox *box, const HeddleBox *other, int rank)
{
    box->is_touched = box->is_touched && other->is_touched;
    for (int d = 0; d < rank; d++) {
        box->ranges[d].lower = GREATEST(box->ranges[d].lower, other->ranges[d].lower);
        box->ranges[d].upper = LEAST(box->ranges[d].upper, other->ranges[d].upper);
    }
    heddle_box_tidy(box, rank);
}

double heddle_box_volume(const HeddleBox *box, int rank)
{
    double volume = box->is_touched;
    for (int d = 0; d < rank; d++)
        volume *= (double)box->ranges[d].upper - (double)box->ranges[d].lower;
    return volume;
}

bool heddle_box_first(const HeddleBox *box, int rank, int64_t *subscripts)
{
    for (int d = 0; d < rank; d++)
        subscripts[d] = box->ranges[d].lower;
    return box->is_touched;
}

bool heddle_box_next(const HeddleBox *box, int rank, int64_t *subscripts)
{
    for (int d = rank - 1; d >= 0; d--) {
        if (++subscripts[d] < box->ranges[d].upper)
            return true;
        subscripts[d] = box->ranges[d].lower;
    }
    return false;
}

HeddleBox heddle_footprint_hull(const HeddleFootprint *footprint, int rank)
{
    HeddleBox hull = footprint->read;
    heddle_box_join(&hull, &footprint->written, rank);
    return hull;
}

void heddle_footprint_bound(HeddleFootprint *footprint, const HeddleBox *hull,
                            const HeddleBox *written, int rank)
{
    if (footprint->is_unbounded && footprint->read.is_touched)
        footprint->read = *hull;
    if (footprint->is_unbounded && footprint->written.is_touched)
        footprint->written = *written;
    heddle_box_clip(&footprint->read, hull, rank);
    heddle_box_clip(&footprint->written, written, rank);
}

intptr_t heddle_grid_address(const Grid *grid, const int64_t *subscripts)
{
    intptr_t address = grid->base;
    for (int d = 0; d < grid->rank; d++)
        address += subscripts[d] * grid->strides[d] * grid->size;
    return address;
}

bool heddle_grid_holds(const Grid *grid, const HeddleBox *box)
{
    double reach = 0;
    for (int d = 0; d < grid->rank && box->is_touched; d++) {
        double subscripts = fabs((double)box->ranges[d].lower) + fabs((double)box->ranges[d].upper);
        reach += subscripts * (fabs((double)grid->strides[d]) + 1) * grid->size;
    }
    return reach < LARGEST_SPAN;
}

// Compilers clear a whole View with a slow string instruction, and each launch makes hundreds.
static void start_view(View *view, intptr_t begin, int64_t run)
{
    view->begin = begin;
    view->run = run;
    view->rank = 0;
    memset(view->counts, 0, sizeof view->counts);
    memset(view->strides, 0, sizeof view->strides);
}

// The dimensions that vary, by rising size of stride, around one element. They may overlap.
static void sort_dimensions(View *view, const Grid *grid, const HeddleBox *box)
{
    start_view(view, grid->base, grid->size);
    for (int d = grid->rank - 1; d >= 0; d--) {
        int64_t stride = grid->strides[d] * grid->size;
        view->begin += stride * (stride < 0 ? box->ranges[d].upper - 1 : box->ranges[d].lower);
        if (extent(box, d) == 1)
            continue;
        int64_t at = view->rank++;
        for (; at > 0 && view->strides[at - 1] > llabs(stride); at--) {
            view->strides[at] = view->strides[at - 1];
            view->counts[at] = view->counts[at - 1];
        }
        view->strides[at] = llabs(stride);
        view->counts[at] = extent(box, d);
    }
}

bool heddle_grid_is_injective(const Grid *grid, const HeddleBox *box)
{
    if (!box->is_touched)
        return true;
    View view;
    sort_dimensions(&view, grid, box);
    int64_t span = view.run;
    for (int d = 0; d < view.rank; d++) {
        if (view.strides[d] < span)
            return false;
        span += (view.counts[d] - 1) * view.strides[d];
    }
    return true;
}

int64_t heddle_grid_pack(Grid *grid, const HeddleBox *box, unsigned fixed_strides)
{
    grid->base = 0;
    if (!box->is_touched)
        return 0;
    if (heddle_box_volume(box, grid->rank) * grid->size >= LARGEST_SPAN)
        return -1;
    int64_t span = 1, step = 1;
    for (int d = 0; d < grid->rank; d++) {
        if (fixed_strides >> d & 1) {
            span += (extent(box, d) - 1) * llabs(grid->strides[d]);
            step = GREATEST(step, extent(box, d) * llabs(grid->strides[d]));
        }
    }
    step = GREATEST(step, span);
    for (int d = grid->rank - 1; d >= 0; d--) {
        if (!(fixed_strides >> d & 1)) {
            grid->strides[d] = step;
            step *= extent(box, d);
        }
    }
    if (!heddle_grid_holds(grid, box))
        return -1;
    View view = heddle_view_of(grid, box);
    grid->base = -view.begin;
    return heddle_view_end(&view) - view.begin;
}

// Makes the first `count` dimensions part of the run.
static void absorb(View *view, int64_t count)
{
    if (count == 0)
        return;
    for (int d = 0; d < count; d++)
        view->run += (view->counts[d] - 1) * view->strides[d];
    for (int d = 0; d < view->rank; d++) {
        bool is_kept = d + count < view->rank;
        view->counts[d] = is_kept ? view->counts[d + count] : 0;
        view->strides[d] = is_kept ? view->strides[d + count] : 0;
    }
    view->rank -= count;
}

View heddle_view_of(const Grid *grid, const HeddleBox *box)
{
    View view;
    if (!box->is_touched) {
        start_view(&view, 0, 0);
        return view;
    }
    sort_dimensions(&view, grid, box);
    int64_t span = view.run, absorbed = 0;
    for (int d = 0; d < view.rank; d++) {
        if (view.strides[d] < span || (view.strides[d] == span && absorbed == d))
            absorbed = d + 1;
        span += (view.counts[d] - 1) * view.strides[d];
    }
    absorb(&view, absorbed);
    return view;
}

View heddle_view_of_range(intptr_t begin, intptr_t end)
{
    return end > begin ? (View){.begin = begin, .run = end - begin} : (View){0};
}

View heddle_view_of_area(const Area *area)
{
    if (area->rows == 1 || area->pitch == area->width)
        return heddle_view_of_range(area->begin, heddle_area_end(area));
    return (View){area->begin, area->width, 1, {area->rows}, {area->pitch}};
}

intptr_t heddle_view_end(const View *view)
{
    intptr_t end = view->begin + view->run;
    for (int d = 0; d < view->rank; d++)
        end += (view->counts[d] - 1) * view->strides[d];
    return end;
}

int64_t heddle_view_run_count(const View *view)
{
    int64_t count = view->run > 0;
    for (int d = 0; d < view->rank; d++)
        count *= view->counts[d];
    return count;
}

intptr_t heddle_view_run_at(const View *view, int64_t index)
{
    intptr_t address = view->begin;
    for (int d = 0; d + 1 < view->rank; d++) {
        address += index % view->counts[d] * view->strides[d];
        index /= view->counts[d];
    }
    return view->rank > 0 ? address + index * view->strides[view->rank - 1] : address;
}

int64_t heddle_view_bytes(const View *view)
{
    return view->run * heddle_view_run_count(view);
}

// How wide the view is in rows of this pitch. It may be more than the pitch.
static int64_t width_in_rows(const View *view, int64_t pitch)
{
    int64_t width = view->run;
    for (int d = 0; d < view->rank; d++)
        if (view->strides[d] % pitch != 0)
            width += (view->counts[d] - 1) * view->strides[d];
    return width;
}

static int64_t modulo(int64_t value, int64_t divisor)
{
    return (value % divisor + divisor) % divisor;
}

// Whether, in rows of one of the first view's strides, the two lie in different columns.
static bool lie_side_by_side(const View *first, const View *second)
{
    for (int d = 0; d < first->rank; d++) {
        int64_t pitch = first->strides[d];
        int64_t column = modulo(second->begin - first->begin, pitch);
        if (column >= width_in_rows(first, pitch) && column + width_in_rows(second, pitch) <= pitch)
            return true;
    }
    return false;
}

bool heddle_views_overlap(const View *first, const View *second)
{
    if (first->run == 0 || second->run == 0)
        return false;
    if (heddle_view_end(first) <= second->begin || heddle_view_end(second) <= first->begin)
        return false;
    return !lie_side_by_side(first, second) && !lie_side_by_side(second, first);
}

int64_t heddle_view_fine_stride(const View *view)
{
    int64_t run = view->run, fine = 0;
    for (int d = 0; d < view->rank && run < SHORT_RUN && view->strides[d] - run < SHORT_GAP; d++) {
        fine = view->strides[d];
        run += (view->counts[d] - 1) * view->strides[d];
    }
    return fine;
}

void heddle_view_fill_gaps(View *view, int64_t stride)
{
    int64_t count = 0;
    while (count < view->rank && view->strides[count] <= stride)
        count++;
    absorb(view, count);
}

static Area one_row(intptr_t begin, intptr_t end)
{
    return (Area){begin, end - begin, 1, 0};
}

Area heddle_view_area(const View *view, int64_t pitch)
{
    intptr_t end = heddle_view_end(view);
    int64_t width = pitch > 0 ? width_in_rows(view, pitch) : 0;
    if (width == 0 || width >= pitch)
        return one_row(view->begin, end);
    return (Area){view->begin, width, (end - view->begin - width) / pitch + 1, pitch};
}

intptr_t heddle_area_end(const Area *area)
{
    return area->begin + (area->rows - 1) * area->pitch + area->width;
}

bool heddle_area_holds(const Area *area, const View *view)
{
    if (view->run == 0)
        return true;
    if (area->width == 0 || view->begin < area->begin ||
        heddle_view_end(view) > heddle_area_end(area))
        return false;
    if (area->pitch == 0)
        return true;
    int64_t column = (view->begin - area->begin) % area->pitch;
    return column + width_in_rows(view, area->pitch) <= area->width;
}

Area heddle_area_join(const Area *first, const Area *second)
{
    if (first->width == 0 || second->width == 0)
        return first->width == 0 ? *second : *first;
    Area whole = one_row(LEAST(first->begin, second->begin),
                         GREATEST(heddle_area_end(first), heddle_area_end(second)));
    int64_t pitch = first->pitch;
    if (pitch == 0 || pitch != second->pitch)
        return whole;
    // The second lies to the right of the first or to its left, whichever gives less width.
    int64_t column = modulo(second->begin - first->begin, pitch);
    int64_t to_right = GREATEST(first->width, column + second->width);
    int64_t to_left = GREATEST(first->width + pitch - column, second->width);
    int64_t width = LEAST(to_right, to_left);
    if (width >= pitch)
        return whole;
    if (to_left < to_right)
        column -= pitch;
    int64_t row = (second->begin - first->begin - column) / pitch;
    int64_t top = LEAST(0, row), bottom = GREATEST(first->rows, row + second->rows);
    return (Area){first->begin + top * pitch + LEAST(0, column), width, bottom - top, pitch};
}
