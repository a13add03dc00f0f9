// Makes, grows and drops buffers, and moves their bytes outside launches.
#include "buffer.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIRECT_COPIES = 256 // Between two buffers; each costs a pass over the target's tracker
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
