// Finds what each device needs of a call's arrays, and makes room for it.
#include "offload.h"

#include "residency.h"

#include <string.h>

enum {
    // On one device, a plan with more launches than this has its copies planned once, not for each.
    MOST_TRACKED_LAUNCHES = 32
};

// Temporaries are tracked at addresses from here, which no program has.
static const intptr_t TEMPORARY_ADDRESSES = (intptr_t)1 << 60;
static const intptr_t TEMPORARY_SPACING = (intptr_t)1 << 48;

static const HeddleArray *info_of(const Offload *offload, int array)
{
    return &offload->call->region->arrays[array];
}

View heddle_read_view(const OffloadArray *array, const HeddleBox *box)
{
    View view = heddle_view_of(&array->grid, box);
    heddle_view_fill_gaps(&view, heddle_view_fine_stride(&view));
    return view;
}

View heddle_written_view(const OffloadArray *array, const HeddleBox *box)
{
    View view = heddle_view_of(&array->grid, box);
    int64_t fine_stride = heddle_view_fine_stride(&view);
    heddle_view_fill_gaps(&view, LEAST(fine_stride, array->written.run - 1));
    return view;
}

static bool describe_array(Offload *offload, int index, const HeddleFootprint *footprint)
{
    const HeddleArray *info = info_of(offload, index);
    OffloadArray *array = &offload->arrays[index];
    array->grid = offload->call->arrays[index].grid;
    array->footprint = *footprint;
    array->fixed_strides =
        offload->devices[0]->runs_cpu_routines ? info->cpu_fixed_strides : info->gpu_fixed_strides;
    // The source's boxes have passed the guard, and may be the inspector's.
    if (!info->is_temporary)
        heddle_footprint_bound(&array->footprint, &offload->call->arrays[index].hull,
                               &offload->call->footprints[index].written, info->rank);
    array->hull = heddle_footprint_hull(&array->footprint, info->rank);
    if (info->is_temporary) {
        int64_t bytes = heddle_grid_pack(&array->grid, &array->hull, array->fixed_strides);
        array->grid.base += TEMPORARY_ADDRESSES + index * TEMPORARY_SPACING;
        if (bytes < 0 || bytes >= TEMPORARY_SPACING / 2)
            return false;
    } else if (offload->call->arrays[index].has_uneven_rows &&
               !heddle_gather_rows(offload, index)) {
        return false;
    }
    array->written = heddle_view_of(&array->grid, &array->footprint.written);
    int64_t fine_stride = heddle_view_fine_stride(&array->written);
    heddle_view_fill_gaps(&array->written, fine_stride);
    array->footprint.fills_written &= fine_stride == 0;
    return true;
}

static bool describe_arrays(Offload *offload)
{
    Call *call = offload->call;
    HeddleFootprint footprints[offload->array_count];
    memset(footprints, 0, sizeof footprints);
    offload->launcher.plan->touch(call->values, footprints);
    heddle_tidy_footprints(call->region, footprints);
    for (int i = 0; i < offload->array_count; i++)
        if (!describe_array(offload, i, &footprints[i]))
            return heddle_refuse(call, "there is no room for '%s'", info_of(offload, i)->name);
    return true;
}

// Buffers that are swapped from call to call take turns at needing a halo. Room for it now saves
// growing the slice then.
static void allow_for_swaps(const Offload *offload, HeddleBox *needs)
{
    for (int i = 0; i < offload->array_count; i++) {
        const Grid *grid = &offload->arrays[i].grid;
        double most = 1.25 * heddle_box_volume(&needs[i], grid->rank);
        for (int j = 0; j < offload->array_count && needs[i].is_touched; j++) {
            const Grid *other = &offload->arrays[j].grid;
            if (i == j || other->size != grid->size || other->rank != grid->rank ||
                memcmp(other->strides, grid->strides, sizeof grid->strides) != 0)
                continue;
            HeddleBox joined = needs[i];
            heddle_box_join(&joined, &needs[j], grid->rank);
            if (heddle_box_volume(&joined, grid->rank) <= most)
                needs[i] = joined;
        }
    }
}

static void find_needs(Offload *offload)
{
    HeddleCost cost = {0};
    offload->launcher.plan->estimate(offload->call->values, &cost);
    offload->tracks_launches = offload->device_count > 1 || cost.launches <= MOST_TRACKED_LAUNCHES;
    offload->is_one_launch = cost.launches <= 1;
    if (offload->device_count > 1) {
        Machine machine = {.device = offload->devices[0]->model};
        Work work = {.device = &cost, .uses_doubles = heddle_uses_doubles(offload->call->region)};
        offload->launch_seconds =
            heddle_device_seconds(&machine, &work, 1) / GREATEST(cost.launches, 1);
        heddle_rehearse(offload);
    }
    for (int i = 0; i < offload->array_count && offload->device_count == 1; i++)
        offload->needs[0][i] = offload->arrays[i].hull;
}

static bool is_tracked(const Offload *offload, int array)
{
    return offload->arrays[array].hull.is_touched && !offload->call->arrays[array].is_on_device;
}

// Covering one array may replace the buffer of another, so they are looked up afterwards.
static void find_buffers(Offload *offload)
{
    Thread *thread = offload->call->thread;
    for (int i = 0; i < offload->array_count; i++) {
        View view = heddle_view_of(&offload->arrays[i].grid, &offload->arrays[i].hull);
        offload->arrays[i].begin = view.begin;
        if (!is_tracked(offload, i))
            continue;
        Buffer *buffer = heddle_buffer_cover(thread, view.begin, heddle_view_end(&view),
                                             info_of(offload, i)->is_temporary);
        // Rows may have been gathered in free memory that a resident array's box overhangs.
        if (offload->call->arrays[i].has_uneven_rows)
            heddle_buffer_fetch(buffer, &view, ACCESS_OVERWRITE);
    }
    for (int i = 0; i < offload->array_count; i++) {
        if (!is_tracked(offload, i))
            continue;
        Buffer *buffer = heddle_buffer_find(thread->buffers, offload->arrays[i].begin,
                                            offload->arrays[i].begin + 1);
        offload->arrays[i].is_first_user = buffer->call_counts == NULL;
        buffer->call_counts = &offload->call->counts;
        buffer->call_counts->bytes_to_device += buffer->early_bytes;
        buffer->early_bytes = 0;
        buffer->ledger.prefers_peers = offload->are_peers;
        buffer->is_local |= buffer->is_temporary || info_of(offload, i)->is_cell ||
                            offload->call->arrays[i].has_uneven_rows;
        offload->arrays[i].buffer = buffer;
    }
}

bool heddle_stays(const Offload *offload, const Buffer *buffer)
{
    Thread *thread = offload->call->thread;
    return thread->originals == 0 && heddle_may_stay(thread, buffer);
}

// Whether the first device is the host's own cores, and may use the program's memory as it is. What
// it writes there must be final, so the call must be one launch that leaves no gaps.
static bool may_use_in_place(const Offload *offload, const Buffer *buffer)
{
    if (!offload->devices[0]->runs_cpu_routines || buffer == NULL || buffer->is_local ||
        buffer->is_dirty || heddle_stays(offload, buffer))
        return false;
    for (int i = 0; i < offload->array_count; i++) {
        const OffloadArray *array = &offload->arrays[i];
        if (array->buffer == buffer && array->written.run > 0 &&
            !(offload->is_one_launch && array->footprint.fills_written))
            return false;
    }
    return true;
}

static bool reserve_slices(Offload *offload)
{
    find_buffers(offload);
    for (int i = 0; i < offload->array_count; i++)
        offload->arrays[i].is_in_place = may_use_in_place(offload, offload->arrays[i].buffer);
    for (int d = 0; d < offload->device_count; d++) {
        HeddleBox wanted[GREATEST(offload->array_count, 1)];
        memcpy(wanted, offload->needs[d], offload->array_count * sizeof *wanted);
        if (offload->call->thread->scope != NULL)
            allow_for_swaps(offload, wanted);
        for (int i = 0; i < offload->array_count; i++) {
            const OffloadArray *array = &offload->arrays[i];
            if (array->buffer != NULL && wanted[i].is_touched && !(d == 0 && array->is_in_place))
                heddle_buffer_want(array->buffer, offload->devices[d], &array->grid, &wanted[i],
                                   array->fixed_strides);
        }
    }
    bool has_room = true;
    for (int i = 0; i < offload->array_count; i++)
        if (offload->arrays[i].is_first_user)
            has_room &= heddle_buffer_reserve(offload->arrays[i].buffer);
    return has_room;
}

// If the devices are full, all that this thread keeps on them goes home, and it tries once more.
static bool make_room(Offload *offload)
{
    Call *call = offload->call;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (reserve_slices(offload))
            return true;
        while (call->thread->buffers != NULL)
            heddle_buffer_drop(call->thread, call->thread->buffers, true);
        for (int i = 0; i < offload->array_count; i++) {
            offload->arrays[i].buffer = NULL;
            offload->arrays[i].is_first_user = false;
        }
        for (int d = 0; d < offload->device_count; d++)
            heddle_device_empty(offload->devices[d]);
    }
    const Device *device = offload->devices[0];
    call->lacks_room = true;
    return heddle_refuse(call, "its arrays do not fit in the %.0f bytes of %d %s device%s (%s)",
                         device->model.memory * offload->device_count, offload->device_count,
                         device->backend->name, offload->device_count > 1 ? "s" : "", device->name);
}

bool heddle_place_arrays(Offload *offload, int64_t tile_room)
{
    int slot = offload->launcher.plan->tile_room_slot;
    if (slot > 0)
        offload->call->values[slot].i64 = tile_room;
    if (!describe_arrays(offload))
        return false;
    find_needs(offload);
    return make_room(offload);
}
