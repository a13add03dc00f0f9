// Runs a call's plan on one or more devices: finds what each needs, makes room, and has step.c
// make the launches. No result of a GPU reaches the host until every kernel has succeeded.
#include "offload.h"

#include "residency.h"

#include <assert.h>
#include <stdlib.h>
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

// The source's boxes have passed the guard, and may be the inspector's, so they bound the plan's.
static void bound_by_source(HeddleFootprint *footprint, const Call *call, int array)
{
    const HeddleFootprint *source = &call->footprints[array];
    const HeddleBox *hull = &call->arrays[array].hull;
    int rank = call->arrays[array].grid.rank;
    if (footprint->is_unbounded) {
        footprint->read = footprint->read.is_touched ? *hull : footprint->read;
        footprint->written = footprint->written.is_touched ? source->written : footprint->written;
    }
    heddle_box_clip(&footprint->read, hull, rank);
    heddle_box_clip(&footprint->written, &source->written, rank);
}

static bool describe_array(Offload *offload, int index, const HeddleFootprint *footprint)
{
    const HeddleArray *info = info_of(offload, index);
    OffloadArray *array = &offload->arrays[index];
    array->grid = offload->call->arrays[index].grid;
    array->footprint = *footprint;
    array->fixed_strides =
        offload->devices[0]->runs_cpu_routines ? info->cpu_fixed_strides : info->gpu_fixed_strides;
    if (!info->is_temporary)
        bound_by_source(&array->footprint, offload->call, index);
    array->hull = array->footprint.read;
    heddle_box_join(&array->hull, &array->footprint.written, info->rank);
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
        if (is_tracked(offload, i))
            heddle_buffer_cover(thread, view.begin, heddle_view_end(&view),
                                info_of(offload, i)->is_temporary);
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

static bool stays(const Offload *offload, const Buffer *buffer)
{
    Thread *thread = offload->call->thread;
    return thread->originals == 0 && heddle_may_stay(thread, buffer);
}

// Whether the first device is the host's own cores, and may use the program's memory as it is. What
// it writes there must be final, so the call must be one launch that leaves no gaps.
static bool may_use_in_place(const Offload *offload, const Buffer *buffer)
{
    if (!offload->devices[0]->runs_cpu_routines || buffer == NULL || buffer->is_local ||
        buffer->is_dirty || stays(offload, buffer))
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

static bool stays_current_on_host(const Offload *offload, int index)
{
    const Buffer *buffer = offload->arrays[index].buffer;
    return buffer != NULL && !buffer->is_dirty && !buffer->is_local &&
           buffer->loan.begin == buffer->loan.end && offload->call->calculation == NULL;
}

static void make_windows(Offload *offload, int index)
{
    const Device *device = offload->devices[index];
    for (int i = 0; i < offload->array_count; i++) {
        const OffloadArray *array = &offload->arrays[i];
        const HeddleBox *need = &offload->needs[index][i];
        HeddleWindow *window = &offload->windows[index][i];
        Grid grid = array->grid;
        bool is_in_place =
            offload->call->arrays[i].is_on_device || (index == 0 && array->is_in_place);
        grid.base = is_in_place ? grid.base : 0;
        if (array->buffer != NULL && need->is_touched && !is_in_place)
            *window = heddle_buffer_window(array->buffer, device, &array->grid, need,
                                           array->fixed_strides);
        else
            *window = heddle_window(NULL, &grid, array->fixed_strides);
        window->on_host = stays_current_on_host(offload, i) ? &array->grid : NULL;
        if (offload->arrays[i].is_first_user)
            offload->slice_bytes[index] +=
                heddle_slice_bytes(&array->buffer->slices[device->place]);
    }
}

static void prepare_writes(Offload *offload, int index)
{
    const OffloadArray *array = &offload->arrays[index];
    Buffer *buffer = array->buffer;
    if (buffer == NULL || array->written.run == 0)
        return;
    buffer->is_dirty = true;
    buffer->producer = offload->call->record;
    buffer->granule = LEAST(buffer->granule, array->grid.size);
    const Thread *thread = offload->call->thread;
    if (array->footprint.fills_written || buffer->is_local || offload->call->calculation != NULL ||
        (thread->keeps != NULL && thread->keeps(buffer)))
        return;
    heddle_buffer_settle(buffer);
    Access snapshot = {PLACE_SNAPSHOT, ACCESS_READ, array->written};
    heddle_transfer(buffer, heddle_plan_transfer(buffer, &snapshot, 1), &offload->call->counts,
                    &offload->uploading);
}

// A call whose data all stays, and came from no host memory, returns while its kernels still run.
static bool must_wait(const Offload *offload)
{
    const Call *call = offload->call;
    for (int i = 0; i < offload->array_count; i++) {
        const Buffer *buffer = offload->arrays[i].buffer;
        if (buffer != NULL && !buffer->is_temporary && !stays(offload, buffer))
            return true;
    }
    return offload->uploading != 0 || call->state->settings.statistics_path != NULL ||
           (call->cuda_owner >= 0 && !call->thread->has_stream);
}

// Host code does not acquire a named scalar. One that a region reaches by a pointer may lie within
// a larger buffer that stays, so it is uploaded afresh and fetched at once.
static void fetch_scalars(const Offload *offload, AccessKind kind)
{
    const Thread *thread = offload->call->thread;
    if (thread->scope == NULL || thread->keeps != NULL)
        return;
    for (int i = 0; i < offload->array_count; i++) {
        const OffloadArray *array = &offload->arrays[i];
        View view = heddle_view_of(&array->grid, &array->hull);
        if (array->buffer != NULL && !array->buffer->is_local &&
            heddle_view_bytes(&view) <= (int64_t)sizeof(HeddleValue))
            heddle_buffer_fetch(array->buffer, &view, kind);
    }
}

static void prepare_downloads(const Offload *offload)
{
    for (int i = 0; i < offload->array_count; i++) {
        Buffer *buffer = offload->arrays[i].buffer;
        if (!offload->arrays[i].is_first_user || !buffer->is_dirty || buffer->is_local ||
            stays(offload, buffer) || offload->call->region->arrays[i].is_dead_after)
            continue;
        View whole = heddle_view_of_range(buffer->begin, buffer->end);
        heddle_prepare_fetch(buffer, &whole);
    }
}

// Gives whether the host's memory held all the data before the run.
static bool run_plan(Offload *offload)
{
    Call *call = offload->call;
    bool can_recover = call->cuda_owner < 0 && !offload->devices[0]->runs_cpu_routines;
    for (int i = 0; i < offload->array_count; i++)
        can_recover &= offload->arrays[i].buffer == NULL ? !call->arrays[i].is_on_device
                                                         : !offload->arrays[i].buffer->is_dirty;
    fetch_scalars(offload, ACCESS_UPDATE);
    for (int i = 0; i < offload->array_count; i++)
        prepare_writes(offload, i);
    for (int d = 0; d < offload->device_count; d++)
        make_windows(offload, d);
    if (!offload->tracks_launches)
        heddle_move_data(offload);
    if (call->cuda_owner >= 0)
        heddle_cuda_follow_stream(offload->devices[0], call->thread->stream);
    offload->launcher.launch = heddle_run_launch;
    offload->launcher.plan->run(call->values, &offload->launcher);
    if (call->cuda_owner >= 0)
        heddle_cuda_lead_stream(offload->devices[0], call->thread->stream);
    if (offload->failed == NULL && call->calculation == NULL)
        prepare_downloads(offload);
    if (offload->failed != NULL || must_wait(offload))
        heddle_note_failure(offload, heddle_wait(offload->places));
    return can_recover;
}

static void release_arrays(Offload *offload, bool has_run)
{
    if (has_run)
        fetch_scalars(offload, ACCESS_READ);
    for (int i = 0; i < offload->array_count && has_run; i++) {
        const OffloadArray *array = &offload->arrays[i];
        const HeddleArray *info = info_of(offload, i);
        if (info->is_dead_after && !info->is_temporary && info->family == 0 && array->buffer)
            heddle_buffer_fetch(array->buffer, &array->written, ACCESS_OVERWRITE);
    }
    for (int i = offload->array_count - 1; i >= 0; i--) {
        Buffer *buffer = offload->arrays[i].buffer;
        if (!offload->arrays[i].is_first_user)
            continue;
        if (has_run && stays(offload, buffer))
            buffer->call_counts = NULL;
        else
            heddle_buffer_drop(offload->call->thread, buffer, has_run);
    }
    for (int i = offload->array_count - 1; i >= 0; i--)
        heddle_scatter_rows(offload, i, has_run);
}

static size_t lay_out(Offload *offload, char *memory)
{
    size_t used = 0, arrays = offload->array_count;
    offload->arrays = heddle_carve(memory, &used, arrays, sizeof(OffloadArray));
    offload->accesses =
        heddle_carve(memory, &used, 2 * arrays * offload->device_count, sizeof(Access));
    for (int d = 0; d < offload->device_count; d++) {
        offload->needs[d] = heddle_carve(memory, &used, arrays, sizeof(HeddleBox));
        offload->windows[d] = heddle_carve(memory, &used, arrays, sizeof(HeddleWindow));
    }
    return used;
}

static bool ready_devices(Offload *offload)
{
    Device *first = offload->devices[0];
    offload->are_peers = offload->device_count > 1 && first->backend->reaches != NULL;
    for (int d = 0; d < offload->device_count; d++) {
        Device *device = offload->devices[d];
        const char *lack = heddle_device_works(device) && device->backend->load != NULL
                               ? device->backend->load(device, offload->call->region->module)
                               : NULL;
        if (lack != NULL || !heddle_device_works(device))
            return heddle_refuse(offload->call, "%s", lack != NULL ? lack : device->failure);
        offload->are_peers =
            offload->are_peers && (d == 0 || device->backend->reaches(device, first));
        offload->speeds[d] = device->model.float_rate;
        offload->places |= (uint64_t)1 << device->place;
    }
    return true;
}

static bool has_uncertain_device_array(const Call *call)
{
    for (int i = 0; i < call->region->array_count; i++)
        if (call->arrays[i].is_on_device && call->footprints[i].is_uncertain)
            return true;
    return false;
}

static bool place_arrays(Offload *offload, int64_t tile_room)
{
    int slot = offload->launcher.plan->tile_room_slot;
    if (slot > 0)
        offload->call->values[slot].i64 = tile_room;
    if (!describe_arrays(offload))
        return false;
    find_needs(offload);
    return make_room(offload);
}

bool heddle_run_on_devices(Call *call, const HeddlePlan *plan, Device **devices, int count)
{
    Offload offload = {.launcher.plan = plan,
                       .call = call,
                       .array_count = call->region->array_count,
                       .device_count = count,
                       .devices = devices};
    assert(count > 0 && offload.array_count > 0);
    char *memory = heddle_allocate(lay_out(&offload, NULL), 1);
    lay_out(&offload, memory);
    // Several steps in one pass need the whole grid on one device, and memory for a spare one.
    // They copy its whole box as the compiler saw it, which only the host's guard can vouch for.
    bool may_join_steps = count == 1 && plan->tile_room_slot > 0 && !call->is_inspected &&
                          !has_uncertain_device_array(call);
    bool has_run =
        ready_devices(&offload) &&
        ((may_join_steps && place_arrays(&offload, devices[0]->limits.shared_byte_limit)) ||
         place_arrays(&offload, 0));
    if (has_run) {
        bool can_recover = run_plan(&offload);
        if (offload.failed != NULL && !can_recover)
            heddle_fail("%s; it held data that cannot be recovered", offload.failed->failure);
        has_run = offload.failed == NULL || heddle_refuse(call, "%s", offload.failed->failure);
    }
    release_arrays(&offload, has_run);
    heddle_free_cuts(&offload);
    free(memory);
    return has_run;
}
