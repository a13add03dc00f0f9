// Needs a launch; runs its blocks, steering threads through branches and barriers. The threads of
// a warp that are furthest behind run first, so those that a branch parted meet again.
#include "machine/block.h"

#include <limits.h>
#include <stdio.h>

void step_fault(const Step *step, unsigned lane, CUresult result, const char *format, ...)
{
    Block *block = step->block;
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "stand-in CUDA: %s, block (%u, %u, %u), thread %u, PTX line %d: %s\n",
            block->launch->kernel->name, block->position[0], block->position[1], block->position[2],
            step->warp->index * WARP_SIZE + lane, step->instruction->line, message);
    g_free(message);
    block->result = result;
    longjmp(block->on_fault, 1);
}

static const Instruction *instruction_at(const Block *block, int index)
{
    return &g_array_index(block->launch->kernel->instructions, Instruction, index);
}

static Lanes guarded_lanes(const Warp *warp, const Instruction *instruction, Lanes lanes)
{
    if (instruction->guard.slot == SLOT_ZERO)
        return lanes;
    Lanes chosen = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        chosen |= (Lanes)(operand_value(warp, &instruction->guard, lane) & 1) << lane;
    return chosen & lanes;
}

static void send(Warp *warp, Lanes lanes, int index)
{
    FOR_EACH_LANE (lane, lanes)
        warp->next[lane] = index;
}

static Lanes lanes_at(const Warp *warp, Lanes lanes, int index)
{
    Lanes found = 0;
    FOR_EACH_LANE (lane, lanes)
        found |= (Lanes)(warp->next[lane] == index) << lane;
    return found;
}

static int earliest(const Warp *warp, Lanes lanes)
{
    int index = INT_MAX;
    FOR_EACH_LANE (lane, lanes)
        index = MIN(index, warp->next[lane]);
    return index;
}

static bool is_warp_barrier(const Instruction *instruction)
{
    return instruction->opcode == OP_BAR && has(instruction, MOD_WARP);
}

// Returns false if the threads must wait for others of their mask.
static bool run_collective(const Step *step, Lanes present)
{
    if (step->lanes && (collective_members(step) & step->warp->alive & ~present)) {
        step->warp->at_warp_instruction |= step->lanes;
        return false;
    }
    if (is_warp_barrier(step->instruction))
        step->warp->last_sync = ++step->block->time;
    else
        collective_run(step);
    return true;
}

// Returns false if the step's threads do not go on to the following instruction.
static bool run_control(const Step *step, Lanes present)
{
    Warp *warp = step->warp;
    switch (step->instruction->opcode) {
    case OP_BRA:
        return false;
    case OP_EXIT:
        warp->alive &= ~step->lanes;
        return false;
    case OP_BAR:
    case OP_BARRIER:
        if (is_warp_barrier(step->instruction))
            return run_collective(step, present);
        warp->at_block_barrier |= step->lanes;
        return false;
    case OP_TRAP:
        step_fault(step, __builtin_ctz(step->lanes), CUDA_ERROR_LAUNCH_FAILED, "trap");
    default: // Fences and hints: memory is sequentially consistent here
        return true;
    }
}

static bool run_step(const Step *step, Lanes present)
{
    switch (step->instruction->unit) {
    case UNIT_ARITHMETIC:
        arithmetic_run(step);
        return true;
    case UNIT_MEMORY:
        memory_run(step);
        return true;
    case UNIT_WARP:
        return run_collective(step, present);
    case UNIT_CONTROL:
        return run_control(step, present);
    }
    g_assert_not_reached();
}

// Runs threads that are at one instruction until they part or wait, or come to `limit`.
static void run_together(Block *block, Warp *warp, Lanes lanes, int index, int limit)
{
    Traffic *traffic = block->launch->traffic;
    while (index < limit) {
        const Instruction *instruction = instruction_at(block, index);
        Step step = {block, warp, instruction, guarded_lanes(warp, instruction, lanes)};
        if (traffic)
            traffic->instructions++;
        if (!step.lanes || run_step(&step, lanes)) {
            index++;
        } else if (instruction->opcode == OP_BRA && step.lanes == lanes) {
            index = instruction->target;
        } else {
            send(warp, step.lanes, instruction->opcode == OP_BRA ? instruction->target : index);
            send(warp, lanes & ~step.lanes, index + 1);
            return;
        }
    }
    send(warp, lanes, index);
}

// No thread of the warp can run. A warp barrier may be met at several places; nothing else may.
static void release_warp_waiters(Block *block, Warp *warp)
{
    Lanes waiting = warp->at_warp_instruction;
    warp->at_warp_instruction = 0;
    FOR_EACH_LANE (lane, waiting) {
        Lanes together = lanes_at(warp, waiting, warp->next[lane]);
        Step step = {block, warp, instruction_at(block, warp->next[lane]), together};
        Lanes absent = collective_members(&step) & warp->alive & ~together;
        if (!absent) // The others have exited since
            return;
        if (!is_warp_barrier(step.instruction) || (absent & ~waiting))
            step_fault(&step, lane, CUDA_ERROR_LAUNCH_FAILED,
                       "waits for ever for lanes %08x of its warp", absent);
    }
    FOR_EACH_LANE (lane, waiting)
        warp->next[lane]++;
    warp->last_sync = ++block->time;
}

// Until each of its threads has exited or waits for the block.
static void run_warp(Block *block, Warp *warp)
{
    for (Lanes unblocked; (unblocked = warp->alive & ~warp->at_block_barrier);) {
        Lanes ready = unblocked & ~warp->at_warp_instruction;
        if (!ready) {
            release_warp_waiters(block, warp);
            continue;
        }
        int index = earliest(warp, ready);
        Lanes lanes = lanes_at(warp, unblocked, index);
        warp->at_warp_instruction &= ~lanes;
        run_together(block, warp, lanes, index, earliest(warp, ready & ~lanes));
    }
}

// The result of a barrier that also counts a predicate.
static uint64_t count_at_barrier(const Block *block, const Instruction *barrier)
{
    uint64_t threads = 0, holding = 0;
    for (const Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
        FOR_EACH_LANE (lane, warp->alive) {
            threads++;
            holding += operand_value(warp, &barrier->operands[barrier->count - 1], lane) & 1;
        }
    if (has(barrier, MOD_POPC))
        return holding;
    return has(barrier, MOD_AND) ? holding == threads : holding > 0;
}

// Lets the threads past their barrier. Returns false if all have exited.
static bool pass_barrier(Block *block)
{
    int index = INT_MAX;
    for (int i = 0; i < block->warp_count; i++)
        index = MIN(index, earliest(&block->warps[i], block->warps[i].alive));
    if (index == INT_MAX)
        return false;
    const Instruction *barrier = instruction_at(block, index);
    uint64_t count = has(barrier, MOD_RED) ? count_at_barrier(block, barrier) : 0;
    for (Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        Step step = {block, warp, barrier, warp->alive};
        FOR_EACH_LANE (lane, warp->alive) {
            if (warp->next[lane]++ != index)
                step_fault(&step, lane, CUDA_ERROR_LAUNCH_FAILED, "waits at another barrier");
            if (has(barrier, MOD_RED))
                step_write(&step, 0, lane, count);
        }
        warp->at_block_barrier = 0;
    }
    block->last_barrier = ++block->time;
    return true;
}

// A shuffled order of 0 to count - 1 that needs no table: a random start and a coprime stride.
typedef struct {
    uint64_t count, last, stride;
} Shuffle;

static uint64_t common_divisor(uint64_t first, uint64_t second)
{
    return second ? common_divisor(second, first % second) : first;
}

static Shuffle shuffle_start(GRand *random, uint64_t count)
{
    Shuffle shuffle = {count, g_rand_int(random) % count, g_rand_int(random) % count};
    while (common_divisor(shuffle.stride, count) != 1)
        shuffle.stride++;
    return shuffle;
}

static uint64_t shuffle_next(Shuffle *shuffle)
{
    shuffle->last = (shuffle->last + shuffle->stride) % shuffle->count;
    return shuffle->last;
}

static void split_index(uint64_t index, const unsigned *shape, unsigned *position)
{
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = index % shape[axis];
        index /= shape[axis];
    }
}

static uint64_t volume(const unsigned *shape)
{
    return (uint64_t)shape[0] * shape[1] * shape[2];
}

static void run_block(Block *block)
{
    const Launch *launch = block->launch;
    for (Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        uint64_t threads = volume(launch->block) - (uint64_t)warp->index * WARP_SIZE;
        warp->alive = threads >= WARP_SIZE ? ~0U : (1U << threads) - 1;
        memset(warp->local_memory, POISON, launch->kernel->local_bytes * WARP_SIZE);
        for (int lane = 0; lane < WARP_SIZE; lane++) {
            warp->next[lane] = 0;
            g_clear_pointer(&warp->copies[lane], g_array_unref);
            for (int axis = 0; axis < 3; axis++)
                warp->registers[SLOT_BLOCK + axis][lane] = block->position[axis];
        }
    }
    shared_poison(block->shared);
    block->last_barrier = ++block->time;
    do {
        Shuffle order = shuffle_start(launch->random, block->warp_count);
        for (int i = 0; i < block->warp_count; i++)
            run_warp(block, &block->warps[shuffle_next(&order)]);
    } while (pass_barrier(block));
}

static Warp warp_new(const Launch *launch, int index)
{
    Warp warp = {.index = index};
    warp.registers = g_malloc0_n(launch->kernel->slot_count, sizeof *warp.registers);
    warp.local_memory = g_malloc(launch->kernel->local_bytes * WARP_SIZE + 1);
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        unsigned thread[3];
        split_index(index * WARP_SIZE + lane, launch->block, thread);
        warp.registers[SLOT_LANE][lane] = lane;
        warp.registers[SLOT_WARP][lane] = index;
        for (int axis = 0; axis < 3; axis++) {
            warp.registers[SLOT_THREAD + axis][lane] = thread[axis];
            warp.registers[SLOT_BLOCK_SHAPE + axis][lane] = launch->block[axis];
            warp.registers[SLOT_GRID + axis][lane] = launch->grid[axis];
        }
    }
    return warp;
}

static void warp_free(Warp *warp)
{
    g_free(warp->registers);
    g_free(warp->local_memory);
    for (int lane = 0; lane < WARP_SIZE; lane++)
        g_clear_pointer(&warp->copies[lane], g_array_unref);
}

static void run_grid(Block *block)
{
    if (setjmp(block->on_fault))
        return;
    Shuffle order = shuffle_start(block->launch->random, volume(block->launch->grid));
    for (uint64_t i = 0; i < order.count; i++) {
        split_index(shuffle_next(&order), block->launch->grid, block->position);
        run_block(block);
    }
}

CUresult machine_run(const Launch *launch)
{
    Block block = {.launch = launch, .shared = shared_new(launch), .result = CUDA_SUCCESS};
    block.warp_count = (int)((volume(launch->block) + WARP_SIZE - 1) / WARP_SIZE);
    block.warps = g_new(Warp, block.warp_count);
    for (int i = 0; i < block.warp_count; i++)
        block.warps[i] = warp_new(launch, i);
    if (launch->traffic)
        launch->traffic->launches++;
    run_grid(&block);
    for (int i = 0; i < block.warp_count; i++)
        warp_free(&block.warps[i]);
    g_free(block.warps);
    shared_free(block.shared);
    return block.result;
}
