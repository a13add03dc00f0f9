// A device takes an array as one window, so the scattered rows of a row table are gathered into one
// block on the way there, and what changed in it is stored to them afterwards.
#include "offload.h"

#include <stdlib.h>
#include <string.h>

static bool is_same_table(const Call *call, int first, int second)
{
    const CallArray *a = &call->arrays[first], *b = &call->arrays[second];
    return a->rows == b->rows && a->table_depth == b->table_depth &&
           memcmp(a->tables, b->tables, a->table_depth * sizeof *a->tables) == 0 &&
           a->grid.size == b->grid.size && a->grid.rank == b->grid.rank &&
           memcmp(a->grid.strides, b->grid.strides, sizeof a->grid.strides) == 0 &&
           memcmp(a->hull.ranges, b->hull.ranges, a->grid.rank * sizeof(HeddleRange)) == 0;
}

static bool is_written(const Offload *offload, int array)
{
    for (int i = 0; i < offload->array_count; i++)
        if (offload->call->footprints[i].written.is_touched &&
            is_same_table(offload->call, array, i))
            return true;
    return false;
}

bool heddle_gather_rows(Offload *offload, int array)
{
    const CallArray *source = &offload->call->arrays[array];
    OffloadArray *target = &offload->arrays[array];
    for (int i = 0; i < array; i++) {
        if (is_same_table(offload->call, array, i)) {
            target->grid = offload->arrays[i].grid;
            return true;
        }
    }
    View row = heddle_view_of(&source->grid, &source->hull);
    int64_t rows = heddle_piece_count(source, &source->hull);
    int64_t width = heddle_view_end(&row) - row.begin, pitch = (width + 15) / 16 * 16;
    Gathered *gathered = &target->gathered;
    heddle_scatter_rows(offload, array, false); // Those of an earlier try at placing the arrays
    *gathered = (Gathered){.memory = calloc(rows, pitch), .bytes = rows * pitch};
    if (gathered->memory == NULL)
        return false;
    for (int64_t index = 0; index < rows; index++) {
        View piece = heddle_piece(source, &source->hull, index);
        for (int64_t run = 0; run < heddle_view_run_count(&piece); run++) {
            intptr_t address = heddle_view_run_at(&piece, run);
            memcpy(gathered->memory + index * pitch + (address - piece.begin), (void *)address,
                   piece.run);
        }
    }
    target->grid.base = (intptr_t)gathered->memory - row.begin;
    for (int level = source->table_depth - 1; level >= 0; level--) {
        HeddleRange range = source->hull.ranges[level];
        target->grid.strides[level] = pitch / target->grid.size;
        target->grid.base -= range.lower * pitch;
        pitch *= range.upper - range.lower;
    }
    if (!is_written(offload, array))
        return true;
    gathered->original = malloc(gathered->bytes);
    if (gathered->original != NULL)
        memcpy(gathered->original, gathered->memory, gathered->bytes);
    return gathered->original != NULL;
}

void heddle_scatter_rows(Offload *offload, int array, bool stores)
{
    const CallArray *source = &offload->call->arrays[array];
    const Gathered *gathered = &offload->arrays[array].gathered;
    int64_t rows = stores && gathered->original ? heddle_piece_count(source, &source->hull) : 0;
    for (int64_t index = 0; index < rows; index++) {
        View piece = heddle_piece(source, &source->hull, index);
        int64_t at = index * (gathered->bytes / rows);
        heddle_merge_on_host((Spot){NULL, piece.begin, 0}, (Spot){gathered->memory, at, 0},
                             (Spot){gathered->original, at, 0},
                             heddle_view_end(&piece) - piece.begin, 1, source->grid.size);
    }
    free(gathered->memory);
    free(gathered->original);
}
