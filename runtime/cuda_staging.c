// Large copies between pageable host memory and a CUDA device. The driver would pass them through
// pinned memory on one thread. Here all of the host's threads fill or drain one pinned slot while
// the device works on the others.
#include "cuda_driver.h"

#include "state.h"

enum {
    SLOT_BYTES = 4 << 20,
    SHORTEST_STAGED = 1 << 20,
    // Pinning the slots takes about as long as staging saves on this many bytes.
    WORTH_PINNING = 32 << 20,
};

static bool is_pageable(const void *address)
{
    int type = 0;
    heddle_cuda.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return type != CU_MEMORYTYPE_HOST;
}

static void pin_slots(Device *device, Slots *slots)
{
    void *memory = NULL;
    slots->was_pinning_tried = true;
    if (heddle_cuda.cuMemHostAlloc(&memory, (size_t)SLOT_COUNT * SLOT_BYTES, 0) != 0)
        return;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        CALL(device, cuEventCreate, &slots->events[slot], CU_EVENT_DISABLE_TIMING);
    slots->memory = memory;
}

bool heddle_cuda_should_stage(Device *device, Spot host, int64_t bytes)
{
    Slots *slots = &session_of(device)->slots;
    if (bytes < SHORTEST_STAGED || !is_pageable(heddle_spot_address(host)))
        return false;
    slots->pageable_bytes += bytes;
    if (!slots->was_pinning_tried && slots->pageable_bytes >= WORTH_PINNING)
        pin_slots(device, slots);
    return slots->memory != NULL;
}

// Slots are used in turn, across copies.
static int slot_of(const Slots *slots, int64_t index)
{
    return (int)((slots->uses + index) % SLOT_COUNT);
}

static Spot slot_spot(const Slots *slots, int slot, const Patch *patch)
{
    return (Spot){slots->memory, (int64_t)slot * SLOT_BYTES, patch->width};
}

void heddle_cuda_stage_upload(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    CudaSession *session = session_of(device);
    Slots *slots = &session->slots;
    int64_t count = heddle_patch_count(width, rows, SLOT_BYTES);
    for (int64_t index = 0; index < count; index++) {
        Patch patch = heddle_patch(width, rows, SLOT_BYTES, index);
        int slot = slot_of(slots, index);
        if (!CALL(device, cuEventSynchronize, slots->events[slot]))
            return;
        Spot staged = slot_spot(slots, slot, &patch);
        heddle_copy_on_host(staged, heddle_patch_spot(from, &patch), patch.width, patch.rows);
        heddle_cuda_queue_copy(device, TO_DEVICE, heddle_patch_spot(to, &patch), staged,
                               patch.width, patch.rows);
        CALL(device, cuEventRecord, slots->events[slot], copy_stream_of(session));
    }
    slots->uses += count;
}

void heddle_cuda_stage_download(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    CudaSession *session = session_of(device);
    Slots *slots = &session->slots;
    int64_t count = heddle_patch_count(width, rows, SLOT_BYTES), asked = 0;
    for (int64_t index = 0; index < count; index++) {
        for (; asked < LEAST(index + SLOT_COUNT, count); asked++) {
            Patch patch = heddle_patch(width, rows, SLOT_BYTES, asked);
            int slot = slot_of(slots, asked);
            CALL(device, cuEventSynchronize, slots->events[slot]);
            heddle_cuda_queue_copy(device, FROM_DEVICE, slot_spot(slots, slot, &patch),
                                   heddle_patch_spot(from, &patch), patch.width, patch.rows);
            CALL(device, cuEventRecord, slots->events[slot], copy_stream_of(session));
        }
        Patch patch = heddle_patch(width, rows, SLOT_BYTES, index);
        int slot = slot_of(slots, index);
        if (!CALL(device, cuEventSynchronize, slots->events[slot]))
            return;
        heddle_copy_on_host(heddle_patch_spot(to, &patch), slot_spot(slots, slot, &patch),
                            patch.width, patch.rows);
    }
    slots->uses += count;
}
