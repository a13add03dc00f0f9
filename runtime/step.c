// One launch of a plan on its devices: the copies that its parts need, and then the parts. Where
// it pays, each device starts on the interior of its part while its halos are still on their way.
#include "offload.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_EDGE = 32, // In points of an axis; it keeps the interior's rows aligned
    // Each part costs the host about this many launches when its edges run apart.
    LAUNCHES_WITH_EDGES = 5,
};

void heddle_note_failure(Offload *offload, Device *device)
{
    if (offload->failed == NULL && device != NULL && !heddle_device_works(device))
        offload->failed = device;
}

int heddle_place_of(const Offload *offload, int part, const OffloadArray *array)
{
    return part == 0 && array->is_in_place ? PLACE_HOST : offload->devices[part]->place;
}

static int add_accesses(Access *accesses, int place, const OffloadArray *array,
                        const HeddleFootprint *footprint, const View *read, const View *written)
{
    int count = 0;
    if (footprint->read.is_touched)
        accesses[count++] = (Access){place, ACCESS_READ, *read};
    if (written->run > 0) {
        double elements = heddle_box_volume(&footprint->written, array->grid.rank);
        bool has_gaps = (double)heddle_view_bytes(written) != elements * array->grid.size;
        bool fills = footprint->fills_written && !has_gaps;
        accesses[count++] = (Access){place, fills ? ACCESS_OVERWRITE : ACCESS_UPDATE, *written};
    }
    return count;
}

// What the launch in hand, or else the whole plan, does to one array.
static int list_accesses(const Offload *offload, int index, Access *accesses)
{
    const OffloadArray *array = &offload->arrays[index];
    int first_place = heddle_place_of(offload, 0, array), count = 0;
    if (!offload->tracks_launches) {
        View read = heddle_read_view(array, &array->footprint.read);
        return add_accesses(accesses, first_place, array, &array->footprint, &read,
                            &array->written);
    }
    if (offload->cut->is_folded[index]) {
        HeddleFootprint whole = heddle_folded_footprint(offload, index);
        View read = heddle_read_view(array, &whole.read),
             written = heddle_written_view(array, &whole.written);
        return add_accesses(accesses, first_place, array, &whole, &read, &written);
    }
    for (int p = 0; p < offload->cut->part_count; p++) {
        const Part *part = &offload->cut->parts[p];
        if (part->has_points)
            count +=
                add_accesses(accesses + count, heddle_place_of(offload, p, array), array,
                             &part->footprints[index], &part->read[index], &part->written[index]);
    }
    return count;
}

// Gives whether any copy is needed.
static bool plan_copies(Offload *offload)
{
    bool needs_copies = false;
    for (int i = 0; i < offload->array_count; i++) {
        OffloadArray *array = &offload->arrays[i];
        int count = 0;
        for (int j = i; j < offload->array_count && array->is_first_user; j++)
            if (offload->arrays[j].buffer == array->buffer)
                count += list_accesses(offload, j, offload->accesses + count);
        array->copies =
            count > 0 ? heddle_plan_transfer(array->buffer, offload->accesses, count) : NULL;
        needs_copies |= count > 0 && array->copies->copy_count > 0;
    }
    return needs_copies;
}

static void make_copies(Offload *offload)
{
    for (int i = 0; i < offload->array_count; i++) {
        const OffloadArray *array = &offload->arrays[i];
        if (array->copies != NULL)
            heddle_note_failure(offload,
                                heddle_transfer(array->buffer, array->copies,
                                                &offload->call->counts, &offload->uploading));
    }
}

void heddle_move_data(Offload *offload)
{
    if (plan_copies(offload))
        make_copies(offload);
}

void heddle_run_box(Offload *offload, int part, HeddleValue *values)
{
    const HeddleKernel *kernel = offload->cut->kernel;
    Device *device = offload->devices[part];
    Launch launch = {.call = offload->call,
                     .device = device,
                     .kernel = kernel,
                     .values = values,
                     .windows = offload->windows[part],
                     .boxes = offload->needs[part]};
    for (int axis = kernel->axis_count; axis < kernel->axis_count + kernel->sum_axis_count; axis++)
        launch.continues_sums |= values[2 * axis].i64 > offload->cut->values[2 * axis].i64;
    heddle_run_kernel(&launch);
    heddle_note_failure(offload, device);
    Part *own = &offload->cut->parts[part];
    own->steps = GREATEST(own->steps, launch.steps);
    own->threads = GREATEST(own->threads, launch.threads);
    own->scratch_bytes = GREATEST(own->scratch_bytes, launch.scratch_bytes);
}

// The host's own cores return only when they are done, so they start last.
static void run_parts(Offload *offload)
{
    for (int p = offload->cut->part_count - 1; p >= 0 && offload->failed == NULL; p--)
        if (offload->cut->parts[p].has_points)
            heddle_run_box(offload, p, offload->cut->parts[p].values);
}

// The launch's copies of an array's buffer, or NULL if there are none.
static const CopyPlan *copies_of(const Offload *offload, const OffloadArray *array)
{
    const OffloadArray *first = offload->arrays;
    while (first->buffer != array->buffer)
        first++;
    return first->copies != NULL && first->copies->copy_count > 0 ? first->copies : NULL;
}

// Whether a copy to the place lands on any of these bytes.
static bool is_arriving(const CopyPlan *plan, int place, const View *view)
{
    intptr_t end = heddle_view_end(view);
    for (const Copy *copy = plan->copies; copy < plan->copies + plan->copy_count; copy++) {
        if (copy->to != place || copy->area.begin >= end ||
            heddle_area_end(&copy->area) <= view->begin)
            continue;
        View arriving = heddle_view_of_area(&copy->area);
        if (heddle_views_overlap(view, &arriving))
            return true;
    }
    return false;
}

// A part's interior is its box less an edge along each cut.
static void find_interior(const Offload *offload, const HeddleKernel *kernel, Part *part)
{
    const HeddleValue *whole = offload->cut->values;
    HeddleValue *box = part->interior;
    memcpy(box, part->values, offload->call->region->value_count * sizeof *box);
    for (int at = 0; at < 2 * kernel->axis_count; at += 2) {
        int64_t edge = LEAST((box[at + 1].i64 - box[at].i64) / 4, WIDEST_EDGE);
        box[at].i64 += box[at].i64 > whole[at].i64 ? edge : 0;
        box[at + 1].i64 -= box[at + 1].i64 < whole[at + 1].i64 ? edge : 0;
    }
    HeddleFootprint footprints[GREATEST(offload->array_count, 1)];
    heddle_touch_box(offload, kernel, box, footprints);
    for (int i = 0; i < offload->array_count; i++)
        part->inside[i] = heddle_footprint_hull(&footprints[i], offload->arrays[i].grid.rank);
}

static bool interior_needs_copy(const Offload *offload, int part)
{
    for (int i = 0; i < offload->array_count; i++) {
        const OffloadArray *array = &offload->arrays[i];
        const CopyPlan *plan = copies_of(offload, array);
        if (plan == NULL)
            continue;
        View inside = heddle_view_of(&array->grid, &offload->cut->parts[part].inside[i]);
        if (is_arriving(plan, heddle_place_of(offload, part, array), &inside))
            return true;
    }
    return false;
}

// Peels the part's box down to its interior, one side at a time.
static void run_edges(Offload *offload, int part)
{
    int count = offload->call->region->value_count;
    const HeddleValue *interior = offload->cut->parts[part].interior;
    HeddleValue box[count];
    memcpy(box, offload->cut->parts[part].values, sizeof box);
    for (int side = 0; side < 2 * offload->cut->kernel->axis_count; side++) {
        if (box[side].i64 == interior[side].i64)
            continue;
        int opposite = side ^ 1;
        HeddleValue kept = box[opposite];
        box[opposite] = interior[side];
        heddle_run_box(offload, part, box);
        box[opposite] = kept;
        box[side] = interior[side];
    }
}

static void set_aside(const Offload *offload, bool is_aside)
{
    for (int d = 0; d < offload->device_count; d++)
        offload->devices[d]->backend->set_aside(offload->devices[d], is_aside);
}

// Edges cost launches, so on GPUs they run apart only while the host stays ahead of the devices.
static bool can_overlap(Offload *offload, const HeddleKernel *kernel)
{
    const Device *first = offload->devices[0];
    Cut *cut = offload->cut;
    int parts = cut->part_count;
    double queueing_seconds =
        first->runs_cpu_routines ? 0 : first->model.launch_seconds * LAUNCHES_WITH_EDGES * parts;
    if (parts == 1 || first->backend->set_aside == NULL ||
        offload->call->state->settings.tuning_path != NULL ||
        offload->launch_seconds / parts < queueing_seconds)
        return false;
    for (int p = 0; p < parts; p++)
        if (!cut->parts[p].has_points)
            return false;
    for (int p = 0; p < parts && !cut->has_interiors; p++)
        find_interior(offload, kernel, &cut->parts[p]);
    cut->has_interiors = true;
    for (int p = 0; p < parts; p++)
        if (interior_needs_copy(offload, p))
            return false;
    return true;
}

// Cores run a launch to its end, so their copies must be under way before it.
static void run_overlapped(Offload *offload)
{
    bool copies_first = offload->devices[0]->runs_cpu_routines;
    set_aside(offload, true);
    if (copies_first)
        make_copies(offload);
    for (int p = offload->cut->part_count - 1; p >= 0; p--)
        heddle_run_box(offload, p, offload->cut->parts[p].interior);
    if (!copies_first)
        make_copies(offload);
    set_aside(offload, false);
    for (int p = offload->cut->part_count - 1; p >= 0 && offload->failed == NULL; p--)
        run_edges(offload, p);
}

// Gives the bytes that the copies took on each device.
static int64_t run_folded(Offload *offload, int fold_count)
{
    Fold *folds = heddle_allocate(fold_count, sizeof *folds);
    int64_t bytes = 0;
    for (int i = 0, next = 0; next < fold_count; i++) {
        if (offload->cut->is_folded[i]) {
            heddle_fold_begin(offload, i, &folds[next]);
            bytes += folds[next++].span;
        }
    }
    run_parts(offload);
    for (int i = 0; i < fold_count; i++)
        heddle_fold_end(offload, &folds[i]);
    free(folds);
    return bytes;
}

void heddle_count_parts(Offload *offload, int64_t folded_bytes)
{
    Counts *counts = &offload->call->counts;
    int64_t steps = 0, threads = 0, devices = 0;
    for (int p = 0; p < offload->cut->part_count; p++) {
        Part *part = &offload->cut->parts[p];
        if (!part->has_points)
            continue;
        int64_t bytes = offload->slice_bytes[p] + part->scratch_bytes + folded_bytes;
        counts->peak_device_bytes = GREATEST(counts->peak_device_bytes, bytes);
        steps = GREATEST(steps, part->steps);
        threads += part->threads;
        devices++;
        part->steps = part->threads = part->scratch_bytes = 0;
    }
    counts->launches += steps;
    counts->threads = GREATEST(counts->threads, threads);
    counts->devices = GREATEST(counts->devices, devices);
}

void heddle_run_cut(Offload *offload)
{
    const HeddleKernel *kernel = offload->cut->kernel;
    int fold_count = 0;
    for (int i = 0; i < offload->array_count; i++)
        fold_count += offload->cut->is_folded[i];
    bool needs_copies = offload->tracks_launches && plan_copies(offload);
    int64_t folded_bytes = 0;
    if (needs_copies && fold_count == 0 && can_overlap(offload, kernel)) {
        run_overlapped(offload);
    } else {
        if (needs_copies)
            make_copies(offload);
        if (fold_count > 0)
            folded_bytes = run_folded(offload, fold_count);
        else
            run_parts(offload);
    }
    heddle_count_parts(offload, folded_bytes);
}

void heddle_run_launch(HeddleLauncher *launcher, const HeddleKernel *kernel)
{
    Offload *offload = (Offload *)launcher;
    if (offload->failed != NULL || heddle_launch_is_empty(kernel, offload->call->values) ||
        heddle_hold_launch(offload, kernel))
        return;
    heddle_split_launch(offload, kernel);
    heddle_run_cut(offload);
}
