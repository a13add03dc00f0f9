// Kernels swap the contents of rows where the source swaps their pointers, and note the order in an
// array that lives here. This gives each row its contents back, and the table that order.
#include "call.h"

#include "residency.h"

#include <stdlib.h>
#include <string.h>

// The index of the array that holds the order, or -1.
static int find_order(const HeddleRegion *region)
{
    for (int i = 0; i < region->array_count; i++)
        if (region->arrays[i].orders > 0)
            return i;
    return -1;
}

bool heddle_swaps_rows(const HeddleRegion *region, int index)
{
    int order = find_order(region);
    return order >= 0 && region->arrays[order].orders == index + 1;
}

bool heddle_start_row_order(Call *call)
{
    int index = find_order(call->region);
    if (index < 0 || !call->footprints[index].written.is_touched)
        return true;
    if (call->state->settings.checks)
        return heddle_refuse(call, "HEDDLE_CHECK cannot follow swaps of row pointers");
    HeddleFootprint *footprint = &call->footprints[index];
    footprint->read = footprint->written;
    HeddleRange rows = footprint->written.ranges[0];
    size_t bytes = sizeof *call->row_order * (size_t)(rows.upper - rows.lower);
    call->row_order = malloc(bytes);
    if (call->row_order == NULL)
        return heddle_refuse(call, "there is no room for the order of its rows");
    // A resident array's box may overhang this memory.
    heddle_acquire(call->row_order, bytes, true);
    for (int64_t row = rows.lower; row < rows.upper; row++)
        call->row_order[row - rows.lower] = row;
    call->arrays[index].grid.base =
        (intptr_t)call->row_order - rows.lower * (intptr_t)sizeof *call->row_order;
    call->layouts[index].base = (void *)call->arrays[index].grid.base;
    return true;
}

// Each cycle of the order moves round by one row, through `held`.
static void move_cycle(char **table, int64_t *order, HeddleRange bytes, char *held, int64_t first)
{
    size_t length = (size_t)(bytes.upper - bytes.lower);
    char *first_row = table[first];
    int64_t at = first;
    memcpy(held, first_row + bytes.lower, length);
    for (int64_t next = order[at]; next != first; at = next, next = order[at]) {
        memcpy(held + length, table[next] + bytes.lower, length);
        memcpy(table[next] + bytes.lower, held, length);
        memcpy(held, held + length, length);
        table[at] = table[next];
        order[at] = at;
    }
    memcpy(first_row + bytes.lower, held, length);
    table[at] = first_row;
    order[at] = at;
}

static void apply_order(const Call *call, int index)
{
    int matrix = call->region->arrays[index].orders - 1;
    const HeddleArray *info = &call->region->arrays[matrix];
    HeddleRange rows = call->footprints[index].written.ranges[0];
    HeddleRange columns = call->layouts[index].swapped;
    HeddleRange bytes = {columns.lower * info->size,
                         GREATEST(columns.lower, columns.upper) * info->size};
    char **table = (char **)call->layouts[matrix].base + info->tables[0].offset;
    int64_t *order = call->layouts[index].base;
    char *held = heddle_allocate(2, (size_t)(bytes.upper - bytes.lower) + 1);
    for (int64_t row = rows.lower; row < rows.upper; row++)
        if (order[row] != row)
            move_cycle(table, order, bytes, held, row);
    free(held);
}

void heddle_finish_row_order(Call *call, bool has_run)
{
    if (call->row_order == NULL)
        return;
    heddle_give_back(call->thread, true);
    if (has_run)
        apply_order(call, find_order(call->region));
    free(call->row_order);
    call->row_order = NULL;
}
