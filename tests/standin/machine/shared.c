// A block's shared memory, with a record of who last touched each part of it. That finds a missing
// barrier whichever order the warps happen to run in.
#include "machine/block.h"

enum {
    SEVERAL = -1
};

// The accesses of one kind to one cell that no barrier of the block has yet ordered.
typedef struct {
    uint64_t time; // Of the latest
    int16_t warp, lane;
} Touch;

typedef struct {
    Touch by_kind[ACCESS_ATOMIC + 1];
} Cell;

struct SharedMemory {
    GArray *arrays; // Span
    uint8_t *bytes;
    Cell *cells;
    int cell_shift; // A cell is as wide as the kernel's narrowest access, up to a word
};

static int narrowest_access_shift(const Kernel *kernel)
{
    int bits = 32;
    for (guint i = 0; i < kernel->instructions->len; i++) {
        const Instruction *instruction = &g_array_index(kernel->instructions, Instruction, i);
        if (instruction->unit == UNIT_MEMORY && instruction->type.bits)
            bits = MIN(bits, instruction->type.bits);
    }
    return __builtin_ctz(bits / 8);
}

SharedMemory *shared_new(const Launch *launch)
{
    const Kernel *kernel = launch->kernel;
    SharedMemory *shared = g_new(SharedMemory, 1);
    shared->arrays = g_array_copy(kernel->shared_arrays);
    Span dynamic = {kernel->dynamic_shared_start, launch->dynamic_shared_bytes};
    if (dynamic.size)
        g_array_append_val(shared->arrays, dynamic);
    size_t size = 0;
    for (guint i = 0; i < shared->arrays->len; i++) {
        Span array = g_array_index(shared->arrays, Span, i);
        size = MAX(size, array.offset + array.size);
    }
    shared->cell_shift = narrowest_access_shift(kernel);
    shared->bytes = g_malloc(size);
    shared->cells = g_new0(Cell, (size >> shared->cell_shift) + 1);
    return shared;
}

void shared_free(SharedMemory *shared)
{
    g_array_unref(shared->arrays);
    g_free(shared->bytes);
    g_free(shared->cells);
    g_free(shared);
}

void shared_poison(SharedMemory *shared)
{
    for (guint i = 0; i < shared->arrays->len; i++) {
        Span array = g_array_index(shared->arrays, Span, i);
        memset(shared->bytes + array.offset, POISON, array.size);
    }
}

uint8_t *shared_bytes(const Step *step, unsigned lane, uint32_t offset, int size)
{
    const SharedMemory *shared = step->block->shared;
    for (guint i = 0; i < shared->arrays->len; i++) {
        Span array = g_array_index(shared->arrays, Span, i);
        if (offset >= array.offset && (size_t)offset + size <= array.offset + array.size)
            return shared->bytes + offset;
    }
    step_fault(step, lane, CUDA_ERROR_ILLEGAL_ADDRESS,
               "%d bytes at %u are outside the shared arrays", size, offset);
}

// Whether the touch surely comes before what this thread does now.
static bool is_ordered(const Step *step, unsigned lane, const Touch *touch)
{
    if (touch->time < step->block->last_barrier)
        return true;
    return touch->warp == step->warp->index &&
           (touch->lane == (int)lane || touch->time < step->warp->last_sync);
}

static void record(const Step *step, unsigned lane, Touch *touch)
{
    if (is_ordered(step, lane, touch)) {
        touch->warp = (int16_t)step->warp->index;
        touch->lane = (int16_t)lane;
    } else {
        touch->lane = SEVERAL;
        if (touch->warp != step->warp->index)
            touch->warp = SEVERAL;
    }
    touch->time = step->block->time;
}

void shared_check_race(const Step *step, unsigned lane, uint32_t offset, int size, Access access)
{
    static const char *const NAMES[] = {"read", "write", "atomic"};
    const SharedMemory *shared = step->block->shared;
    Cell *last = &shared->cells[(offset + size - 1) >> shared->cell_shift];
    for (Cell *cell = &shared->cells[offset >> shared->cell_shift]; cell <= last; cell++) {
        for (Access earlier = ACCESS_READ; earlier <= ACCESS_ATOMIC; earlier++) {
            bool conflicts = earlier != access || access == ACCESS_WRITE;
            if (conflicts && !is_ordered(step, lane, &cell->by_kind[earlier]))
                step_fault(step, lane, CUDA_ERROR_LAUNCH_FAILED,
                           "race in shared memory at %u: no barrier between this %s and another "
                           "thread's %s",
                           offset, NAMES[access], NAMES[earlier]);
        }
        record(step, lane, &cell->by_kind[access]);
    }
}
