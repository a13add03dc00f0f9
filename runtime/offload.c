// Runs a call's plan on one or more devices: has placement.c make room and step.c make the
// launches, and brings the results home. No result of a GPU reaches the host until every kernel has
// succeeded.
#include "offload.h"

#include "residency.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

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
        if (buffer != NULL && !buffer->is_temporary && !heddle_stays(offload, buffer))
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
            heddle_stays(offload, buffer) || offload->call->region->arrays[i].is_dead_after)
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
    heddle_finish_pass(offload);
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
        const HeddleArray *info = &offload->call->region->arrays[i];
        if (info->is_dead_after && !info->is_temporary && info->family == 0 && array->buffer)
            heddle_buffer_fetch(array->buffer, &array->written, ACCESS_OVERWRITE);
    }
    for (int i = offload->array_count - 1; i >= 0; i--) {
        Buffer *buffer = offload->arrays[i].buffer;
        if (!offload->arrays[i].is_first_user)
            continue;
        if (has_run && heddle_stays(offload, buffer))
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
        const char *lack = heddle_device_load(device, offload->call->region->module);
        if (lack != NULL)
            return heddle_refuse(offload->call, "%s", lack);
        offload->are_peers =
            offload->are_peers && (d == 0 || device->backend->reaches(device, first));
        offload->speeds[d] = device->model.float_rate;
        offload->places |= place_bit(device->place);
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
        ((may_join_steps && heddle_place_arrays(&offload, devices[0]->limits.shared_byte_limit)) ||
         heddle_place_arrays(&offload, 0));
    if (has_run) {
        bool can_recover = run_plan(&offload);
        if (offload.failed != NULL && !can_recover)
            heddle_fail("%s; it held data that cannot be recovered", offload.failed->failure);
        has_run = offload.failed == NULL || heddle_refuse(call, "%s", offload.failed->failure);
    }
    release_arrays(&offload, has_run);
    heddle_free_cuts(&offload);
    free(offload.pass.inside);
    free(memory);
    return has_run;
}
