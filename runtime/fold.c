// Sums and histograms over several devices. Each part folds into its own copy, which starts at the
// identity, so the array's own values count once. The host then folds the copies in a fixed order.
// An array with no operator is copied as it is, and the host keeps what a part changed.
#include "number.h"
#include "offload.h"

#include <stdlib.h>
#include <string.h>

static void upload(Offload *offload, Device *device, Spot to, char *from, int64_t bytes)
{
    device->backend->upload(device, to, (Spot){from, 0, 0}, bytes, 1);
    device->backend->wait(device);
    heddle_note_failure(offload, device);
}

static void download(Offload *offload, Device *device, char *to, Spot from, int64_t bytes)
{
    device->backend->download(device, (Spot){to, 0, 0}, from, bytes, 1);
    device->backend->wait(device);
    heddle_note_failure(offload, device);
}

void heddle_fold_begin(Offload *offload, int array, Fold *fold)
{
    const HeddleArray *type = &offload->call->region->arrays[array];
    HeddleFootprint whole = heddle_folded_footprint(offload, array);
    HeddleWindow window = offload->windows[0][array];
    Grid grid = heddle_window_grid(&window);
    fold->array = array;
    fold->view = heddle_view_of(&grid, &whole.read);
    fold->span = heddle_view_end(&fold->view) - fold->view.begin;
    fold->op = whole.folds;
    fold->start = heddle_allocate(fold->span, 1);
    if (fold->op == HEDDLE_NO_OPERATOR)
        download(offload, offload->devices[0], fold->start,
                 (Spot){window.memory, fold->view.begin, 0}, fold->span);
    for (int64_t at = 0; at < fold->span && fold->op != HEDDLE_NO_OPERATOR; at += type->size)
        heddle_number_store(type, fold->start + at, heddle_number_identity(type, fold->op));
    window.offset -= fold->view.begin;
    for (int p = 0; p < offload->cut->part_count; p++) {
        Device *device = offload->devices[p];
        fold->windows[p] = offload->windows[p][array];
        fold->needs[p] = offload->needs[p][array];
        if (!offload->cut->parts[p].has_points)
            continue;
        fold->blocks[p] = heddle_device_take(device, fold->span + 8);
        window.memory = fold->blocks[p].memory;
        if (window.memory == NULL)
            heddle_device_fail(device, "no room for a copy of '%s'", type->name);
        offload->windows[p][array] = window;
        offload->needs[p][array] = whole.read;
        upload(offload, device, (Spot){window.memory, 0, 0}, fold->start, fold->span);
    }
}

static void fold_copy(const HeddleArray *type, const Fold *fold, char *totals, char *copy)
{
    if (fold->op == HEDDLE_NO_OPERATOR) {
        heddle_merge_on_host((Spot){totals, 0, 0}, (Spot){copy, 0, 0}, (Spot){fold->start, 0, 0},
                             fold->span, 1, type->size);
        return;
    }
    for (int64_t run = 0; run < heddle_view_run_count(&fold->view); run++) {
        int64_t begin = heddle_view_run_at(&fold->view, run) - fold->view.begin;
        for (int64_t at = begin; at < begin + fold->view.run; at += type->size) {
            // What no part has touched may hold another type.
            if (memcmp(copy + at, fold->start + at, type->size) == 0)
                continue;
            HeddleValue total = heddle_number_load(type, totals + at);
            total = heddle_number_fold(type, fold->op, total, heddle_number_load(type, copy + at));
            heddle_number_store(type, totals + at, total);
        }
    }
}

static bool is_read(const Offload *offload, int array)
{
    for (const Part *part = offload->cut->parts;
         part < offload->cut->parts + offload->cut->part_count; part++)
        if (part->has_points && part->footprints[array].read.is_touched)
            return true;
    return false;
}

void heddle_fold_end(Offload *offload, Fold *fold)
{
    const HeddleArray *type = &offload->call->region->arrays[fold->array];
    char *totals = heddle_allocate(fold->span, 1), *copy = heddle_allocate(fold->span, 1);
    Spot home = {fold->windows[0].memory, fold->view.begin, 0};
    // A kernel that does not read the array replaces its one element.
    bool replaces = fold->op != HEDDLE_NO_OPERATOR && !is_read(offload, fold->array);
    // A copy that starts as the array travels both ways.
    int64_t traded = fold->op == HEDDLE_NO_OPERATOR ? 2 * fold->span : fold->span;
    download(offload, offload->devices[0], totals, home, fold->span);
    for (int p = 0; p < offload->cut->part_count; p++) {
        offload->windows[p][fold->array] = fold->windows[p];
        offload->needs[p][fold->array] = fold->needs[p];
        if (fold->blocks[p].memory == NULL)
            continue;
        download(offload, offload->devices[p], copy, (Spot){fold->blocks[p].memory, 0, 0},
                 fold->span);
        if (replaces)
            memcpy(totals, copy, fold->span);
        else
            fold_copy(type, fold, totals, copy);
        replaces = false;
        heddle_device_give(offload->devices[p], fold->blocks[p]);
        offload->call->counts.bytes_between_devices += p > 0 ? traded : 0;
    }
    upload(offload, offload->devices[0], home, totals, fold->span);
    free(fold->start);
    free(totals);
    free(copy);
}
