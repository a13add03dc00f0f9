// Runs loads, stores, atomics and asynchronous copies. Each access must be aligned to its size and
// lie inside one allocation or array.
#include "machine/block.h"

#include <inttypes.h>

// A cp.async that has begun. Its destination holds poison until the thread waits for it.
typedef struct {
    uint32_t offset;
    int size;
    int commits; // How many groups have been committed since
    uint8_t bytes[16];
} PendingCopy;

static bool is_shared(uint64_t address)
{
    return address >= SHARED_WINDOW && address < LOCAL_WINDOW;
}

static bool fits(uint64_t offset, int size, size_t limit)
{
    return offset < limit && offset + size <= limit;
}

static uint8_t *global_bytes(const Step *step, unsigned lane, uint64_t address, int size)
{
    Block *block = step->block;
    const Extent *extent = block->last_extent;
    if (!extent || !fits(address - extent->address, size, extent->size)) {
        extent = block->last_extent = block->launch->find_memory(block->launch->device, address);
        if (!extent || !fits(address - extent->address, size, extent->size))
            step_fault(step, lane, CUDA_ERROR_ILLEGAL_ADDRESS,
                       "%d bytes at %#" PRIx64 " are outside this device's allocations", size,
                       address);
    }
    return extent->bytes + (address - extent->address);
}

static void check_alignment(const Step *step, unsigned lane, uint64_t address, int size)
{
    if (address & (size - 1))
        step_fault(step, lane, CUDA_ERROR_MISALIGNED_ADDRESS,
                   "%#" PRIx64 " is not aligned to %d bytes", address, size);
}

// The host memory behind a generic address.
static uint8_t *locate(const Step *step, unsigned lane, uint64_t address, int size)
{
    const Launch *launch = step->block->launch;
    size_t local_bytes = launch->kernel->local_bytes;
    check_alignment(step, lane, address, size);
    if (is_shared(address))
        return shared_bytes(step, lane, (uint32_t)address, size);
    if (fits(address - PARAMETER_WINDOW, size, launch->kernel->parameter_bytes))
        return (uint8_t *)launch->parameters + (address - PARAMETER_WINDOW);
    if (fits(address - LOCAL_WINDOW, size, local_bytes))
        return step->warp->local_memory + lane * local_bytes + (address - LOCAL_WINDOW);
    return global_bytes(step, lane, address, size);
}

static void find_addresses(const Step *step, int operand, bool is_offset, uint64_t *addresses)
{
    FOR_EACH_LANE (lane, step->lanes) {
        uint64_t address = step_read(step, operand, lane);
        addresses[lane] = is_offset ? SHARED_WINDOW + (uint32_t)address : address;
    }
}

static void measure(const Step *step, const uint64_t *addresses, Lanes lanes, int size,
                    Access access)
{
    Traffic *traffic = step->block->launch->traffic;
    if (!traffic || !lanes)
        return;
    uint64_t first = addresses[__builtin_ctz(lanes)];
    if (is_shared(first))
        traffic_add_shared(traffic, addresses, lanes, size);
    else if (first < SHARED_WINDOW && step->block->last_extent->is_variable)
        traffic->table_bytes += (uint64_t)size * __builtin_popcount(lanes);
    else if (first < SHARED_WINDOW)
        traffic_add_global(traffic, addresses, lanes, size, access, step->instruction->is_indirect);
    else if (has(step->instruction, MOD_LOCAL))
        traffic->local_bytes += (uint64_t)size * __builtin_popcount(lanes);
}

static void check_race(const Step *step, unsigned lane, uint64_t address, int size, Access access)
{
    if (is_shared(address) && !has(step->instruction, MOD_VOLATILE))
        shared_check_race(step, lane, (uint32_t)address, size, access);
}

static uint64_t read_bytes(const uint8_t *bytes, int width)
{
    uint64_t value = 0;
    if (width == 4) // A copy of a known size is one instruction
        memcpy(&value, bytes, 4);
    else
        memcpy(&value, bytes, width);
    return value;
}

static void run_load(const Step *step)
{
    const Instruction *instruction = step->instruction;
    int count = instruction->vector_length, width = instruction->type.bits / 8;
    uint64_t addresses[WARP_SIZE] = {0};
    find_addresses(step, count, has(instruction, MOD_SHARED), addresses);
    FOR_EACH_LANE (lane, step->lanes) {
        const uint8_t *bytes = locate(step, lane, addresses[lane], count * width);
        check_race(step, lane, addresses[lane], count * width, ACCESS_READ);
        for (int i = 0; i < count; i++, bytes += width)
            step_write(step, i, lane, extend(instruction->type, read_bytes(bytes, width)));
    }
    measure(step, addresses, step->lanes, count * width, ACCESS_READ);
}

// Storing what is already there disturbs nobody.
static void store(const Step *step, unsigned lane, uint64_t address, const void *value, int size)
{
    uint8_t *bytes = locate(step, lane, address, size);
    if (memcmp(bytes, value, size) != 0)
        check_race(step, lane, address, size, ACCESS_WRITE);
    memcpy(bytes, value, size);
}

static void run_store(const Step *step)
{
    const Instruction *instruction = step->instruction;
    int count = instruction->vector_length, width = instruction->type.bits / 8;
    uint64_t addresses[WARP_SIZE] = {0};
    find_addresses(step, 0, has(instruction, MOD_SHARED), addresses);
    FOR_EACH_LANE (lane, step->lanes) {
        uint8_t packed[64];
        for (int i = 0; i < count; i++) {
            uint64_t value = step_read(step, 1 + i, lane);
            memcpy(&packed[i * width], &value, sizeof value);
        }
        store(step, lane, addresses[lane], packed, count * width);
    }
    measure(step, addresses, step->lanes, count * width, ACCESS_WRITE);
}

static void run_atomic(const Step *step)
{
    const Instruction *instruction = step->instruction;
    bool has_result = instruction->opcode == OP_ATOM;
    int width = instruction->type.bits / 8;
    uint64_t addresses[WARP_SIZE] = {0};
    find_addresses(step, has_result, has(instruction, MOD_SHARED), addresses);
    FOR_EACH_LANE (lane, step->lanes) {
        uint8_t *bytes = locate(step, lane, addresses[lane], width);
        // A loop around compare-and-swap starts with a plain read, and does not mind a stale one.
        if (!has(instruction, MOD_CAS))
            check_race(step, lane, addresses[lane], width, ACCESS_ATOMIC);
        uint64_t old = read_bytes(bytes, width);
        uint64_t value = combine_values(instruction, old, step_read(step, has_result + 1, lane),
                                        step_read(step, instruction->count - 1, lane));
        memcpy(bytes, &value, width);
        if (has_result)
            step_write(step, 0, lane, old);
    }
    // Data decides where atomics go, so they say nothing about banks and sectors.
    Traffic *traffic = step->block->launch->traffic;
    if (traffic && addresses[__builtin_ctz(step->lanes)] < SHARED_WINDOW)
        traffic->global_store_bytes += (uint64_t)width * __builtin_popcount(step->lanes);
}

static GArray *pending_copies(Warp *warp, unsigned lane)
{
    if (!warp->copies[lane])
        warp->copies[lane] = g_array_new(false, false, sizeof(PendingCopy));
    return warp->copies[lane];
}

// cp.async [to], [from], size, and perhaps how many of those bytes to read; the rest are zeros.
static void begin_copies(const Step *step)
{
    uint64_t targets[WARP_SIZE] = {0}, sources[WARP_SIZE] = {0};
    find_addresses(step, 0, true, targets);
    find_addresses(step, 1, false, sources);
    int size = (int)step->instruction->operands[2].constant;
    Lanes readers = 0;
    FOR_EACH_LANE (lane, step->lanes) {
        PendingCopy copy = {.offset = (uint32_t)targets[lane], .size = size};
        int wanted = step->instruction->count > 3 ? (int)step_read(step, 3, lane) : size;
        if (wanted < 0 || wanted > size)
            step_fault(step, lane, CUDA_ERROR_ILLEGAL_INSTRUCTION, "copies %d bytes", wanted);
        if (wanted) {
            check_alignment(step, lane, sources[lane], size);
            memcpy(copy.bytes, global_bytes(step, lane, sources[lane], wanted), wanted);
            readers |= 1U << lane;
        }
        uint8_t poison[sizeof copy.bytes];
        memset(poison, POISON, sizeof poison);
        store(step, lane, targets[lane], poison, size);
        g_array_append_val(pending_copies(step->warp, lane), copy);
    }
    measure(step, sources, readers, size, ACCESS_READ);
    measure(step, targets, step->lanes, size, ACCESS_WRITE);
}

static void commit_copies(GArray *copies)
{
    for (guint i = 0; i < copies->len; i++)
        g_array_index(copies, PendingCopy, i).commits++;
}

// Ends all committed copies but those of the latest `groups_left` groups.
static void finish_copies(const Step *step, unsigned lane, int groups_left)
{
    GArray *copies = pending_copies(step->warp, lane);
    guint done = 0;
    for (; done < copies->len; done++) {
        const PendingCopy *copy = &g_array_index(copies, PendingCopy, done);
        if (copy->commits <= groups_left)
            break;
        store(step, lane, SHARED_WINDOW + copy->offset, copy->bytes, copy->size);
    }
    if (done)
        g_array_remove_range(copies, 0, done);
}

static void run_copy(const Step *step)
{
    const Instruction *instruction = step->instruction;
    if (has(instruction, MOD_SHARED)) {
        begin_copies(step);
        return;
    }
    FOR_EACH_LANE (lane, step->lanes) {
        if (!has(instruction, MOD_WAIT_GROUP))
            commit_copies(pending_copies(step->warp, lane));
        if (!has(instruction, MOD_COMMIT_GROUP))
            finish_copies(step, lane, instruction->count ? (int)step_read(step, 0, lane) : 0);
    }
}

void memory_run(const Step *step)
{
    switch (step->instruction->opcode) {
    case OP_ST:
        run_store(step);
        break;
    case OP_ATOM:
    case OP_RED:
        run_atomic(step);
        break;
    case OP_CP:
        run_copy(step);
        break;
    default:
        run_load(step);
    }
}
