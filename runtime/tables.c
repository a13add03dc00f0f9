// Needs an array and its hull; follows its tables of pointers, and gives where its rows lie.
#include "call.h"

#include "residency.h"

#include <stdlib.h>

static int64_t length_of(HeddleRange range)
{
    return range.upper - range.lower;
}

// How many different values the first `depth` subscripts of a box take.
static int64_t count_choices(const HeddleBox *box, int depth)
{
    int64_t count = box->is_touched;
    for (int level = 0; level < depth && box->is_touched; level++)
        count *= length_of(box->ranges[level]);
    return count;
}

static void find_choice(const HeddleBox *box, int depth, int64_t index, int64_t *subscripts)
{
    for (int level = depth - 1; level > 0; level--) {
        subscripts[level] = box->ranges[level].lower + index % length_of(box->ranges[level]);
        index /= length_of(box->ranges[level]);
    }
    subscripts[0] = box->ranges[0].lower + index;
}

// The pointer that the first `depth` subscripts lead to.
static intptr_t follow(const CallArray *array, int depth, const int64_t *subscripts)
{
    intptr_t pointer = (intptr_t)array->rows;
    for (int level = 0; level < depth; level++) {
        HeddleTable table = array->tables[level];
        pointer = ((const intptr_t *)pointer)[subscripts[level] * table.step + table.offset];
    }
    return pointer;
}

static intptr_t follow_choice(const CallArray *array, const HeddleBox *box, int depth,
                              int64_t index)
{
    int64_t subscripts[HEDDLE_MAX_TABLE_DEPTH] = {0};
    find_choice(box, depth, index, subscripts);
    return follow(array, depth, subscripts);
}

int64_t heddle_table_count(const CallArray *array, int level)
{
    return count_choices(&array->hull, level);
}

View heddle_table_view(const CallArray *array, int level, int64_t index)
{
    HeddleTable table = array->tables[level];
    intptr_t first = follow_choice(array, &array->hull, level, index);
    Grid grid = {first + table.offset * (intptr_t)sizeof first, sizeof first, 1, {table.step}};
    return heddle_view_of(&grid, &(HeddleBox){true, {array->hull.ranges[level]}});
}

intptr_t heddle_element_address(const CallArray *array, const int64_t *subscripts)
{
    intptr_t row = array->has_uneven_rows ? follow(array, array->table_depth, subscripts) : 0;
    return row + heddle_grid_address(&array->grid, subscripts);
}

int64_t heddle_piece_count(const CallArray *array, const HeddleBox *box)
{
    return count_choices(box, array->has_uneven_rows ? array->table_depth : 0);
}

View heddle_piece(const CallArray *array, const HeddleBox *box, int64_t index)
{
    View view = heddle_view_of(&array->grid, box);
    if (array->has_uneven_rows)
        view.begin += follow_choice(array, box, array->table_depth, index);
    return view;
}

void heddle_piece_subscripts(const CallArray *array, const HeddleBox *box, int64_t index,
                             int64_t *subscripts)
{
    find_choice(box, array->table_depth, index, subscripts);
}

static double count_rows(const HeddleBox *box, int depth)
{
    return depth > 0 ? heddle_box_volume(box, depth) : 0;
}

double heddle_row_count(const Call *call)
{
    double count = 0;
    for (int i = 0; i < call->region->array_count; i++) {
        const HeddleFootprint *footprint = &call->footprints[i];
        int depth = footprint->is_unbounded ? 0 : call->region->arrays[i].table_depth;
        count +=
            GREATEST(count_rows(&footprint->read, depth), count_rows(&footprint->written, depth));
    }
    return count;
}

static bool is_address(intptr_t pointer)
{
    return (uintptr_t)pointer < (uintptr_t)1 << 57;
}

// A hull has corners that the source never visits, so an inner table may not be there at all.
static bool read_tables(Call *call, int index)
{
    const CallArray *array = &call->arrays[index];
    bool is_uncertain =
        call->footprints[index].is_uncertain || call->region->arrays[index].is_read_ahead;
    for (int level = 0; level <= array->table_depth; level++) {
        for (int64_t table = 0; table < heddle_table_count(array, level); table++) {
            if (!is_address(follow_choice(array, &array->hull, level, table)))
                return false;
            if (level == array->table_depth)
                continue;
            View view = heddle_table_view(array, level, table);
            if ((is_uncertain || level > 0) &&
                !heddle_is_readable(view.begin, heddle_view_end(&view), true))
                return false;
            heddle_acquire_view(call->thread, &view, ACCESS_READ);
        }
    }
    return true;
}

// The grid that the first rows suggest. A pair of rows is evenly spaced, however far apart they
// are, so that suggests nothing.
static bool guess_grid(const CallArray *array, Grid *grid)
{
    int depth = array->table_depth;
    intptr_t first = grid->base = follow_choice(array, &array->hull, depth, 0);
    int64_t rows_apart = 1;
    for (int level = depth - 1; level >= 0; level--) {
        HeddleRange range = array->hull.ranges[level];
        if (length_of(range) <= 2)
            return false;
        int64_t spacing = follow_choice(array, &array->hull, depth, rows_apart) - first;
        if (spacing % grid->size != 0)
            return false;
        grid->strides[level] = spacing / grid->size;
        grid->base =
            (intptr_t)((uintptr_t)grid->base - (uintptr_t)range.lower * (uintptr_t)spacing);
        rows_apart *= length_of(range);
    }
    return heddle_grid_holds(grid, &array->hull);
}

static bool has_rows_of(const CallArray *array, const Grid *grid)
{
    int depth = array->table_depth;
    for (int64_t row = 0; row < count_choices(&array->hull, depth); row++) {
        int64_t subscripts[HEDDLE_MAX_RANK] = {0};
        find_choice(&array->hull, depth, row, subscripts);
        if (follow(array, depth, subscripts) != heddle_grid_address(grid, subscripts))
            return false;
    }
    // Short gaps travel with the rows, but those between allocations are not the program's.
    View whole = heddle_view_of(grid, &array->hull);
    int64_t row_bytes = llabs(grid->strides[depth - 1]) * grid->size;
    if (row_bytes > 0 && heddle_view_fine_stride(&whole) >= row_bytes)
        return false;
    // Nor must inner tables that were allocated between the rows travel with them.
    intptr_t table = heddle_table_view(array, depth - 1, depth > 1).begin;
    return depth == 1 || table < whole.begin || table >= heddle_view_end(&whole);
}

bool heddle_locate_rows(Call *call, int index)
{
    const HeddleArray *info = &call->region->arrays[index];
    CallArray *array = &call->arrays[index];
    array->rows = call->layouts[index].base;
    array->table_depth = info->table_depth;
    array->tables = info->tables;
    if (array->is_on_device)
        return heddle_refuse(call, "the row table '%s' is on a device", info->name);
    if (heddle_box_volume(&array->hull, info->table_depth) > INT32_MAX || !read_tables(call, index))
        return heddle_refuse(call, "the rows of '%s' cannot be found", info->name);
    array->grid.base = 0;
    for (int level = 0; level < info->table_depth; level++)
        array->grid.strides[level] = 0;
    Grid even = array->grid;
    array->has_uneven_rows = !guess_grid(array, &even) || !has_rows_of(array, &even);
    if (!array->has_uneven_rows)
        array->grid = even;
    return true;
}
