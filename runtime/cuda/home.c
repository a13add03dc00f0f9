// Where every launch will run on the same device, that is the home of the program's memory. Calls
// then take effect there at once, as they do in CUDA, and cost what the program expects them to.
#include "heap.h"

static Device *find_home(State *state)
{
    const Settings *settings = &state->settings;
    if (!state->may_use_devices || settings->checks || settings->device_count > 1 ||
        settings->device_memory > 0 || state->ranks.count > 0)
        return NULL;
    Fleet *fleet = heddle_list_fleet(settings->mode);
    bool is_alone =
        fleet->real_count == 1 || (fleet->real_count > 1 && settings->device_count == 1);
    return is_alone ? heddle_fleet_start(fleet, 0) : NULL;
}

Device *heddle_home(void)
{
    static bool is_known;
    static Device *home;
    State *state = heddle_state();
    if (!is_known) {
        pthread_mutex_lock(&state->device_lock);
        home = heddle_cuda_is_served() ? find_home(state) : NULL;
        pthread_mutex_unlock(&state->device_lock);
        is_known = true;
    }
    return home != NULL && heddle_device_works(home) && !state->has_lost_devices ? home : NULL;
}

// Gives the allocation's buffer, with room for all of it at home; or NULL.
static Buffer *house(Thread *thread, Device *home, const Allocation *allocation)
{
    int64_t bytes = allocation->end - allocation->begin;
    Buffer *buffer = heddle_buffer_cover(thread, allocation->begin, allocation->end, false);
    Grid grid = {allocation->begin, 1, 1, {1}};
    heddle_buffer_want(buffer, home, &grid, &(HeddleBox){true, {{0, bytes}}}, 1);
    return heddle_buffer_reserve(buffer) && buffer->slices[home->place].area.pitch == 0 ? buffer
                                                                                        : NULL;
}

// One side of a copy or a fill.
typedef struct {
    Area area;
    Spot spot;
    bool is_on_device;
    Buffer *buffer; // If it is device memory
} Side;

// Small allocations are left to the host until a launch has needed them, as there may be very many.
static bool find_side(Thread *thread, Device *home, const void *start, size_t pitch, size_t width,
                      size_t rows, Side *side)
{
    const Allocation *allocation = heddle_heap_find(start);
    bool is_one_run = rows == 1 || pitch == width;
    Area area = is_one_run ? (Area){(intptr_t)start, (int64_t)(width * rows), 1, 0}
                           : (Area){(intptr_t)start, (int64_t)width, (int64_t)rows, (int64_t)pitch};
    *side = (Side){area, {(void *)start, 0, (int64_t)pitch}, false, NULL};
    if (allocation == NULL || (intptr_t)start == allocation->end)
        return true;
    side->is_on_device = allocation->kind == MEMORY_MANAGED && allocation->is_common;
    if (allocation->kind != MEMORY_DEVICE && allocation->kind != MEMORY_SYMBOL)
        return true;
    if (allocation->end - allocation->begin < WORTH_TRACKING_BYTES &&
        heddle_buffer_find(thread->buffers, allocation->begin, allocation->end) == NULL)
        return false;
    side->is_on_device = true;
    side->buffer = house(thread, home, allocation);
    return side->buffer != NULL;
}

// A later call may move the slice, so this comes once both sides have room.
static void prepare(Side *side, Device *home, AccessKind kind)
{
    Buffer *buffer = side->buffer;
    if (buffer == NULL)
        return;
    Counts counts = {0};
    uint64_t uploading = 0;
    Access access = {home->place, kind, heddle_view_of_area(&side->area)};
    heddle_buffer_settle(buffer);
    heddle_transfer(buffer, heddle_plan_transfer(buffer, &access, 1), &counts, &uploading);
    heddle_wait(uploading);
    buffer->early_bytes += counts.bytes_to_device;
    buffer->is_dirty |= kind != ACCESS_READ;
    int64_t pitch = side->spot.pitch;
    heddle_slice_spot(&buffer->slices[home->place], &side->area, &side->spot);
    side->spot.pitch = pitch;
}

static Thread *lock_home(void)
{
    Thread *thread = heddle_cuda_enter();
    pthread_mutex_lock(&heddle_state()->device_lock);
    return thread;
}

// The host may touch managed memory as soon as the call returns.
static bool unlock_home(Device *home, bool is_done, bool must_wait)
{
    if (is_done && must_wait && heddle_wait(place_bit(home->place)) != NULL)
        heddle_fail("%s", home->failure);
    pthread_mutex_unlock(&heddle_state()->device_lock);
    heddle_cuda_leave();
    return is_done;
}

void heddle_house(const Allocation *allocation)
{
    Device *home = heddle_home();
    if (home == NULL)
        return;
    house(lock_home(), home, allocation);
    unlock_home(home, true, false);
}

// OpenCL refuses a copy within one allocation whose sides overlap or differ in pitch.
static bool are_entangled(const Side *target, const Side *source)
{
    if (target->buffer == NULL || target->buffer != source->buffer)
        return false;
    return target->area.pitch != source->area.pitch ||
           (target->area.begin < heddle_area_end(&source->area) &&
            source->area.begin < heddle_area_end(&target->area));
}

bool heddle_copy_at_home(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t rows)
{
    Device *home = heddle_home();
    if (home == NULL)
        return false;
    Thread *thread = lock_home();
    Side target, source;
    if (!find_side(thread, home, to, to_pitch, width, rows, &target) || !target.is_on_device ||
        !find_side(thread, home, from, from_pitch, width, rows, &source) ||
        are_entangled(&target, &source))
        return unlock_home(home, false, false);
    if (to_pitch == width && from_pitch == width) {
        width *= rows;
        rows = 1;
    }
    prepare(&source, home, ACCESS_READ);
    prepare(&target, home, ACCESS_OVERWRITE);
    if (source.is_on_device)
        home->backend->copy(home, target.spot, home, source.spot, (int64_t)width, (int64_t)rows);
    else
        home->backend->upload(home, target.spot, source.spot, (int64_t)width, (int64_t)rows);
    if (target.buffer != NULL && !source.is_on_device)
        target.buffer->early_bytes += (int64_t)(width * rows);
    if (target.buffer != NULL && source.buffer != NULL && source.buffer != target.buffer) {
        target.buffer->producer =
            source.buffer->producer ? source.buffer->producer : target.buffer->producer;
        target.buffer->early_bytes += source.buffer->early_bytes;
        source.buffer->early_bytes = 0;
    }
    return unlock_home(home, true, target.buffer == NULL || source.buffer == NULL);
}

bool heddle_fill_at_home(void *start, size_t pitch, int value, size_t width, size_t rows)
{
    Device *home = heddle_home();
    if (home == NULL || home->backend->fill == NULL)
        return false;
    Side target;
    if (!find_side(lock_home(), home, start, pitch, width, rows, &target) || !target.is_on_device)
        return unlock_home(home, false, false);
    prepare(&target, home, ACCESS_OVERWRITE);
    for (int64_t row = 0; row < target.area.rows; row++) {
        Spot spot = {target.spot.memory, target.spot.offset + row * target.spot.pitch, 0};
        home->backend->fill(home, spot, (unsigned char)value, target.area.width);
    }
    return unlock_home(home, true, target.buffer == NULL);
}
