// Lays out the part of a buffer that a device has room for, and finds host addresses in it.
#include "buffer.h"

#include "call.h"

#include <string.h>

enum {
    ROW_ALIGNMENT = 16,
    END_PADDING = 8, // An atomic update of a byte touches the word around it
};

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
