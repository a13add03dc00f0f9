// Shares a launch out among devices. The points of a kernel are independent, so a cut is legal if
// the parts' written boxes stay apart, or meet only in arrays of which each part can have a copy.
// Of the legal schemes, the cost calculator takes the one that moves the fewest bytes.
#include "offload.h"

#include "calculator.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN_COST = 64, // Each run of a strided copy costs about as much as this many bytes
    MOST_REMEMBERED = 256,
};

typedef struct {
    const HeddleKernel *kernel;
    int device_count;
    uint64_t size_class;
    Scheme scheme;
} Remembered;

// Schemes that a thread has chosen. Keeping to them keeps the data where it is.
typedef struct SchemeMemory {
    int count, capacity;
    Remembered entries[];
} SchemeMemory;

void heddle_touch_box(const Offload *offload, const HeddleKernel *kernel, const HeddleValue *values,
                      HeddleFootprint *footprints)
{
    memset(footprints, 0, offload->array_count * sizeof *footprints);
    kernel->touch(values, footprints);
    heddle_tidy_footprints(offload->call->region, footprints);
    for (int i = 0; i < offload->array_count; i++) {
        const OffloadArray *array = &offload->arrays[i];
        heddle_footprint_bound(&footprints[i], &array->hull, &array->footprint.written,
                               array->grid.rank);
    }
}

static void touch_part(Offload *offload, const HeddleKernel *kernel, Part *part)
{
    heddle_touch_box(offload, kernel, part->values, part->footprints);
    for (int i = 0; i < offload->array_count; i++) {
        const HeddleFootprint *footprint = &part->footprints[i];
        part->read[i].run = part->written[i].run = 0;
        if (footprint->read.is_touched)
            part->read[i] = heddle_read_view(&offload->arrays[i], &footprint->read);
        if (footprint->written.is_touched)
            part->written[i] = heddle_written_view(&offload->arrays[i], &footprint->written);
    }
}

HeddleFootprint heddle_folded_footprint(const Offload *offload, int array)
{
    HeddleFootprint whole = {0};
    int rank = offload->arrays[array].grid.rank;
    for (int p = 0; p < offload->cut->part_count; p++) {
        const HeddleFootprint *own = &offload->cut->parts[p].footprints[array];
        if (!offload->cut->parts[p].has_points)
            continue;
        heddle_box_join(&whole.read, &own->read, rank);
        heddle_box_join(&whole.written, &own->written, rank);
        whole.folds = own->folds;
    }
    heddle_box_join(&whole.read, &whole.written, rank);
    return whole;
}

// Each copy is filled and then fetched.
static double folded_bytes(const Offload *offload, int array)
{
    HeddleFootprint whole = heddle_folded_footprint(offload, array);
    const Grid *grid = &offload->arrays[array].grid;
    return 2.0 * offload->cut->part_count * heddle_box_volume(&whole.read, grid->rank) * grid->size;
}

// Whether what one part writes to the first array meets what another writes to the second.
static bool writes_meet(const Offload *offload, int first, int second)
{
    const Part *parts = offload->cut->parts;
    if (!heddle_views_overlap(&offload->arrays[first].written, &offload->arrays[second].written))
        return false;
    intptr_t reach = INTPTR_MIN; // Parts usually rise through memory, and then one pass will do.
    for (int p = 0; p < offload->cut->part_count; p++) {
        const View *view = &parts[p].written[first];
        if (!parts[p].has_points || view->run == 0)
            continue;
        int rivals = first != second ? offload->cut->part_count : view->begin < reach ? p : 0;
        for (int q = 0; q < rivals; q++)
            if (q != p && parts[q].has_points &&
                heddle_views_overlap(view, &parts[q].written[second]))
                return true;
        reach = GREATEST(reach, heddle_view_end(view));
    }
    return false;
}

// Parts whose boxes meet may still write different elements, as with out[i] and out[n + i]. Each
// then changes a copy of the array, if that pays or is asked for, and no other name reaches the
// same memory.
static bool can_merge(const Offload *offload, const HeddleKernel *kernel, int array)
{
    const OffloadArray *arrays = offload->arrays;
    const DeviceModel *model = &offload->devices[0]->model;
    double bytes = folded_bytes(offload, array), parts = offload->cut->part_count;
    double saved = offload->launch_seconds * (1 - 1 / parts);
    const HeddleFootprint *footprint = &arrays[array].footprint;
    bool is_asked_for = offload->call->state->settings.device_count > 0 &&
                        !footprint->is_unbounded && !footprint->is_uncertain;
    bool pays = 2 * heddle_copy_seconds(&(Machine){.device = *model}, bytes) <= saved;
    if (!kernel->writes_apart || bytes / parts > model->memory / 2 || !(pays || is_asked_for))
        return false;
    View own = heddle_view_of(&arrays[array].grid, &arrays[array].hull);
    for (int i = 0; i < offload->array_count; i++) {
        View other = heddle_view_of(&arrays[i].grid, &arrays[i].hull);
        if (i != array && heddle_views_overlap(&own, &other))
            return false;
    }
    return true;
}

static bool are_parts_legal(Offload *offload, const HeddleKernel *kernel)
{
    const OffloadArray *arrays = offload->arrays;
    bool *is_folded = offload->cut->is_folded;
    for (int i = 0; i < offload->array_count; i++) {
        is_folded[i] = writes_meet(offload, i, i);
        if (is_folded[i] && arrays[i].grid.base % arrays[i].grid.size != 0)
            return false;
        if (is_folded[i] && heddle_folded_footprint(offload, i).folds == HEDDLE_NO_OPERATOR &&
            !can_merge(offload, kernel, i))
            return false;
        for (int j = 0; j < i; j++) {
            bool is_either_folded = is_folded[i] || is_folded[j];
            if (is_either_folded ? heddle_views_overlap(&arrays[i].written, &arrays[j].written)
                                 : writes_meet(offload, i, j))
                return false;
        }
    }
    return true;
}

// Sets the parts, and gives whether they may run.
static bool cut(Offload *offload, const HeddleKernel *kernel, const Scheme *scheme)
{
    const Call *call = offload->call;
    offload->cut->part_count = heddle_scheme_parts(scheme);
    for (int i = 0; i < offload->array_count; i++)
        offload->cut->is_folded[i] = false;
    for (int p = 0; p < offload->cut->part_count; p++) {
        Part *part = &offload->cut->parts[p];
        memcpy(part->values, call->values, call->region->value_count * sizeof *part->values);
        part->has_points = heddle_scheme_cut(scheme, offload->speeds, p, part->values);
        if (part->has_points && offload->tracks_launches)
            touch_part(offload, kernel, part);
    }
    return offload->cut->part_count == 1 || are_parts_legal(offload, kernel);
}

static HeddleBox part_box(const Offload *offload, int part, int array)
{
    return heddle_footprint_hull(&offload->cut->parts[part].footprints[array],
                                 offload->arrays[array].grid.rank);
}

// What a device must be sent, less what it holds from earlier calls or gets for earlier launches.
static double part_cost(const Offload *offload, int part, int index)
{
    const OffloadArray *array = &offload->arrays[index];
    HeddleBox box = part_box(offload, part, index), shared = box;
    View view = heddle_read_view(array, &box);
    if (view.run == 0)
        return 0;
    heddle_box_clip(&shared, &offload->needs[part][index], array->grid.rank);
    double missing = 1 - heddle_box_volume(&shared, array->grid.rank) /
                             heddle_box_volume(&box, array->grid.rank);
    double bytes = (double)heddle_view_bytes(&view);
    const Buffer *buffer =
        heddle_buffer_find(offload->call->thread->buffers, view.begin, heddle_view_end(&view));
    if (buffer != NULL) {
        int place = offload->devices[part]->place;
        missing =
            LEAST(missing, (double)heddle_ledger_missing(&buffer->ledger, &view, place) / bytes);
    }
    return missing * (bytes + (double)(heddle_view_run_count(&view) - 1) * RUN_COST);
}

static double cost_of_parts(const Offload *offload)
{
    double cost = 0;
    for (int i = 0; i < offload->array_count; i++) {
        bool is_folded = offload->cut->is_folded[i];
        cost += is_folded ? folded_bytes(offload, i) : 0;
        for (int p = 0; p < offload->cut->part_count && !is_folded; p++)
            cost += offload->cut->parts[p].has_points ? part_cost(offload, p, i) : 0;
    }
    return cost;
}

static double largest_part(const Offload *offload)
{
    double largest = 0;
    for (int p = 0; p < offload->cut->part_count; p++) {
        double bytes = 0;
        for (int i = 0; i < offload->array_count && offload->cut->parts[p].has_points; i++) {
            HeddleBox box = part_box(offload, p, i);
            bytes += heddle_box_volume(&box, offload->arrays[i].grid.rank) *
                     offload->arrays[i].grid.size;
        }
        largest = GREATEST(largest, bytes);
    }
    return largest;
}

static SchemeRow weigh(Offload *offload, const HeddleKernel *kernel, const Scheme *scheme)
{
    SchemeRow row = {*scheme, cut(offload, kernel, scheme), 0, 0};
    if (row.is_legal) {
        row.cost = cost_of_parts(offload);
        row.largest_bytes = largest_part(offload);
    }
    return row;
}

// A scheme whose parts fit their devices beats any whose parts do not.
static bool is_better(const Offload *offload, const SchemeRow *row, const SchemeRow *best)
{
    double memory = offload->devices[0]->model.memory;
    if (!row->is_legal || !best->is_legal)
        return row->is_legal;
    if (row->largest_bytes > memory || best->largest_bytes > memory)
        return row->largest_bytes < best->largest_bytes;
    return row->cost < best->cost;
}

// Uses as many devices as any legal scheme can.
static Scheme choose_scheme(Offload *offload, const HeddleKernel *kernel)
{
    Calculation *calculation = offload->call->calculation;
    SchemeRow best = {0};
    for (int parts = offload->device_count; parts > 1 && !best.is_legal; parts--) {
        Scheme schemes[MAX_SCHEMES];
        int count =
            heddle_list_schemes(offload->call->values, kernel->divisible_axes, parts, schemes);
        for (int i = 0; i < count; i++) {
            SchemeRow row = weigh(offload, kernel, &schemes[i]);
            best = is_better(offload, &row, &best) ? row : best;
            if (calculation != NULL)
                calculation->observe(calculation, &row, false);
        }
    }
    if (calculation != NULL)
        calculation->observe(calculation, &best, true);
    return best.scheme;
}

static Scheme find_scheme(Offload *offload, const HeddleKernel *kernel)
{
    Thread *thread = offload->call->thread;
    uint64_t size_class = heddle_size_key(kernel, offload->call->values);
    SchemeMemory *memory = thread->schemes;
    for (int i = 0; memory != NULL && i < memory->count; i++) {
        const Remembered *entry = &memory->entries[i];
        if (entry->kernel == kernel && entry->device_count == offload->device_count &&
            entry->size_class == size_class)
            return entry->scheme;
    }
    int count = memory != NULL ? memory->count : 0;
    if (memory == NULL || count == memory->capacity) {
        memory = heddle_reallocate(memory, sizeof *memory + (2 * count + 8) * sizeof(Remembered));
        memory->capacity = 2 * count + 8;
        thread->schemes = memory;
    }
    memory->count = count + 1;
    memory->entries[count] =
        (Remembered){kernel, offload->device_count, size_class, choose_scheme(offload, kernel)};
    return memory->entries[count].scheme;
}

void heddle_split_launch(Offload *offload, const HeddleKernel *kernel)
{
    if (heddle_recall_cut(offload, kernel))
        return;
    Scheme whole = {0};
    Scheme scheme = offload->device_count > 1 ? find_scheme(offload, kernel) : whole;
    if (!cut(offload, kernel, &scheme))
        cut(offload, kernel, &whole);
}

static void note_needs(HeddleLauncher *launcher, const HeddleKernel *kernel)
{
    Offload *offload = (Offload *)launcher;
    if (heddle_launch_is_empty(kernel, offload->call->values))
        return;
    int64_t cuts_made = offload->cuts_made;
    heddle_split_launch(offload, kernel);
    if (offload->cuts_made == cuts_made) // It repeats a launch.
        return;
    for (int i = 0; i < offload->array_count; i++) {
        bool is_folded = offload->cut->is_folded[i];
        for (int p = 0; p < offload->cut->part_count; p++) {
            if (!offload->cut->parts[p].has_points)
                continue;
            HeddleBox box = part_box(offload, p, i);
            heddle_box_join(&offload->needs[is_folded ? 0 : p][i], &box,
                            offload->arrays[i].grid.rank);
        }
    }
}

void heddle_rehearse(Offload *offload)
{
    // Nothing is forgotten during a call, so the real run cuts as the rehearsal did.
    SchemeMemory *memory = offload->call->thread->schemes;
    if (memory != NULL && memory->count > MOST_REMEMBERED)
        memory->count = 0;
    offload->launcher.launch = note_needs;
    offload->launcher.plan->run(offload->call->values, &offload->launcher);
}
