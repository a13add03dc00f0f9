// Carries out copy plans. Devices that reach each other copy directly and are ordered without the
// host waiting. Other copies, and those that must be merged, go through a staging area.
#include "buffer.h"

#include <stdlib.h>

enum {
    PINNED_BYTES = 16 << 20
};

typedef struct Staging {
    char *memory;     // Pinned, or NULL
    uint64_t readers; // The places that may still be uploading from it
} Staging;

typedef struct {
    Buffer *buffer;
    const CopyPlan *plan;
    Device **devices;
    Buffer *target; // Copies land in its slices,
    intptr_t shift; // and this much further on
} Transfer;

Device *heddle_wait(uint64_t places)
{
    Device **devices = heddle_state()->devices, *failed = NULL;
    FOR_EACH_PLACE (place, places) {
        devices[place]->backend->wait(devices[place]);
        if (!heddle_device_works(devices[place]))
            failed = devices[place];
    }
    return failed;
}

static char *snapshot_at(Buffer *buffer, intptr_t address)
{
    if (buffer->snapshot == NULL)
        buffer->snapshot = heddle_allocate(buffer->end - buffer->begin, 1);
    return buffer->snapshot + (address - buffer->begin);
}

// Where an area lies at a place. With `staged`, the host's side is packed there instead.
static bool find_spot(Buffer *buffer, int place, const Area *area, char *staged, Spot *spot)
{
    if (place >= FIRST_DEVICE_PLACE)
        return heddle_slice_spot(&buffer->slices[place], area, spot);
    if (staged != NULL)
        *spot = (Spot){staged, 0, area->width};
    else if (place == PLACE_SNAPSHOT)
        *spot = (Spot){snapshot_at(buffer, area->begin), 0, area->pitch};
    else
        *spot = (Spot){(void *)area->begin, 0, area->pitch};
    return true;
}

// How far from their own addresses the host holds these bytes. Where a loan covers only some of
// them, those are brought home first.
static intptr_t host_shift(const Loan *loan, const Area *area)
{
    intptr_t begin = GREATEST(area->begin, loan->begin),
             end = LEAST(heddle_area_end(area), loan->end);
    if (begin == area->begin && end == heddle_area_end(area))
        return loan->shift;
    if (begin < end)
        heddle_copy_on_host((Spot){NULL, begin, 0}, (Spot){NULL, begin + loan->shift, 0},
                            end - begin, 1);
    return 0;
}

static void move(const Transfer *transfer, int to, int from, const Area *area, char *staged)
{
    Spot to_spot, from_spot;
    Area to_area = *area, from_area = *area;
    to_area.begin += transfer->shift;
    if (from == PLACE_HOST && staged == NULL)
        from_area.begin += host_shift(&transfer->buffer->loan, area);
    if (!find_spot(transfer->target, to, &to_area, staged, &to_spot) ||
        !find_spot(transfer->buffer, from, &from_area, staged, &from_spot)) {
        for (int64_t row = 0; row < area->rows; row++)
            move(transfer, to, from, &(Area){area->begin + row * area->pitch, area->width, 1, 0},
                 staged != NULL ? staged + row * area->width : NULL);
        return;
    }
    Device *target = transfer->devices[to], *source = transfer->devices[from];
    if (target != NULL && source != NULL)
        target->backend->copy(target, to_spot, source, from_spot, area->width, area->rows);
    else if (target != NULL)
        target->backend->upload(target, to_spot, from_spot, area->width, area->rows);
    else if (source != NULL)
        source->backend->download(source, to_spot, from_spot, area->width, area->rows);
    else
        heddle_copy_on_host(to_spot, from_spot, area->width, area->rows);
}

static bool is_between_devices(const Copy *copy)
{
    return copy->from >= FIRST_DEVICE_PLACE && copy->to >= FIRST_DEVICE_PLACE &&
           copy->from != copy->to;
}

static bool is_staged(const Transfer *transfer, const Copy *copy)
{
    if (!is_between_devices(copy))
        return copy->merges;
    Device *target = transfer->devices[copy->to], *source = transfer->devices[copy->from];
    return target->backend != source->backend || target->backend->reaches == NULL ||
           !target->backend->reaches(target, source);
}

static int64_t copy_bytes(const Copy *copy)
{
    return copy->area.width * copy->area.rows;
}

// A direct copy waits for what its source has queued, and the source's later work waits for it.
static void order_devices(const Transfer *transfer, const uint64_t *sources, uint64_t targets,
                          bool are_queued)
{
    FOR_EACH_PLACE (to, targets) {
        FOR_EACH_PLACE (from, sources[to]) {
            Device *later = transfer->devices[are_queued ? from : to];
            if (later->backend->follow != NULL)
                later->backend->follow(later, transfer->devices[are_queued ? to : from]);
        }
    }
}

static void copy_directly(const Transfer *transfer)
{
    const CopyPlan *plan = transfer->plan;
    uint64_t sources[PLACE_COUNT] = {0}, targets = 0;
    for (const Copy *copy = plan->copies; copy < plan->copies + plan->copy_count; copy++) {
        if (is_between_devices(copy) && !is_staged(transfer, copy)) {
            sources[copy->to] |= place_bit(copy->from);
            targets |= place_bit(copy->to);
        } else if (!is_staged(transfer, copy)) {
            move(transfer, copy->to, copy->from, &copy->area, NULL);
        }
    }
    order_devices(transfer, sources, targets, false);
    for (const Copy *copy = plan->copies; copy < plan->copies + plan->copy_count; copy++)
        if (is_between_devices(copy) && !is_staged(transfer, copy))
            move(transfer, copy->to, copy->from, &copy->area, NULL);
    order_devices(transfer, sources, targets, true);
}

// The pinned area, once it is free, or NULL if there is none large enough.
static Staging *pinned_staging(Device *device, int64_t bytes)
{
    State *state = heddle_state();
    if (bytes > PINNED_BYTES || device->backend->allocate_pinned == NULL)
        return NULL;
    if (state->staging == NULL) {
        state->staging = heddle_allocate(1, sizeof(Staging));
        state->staging->memory = device->backend->allocate_pinned(device, PINNED_BYTES);
    }
    heddle_wait(state->staging->readers);
    state->staging->readers = 0;
    return state->staging->memory != NULL ? state->staging : NULL;
}

static void deliver(const Transfer *transfer, const Copy *copy, char *staged)
{
    const Area *area = &copy->area;
    if (!copy->merges) {
        move(transfer, copy->to, PLACE_HOST, area, staged);
        return;
    }
    Spot home = {NULL, area->begin, area->pitch}, now = {staged, 0, area->width};
    Spot before = {snapshot_at(transfer->buffer, area->begin), 0, area->pitch};
    heddle_merge_on_host(home, now, before, area->width, area->rows, transfer->buffer->granule);
}

static Device *copy_through_host(const Transfer *transfer, int64_t bytes, uint64_t sources)
{
    const Copy *first = transfer->plan->copies, *end = first + transfer->plan->copy_count;
    Staging *pinned = pinned_staging(transfer->devices[__builtin_ctzll(sources)], bytes);
    char *memory = pinned != NULL ? pinned->memory : heddle_allocate(bytes, 1), *next = memory;
    for (const Copy *copy = first; copy < end; copy++) {
        if (is_staged(transfer, copy)) {
            move(transfer, PLACE_HOST, copy->from, &copy->area, next);
            next += copy_bytes(copy);
        }
    }
    Device *failed = heddle_wait(sources);
    uint64_t readers = 0;
    next = memory;
    for (const Copy *copy = first; copy < end && failed == NULL; copy++) {
        if (is_staged(transfer, copy)) {
            deliver(transfer, copy, next);
            next += copy_bytes(copy);
            readers |= copy->merges ? 0 : place_bit(copy->to);
        }
    }
    if (pinned != NULL) {
        pinned->readers = readers;
        return failed;
    }
    heddle_wait(readers);
    free(memory);
    return failed;
}

static Device *carry_out(const Transfer *transfer, Counts *counts, uint64_t *uploading)
{
    const CopyPlan *plan = transfer->plan;
    uint64_t downloading = 0, staging = 0;
    int64_t staged_bytes = 0;
    for (const Copy *copy = plan->copies; copy < plan->copies + plan->copy_count; copy++) {
        if (copy->from == copy->to)
            continue;
        if (is_between_devices(copy)) {
            counts->bytes_between_devices += copy_bytes(copy);
        } else if (copy->to >= FIRST_DEVICE_PLACE) {
            counts->bytes_to_device += copy_bytes(copy);
            *uploading |= place_bit(copy->to);
        } else if (copy->from >= FIRST_DEVICE_PLACE) {
            counts->bytes_from_device += copy_bytes(copy);
            downloading |= place_bit(copy->from);
        }
        if (is_staged(transfer, copy)) {
            staged_bytes += copy_bytes(copy);
            staging |= place_bit(copy->from);
        }
    }
    copy_directly(transfer);
    Device *failed = staging != 0 ? copy_through_host(transfer, staged_bytes, staging) : NULL;
    return failed != NULL ? failed : heddle_wait(downloading);
}

const CopyPlan *heddle_plan_transfer(Buffer *buffer, const Access *accesses, int count)
{
    const CopyPlan *plan = heddle_ledger_apply(&buffer->ledger, accesses, count);
    if (plan == NULL)
        heddle_fail("out of memory");
    return plan;
}

Device *heddle_transfer(Buffer *buffer, const CopyPlan *plan, Counts *counts, uint64_t *uploading)
{
    if (plan->copy_count == 0)
        return NULL;
    return carry_out(&(Transfer){buffer, plan, heddle_state()->devices, buffer, 0}, counts,
                     uploading);
}

Device *heddle_transfer_to(Buffer *target, intptr_t shift, Buffer *buffer, const CopyPlan *plan,
                           Counts *counts)
{
    uint64_t uploading = 0;
    return carry_out(&(Transfer){buffer, plan, heddle_state()->devices, target, shift}, counts,
                     &uploading);
}

void heddle_prepare_fetch(Buffer *buffer, const View *view)
{
    const CopyPlan *plan =
        heddle_ledger_foresee(&buffer->ledger, &(Access){PLACE_HOST, ACCESS_READ, *view}, 1);
    for (int64_t i = 0; plan != NULL && i < plan->copy_count; i++)
        if (!plan->copies[i].merges)
            heddle_map_pages(&plan->copies[i].area);
}
