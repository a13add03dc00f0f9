// Makes, grows and drops buffers, and lays their slices out on devices.
#include "buffer.h"

#include "call.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_ALIGNMENT = 128,
    ROW_ALIGNMENT = 16,
    MOST_DIRECT_COPIES = 256, // Between two buffers; each costs a pass over the target's tracker
    END_PADDING = 8,          // An atomic update of a byte touches the word around it
};

Buffer *heddle_buffer_find(Buffer *buffers, intptr_t begin, intptr_t end)
{
    while (buffers != NULL && (buffers->end <= begin || end <= buffers->begin))
        buffers = buffers->next;
    return buffers;
}

static void grow(Buffer *buffer, intptr_t begin, intptr_t end)
{
    begin = LEAST(begin, buffer->begin);
    end = GREATEST(end, buffer->end);
    if (buffer->snapshot != NULL && end - begin > buffer->end - buffer->begin) {
        char *snapshot = heddle_allocate(end - begin, 1);
        memcpy(snapshot + (buffer->begin - begin), buffer->snapshot, buffer->end - buffer->begin);
        free(buffer->snapshot);
        buffer->snapshot = snapshot;
    }
    buffer->begin = begin;
    buffer->end = end;
}

Buffer *heddle_buffer_cover(Thread *thread, intptr_t begin, intptr_t end, bool is_temporary)
{
    Buffer *buffer = heddle_buffer_find(thread->buffers, begin, end);
    if (buffer == NULL) {
        buffer = heddle_allocate(1, sizeof *buffer);
        buffer->begin = begin;
        buffer->end = end;
        buffer->granule = 8;
        buffer->is_temporary = is_temporary;
        if (!heddle_ledger_open(&buffer->ledger, !is_temporary))
            heddle_fail("out of memory");
        buffer->next = thread->buffers;
        thread->buffers = buffer;
    }
    Buffer *next = buffer->next;
    for (Buffer *other; (other = heddle_buffer_find(next, begin, end)) != NULL;) {
        next = other->next;
        grow(buffer, other->begin, other->end);
        heddle_buffer_drop(thread, other, true);
    }
    grow(buffer, begin, end);
    buffer->acquisitions = 0;
    return buffer;
}

// Whether a window can be had on packed rows of this pitch. Short gaps between rows may be copied
// with them, so those must stay.
static bool can_pack(int64_t pitch, const Grid *grid, unsigned fixed_strides)
{
    for (int d = 0; d < grid->rank && pitch != 0; d++)
        if ((fixed_strides >> d & 1) && grid->strides[d] != 0 &&
            grid->strides[d] * grid->size % pitch == 0)
            return false;
    return pitch == 0 || (pitch >= SHORT_RUN + SHORT_GAP && pitch % grid->size == 0);
}

// Packed rows are harder to copy, so they must save a good part of the room.
static Area smallest_area(const View *view, const Grid *grid, unsigned fixed_strides)
{
    Area best = heddle_view_area(view, 0);
    int64_t to_beat = best.width / 8 * 7;
    for (int d = 0; d < view->rank; d++) {
        Area area = heddle_view_area(view, view->strides[d]);
        if (can_pack(area.pitch, grid, fixed_strides) && area.width * area.rows < to_beat) {
            best = area;
            to_beat = area.width * area.rows;
        }
    }
    return best;
}

void heddle_buffer_want(Buffer *buffer, const Device *device, const Grid *grid,
                        const HeddleBox *box, unsigned fixed_strides)
{
    Slice *slice = &buffer->slices[device->place];
    View view = heddle_view_of(grid, box);
    bool suits = can_pack(slice->wanted.pitch, grid, fixed_strides);
    if (suits && heddle_area_holds(&slice->wanted, &view))
        return;
    buffer->places |= place_bit(device->place);
    if (slice->wanted.width == 0) {
        slice->wanted = smallest_area(&view, grid, fixed_strides);
        slice->anchor = grid->base & -(intptr_t)ROW_ALIGNMENT;
    } else {
        Area area = heddle_view_area(&view, suits ? slice->wanted.pitch : 0);
        slice->wanted = heddle_area_join(&slice->wanted, &area);
    }
}

int64_t heddle_slice_bytes(const Slice *slice)
{
    return slice->area.width * slice->area.rows;
}

static int64_t slice_offset(const Slice *slice, intptr_t address)
{
    int64_t distance = address - slice->area.begin, pitch = slice->area.pitch;
    return slice->lead +
           (pitch == 0 ? distance : distance / pitch * slice->pitch + distance % pitch);
}

bool heddle_slice_spot(const Slice *slice, const Area *area, Spot *spot)
{
    int64_t pitch = slice->area.pitch;
    *spot = (Spot){slice->block.memory, slice_offset(slice, area->begin), area->pitch};
    if (pitch == 0 || area->rows == 1)
        return true;
    if (area->pitch % pitch == 0) {
        spot->pitch = area->pitch / pitch * slice->pitch;
        return true;
    }
    return (heddle_area_end(area) - 1 - slice->area.begin) / pitch ==
           (area->begin - slice->area.begin) / pitch;
}

static bool reserve_slice(Slice *slice, Device *device)
{
    const Area *area = &slice->wanted;
    if (memcmp(area, &slice->area, sizeof *area) == 0)
        return true;
    int64_t distance = area->begin - slice->anchor;
    if (area->pitch != 0)
        distance = (distance % area->pitch + area->pitch) % area->pitch;
    Slice grown = {.area = *area,
                   .wanted = *area,
                   .anchor = slice->anchor,
                   .pitch = (area->width + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT,
                   .lead = distance & (WINDOW_ALIGNMENT - 1)};
    grown.block = heddle_device_take(device, grown.lead + grown.pitch * area->rows + END_PADDING);
    if (grown.block.memory == NULL) {
        slice->wanted = slice->area;
        return false;
    }
    if (slice->block.memory != NULL) {
        Spot to, from;
        heddle_slice_spot(&grown, &slice->area, &to);
        heddle_slice_spot(slice, &slice->area, &from);
        device->backend->copy(device, to, device, from, slice->area.width, slice->area.rows);
        heddle_device_give(device, slice->block);
    }
    *slice = grown;
    return true;
}

bool heddle_buffer_reserve(Buffer *buffer)
{
    Device **devices = heddle_state()->devices;
    bool has_room = true;
    FOR_EACH_PLACE (place, buffer->places)
        has_room &= reserve_slice(&buffer->slices[place], devices[place]);
    return has_room;
}

HeddleWindow heddle_buffer_window(const Buffer *buffer, const Device *device, const Grid *grid,
                                  const HeddleBox *box, unsigned fixed_strides)
{
    const Slice *slice = &buffer->slices[device->place];
    int64_t first[HEDDLE_MAX_RANK], pitch = slice->area.pitch;
    heddle_box_first(box, grid->rank, first);
    Grid packed = *grid;
    for (int d = 0; d < grid->rank && pitch != 0; d++)
        if (grid->strides[d] * grid->size % pitch == 0)
            packed.strides[d] = grid->strides[d] * grid->size / pitch * slice->pitch / grid->size;
    packed.base = 0;
    packed.base =
        slice_offset(slice, heddle_grid_address(grid, first)) - heddle_grid_address(&packed, first);
    return heddle_window(slice->block.memory, &packed, fixed_strides);
}

// Copies outside a launch count for the region that produced the data.
static void make_late_copies(Buffer *target, intptr_t shift, Buffer *buffer, const CopyPlan *plan)
{
    Counts counts = {0};
    bool is_timed = buffer->producer != NULL && buffer->call_counts == NULL;
    double start = is_timed ? heddle_seconds() : 0;
    Device *failed =
        plan->copy_count > 0 ? heddle_transfer_to(target, shift, buffer, plan, &counts) : NULL;
    if (failed != NULL)
        heddle_fail("%s; it held data that cannot be recovered", failed->failure);
    counts.seconds = is_timed ? heddle_seconds() - start : 0;
    if (buffer->producer == NULL && buffer->call_counts != NULL)
        buffer->call_counts->bytes_from_device += counts.bytes_from_device;
    heddle_record_add(buffer->producer, &counts);
}

static const CopyPlan *plan_on_host(Buffer *buffer, AccessKind kind, const View *view)
{
    return heddle_plan_transfer(buffer, &(Access){PLACE_HOST, kind, *view}, 1);
}

void heddle_buffer_settle(Buffer *buffer)
{
    if (buffer->loan.begin == buffer->loan.end)
        return;
    View lent = heddle_view_of_range(buffer->loan.begin, buffer->loan.end);
    make_late_copies(buffer, 0, buffer, plan_on_host(buffer, ACCESS_SETTLE, &lent));
    buffer->loan = (Loan){0};
}

void heddle_buffer_fetch(Buffer *buffer, const View *view, AccessKind kind)
{
    heddle_buffer_settle(buffer);
    make_late_copies(buffer, 0, buffer, plan_on_host(buffer, kind, view));
}

// Makes room in the target for the copies of a plan, and records that they overwrite it.
static bool receive(Buffer *target, intptr_t shift, const CopyPlan *plan)
{
    Access *writes = heddle_allocate(plan->copy_count + 1, sizeof *writes);
    for (int64_t i = 0; i < plan->copy_count; i++) {
        Area area = plan->copies[i].area;
        area.begin += shift;
        writes[i] = (Access){plan->copies[i].to, ACCESS_OVERWRITE, heddle_view_of_area(&area)};
        int64_t column = area.begin % WINDOW_ALIGNMENT;
        Grid bytes = {area.begin - column, 1, 2, {area.pitch, 1}};
        HeddleBox box = {true, {{0, area.rows}, {column, column + area.width}}};
        if (writes[i].place != PLACE_HOST)
            heddle_buffer_want(target, heddle_state()->devices[writes[i].place], &bytes, &box,
                               1U << 1);
    }
    bool has_room = heddle_buffer_reserve(target);
    if (has_room)
        heddle_plan_transfer(target, writes, (int)plan->copy_count);
    free(writes);
    return has_room;
}

bool heddle_buffer_copy(Buffer *target, intptr_t shift, Buffer *buffer, const View *view)
{
    const CopyPlan *plan =
        plan_on_host(buffer, target != NULL ? ACCESS_COPY_IN_PLACE : ACCESS_COPY_TO_HOST, view);
    if (target != NULL) {
        heddle_buffer_settle(target);
        if (plan->copy_count > MOST_DIRECT_COPIES || !receive(target, shift, plan))
            return false;
        target->is_dirty = true;
        target->producer = buffer->producer != NULL ? buffer->producer : target->producer;
    }
    for (int64_t i = 0; i < plan->copy_count && target == NULL; i++) {
        Area area = plan->copies[i].area;
        area.begin += shift;
        heddle_map_pages(&area);
    }
    make_late_copies(target, shift, buffer, plan);
    return true;
}

void heddle_buffer_drop(Thread *thread, Buffer *buffer, bool keeps_data)
{
    if (keeps_data && buffer->is_dirty && !buffer->is_temporary) {
        View whole = heddle_view_of_range(buffer->begin, buffer->end);
        if (buffer->call_counts == NULL)
            heddle_prepare_fetch(buffer, &whole);
        heddle_buffer_fetch(buffer, &whole, ACCESS_READ);
    }
    Device **devices = heddle_state()->devices;
    FOR_EACH_PLACE (place, buffer->places)
        heddle_device_give(devices[place], buffer->slices[place].block);
    Buffer **link = &thread->buffers;
    while (*link != buffer)
        link = &(*link)->next;
    *link = buffer->next;
    heddle_ledger_close(&buffer->ledger);
    free(buffer->snapshot);
    free(buffer);
}
