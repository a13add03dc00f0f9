// The state of a running block, which the machine's units share.
#ifndef STANDIN_BLOCK_H
#define STANDIN_BLOCK_H

#include "machine/machine.h"

#include <setjmp.h>
#include <string.h>

enum {
    WARP_SIZE = 32,
    POISON = 0xFF, // Bytes that nobody wrote: a NaN in either width
};

// One bit for each thread of a warp.
typedef uint32_t Lanes;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_LANE(lane, lanes)                                                                 \
    for (Lanes rest = (lanes), lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    int index;
    uint64_t (*registers)[WARP_SIZE];
    uint8_t *local_memory;
    int next[WARP_SIZE]; // Each thread's next instruction
    Lanes alive;
    Lanes at_block_barrier;
    Lanes at_warp_instruction; // Waiting there for the rest of its mask
    uint64_t last_sync;        // The time of its last warp barrier
    GArray *copies[WARP_SIZE]; // Asynchronous ones, not yet waited for
} Warp;

typedef struct SharedMemory SharedMemory;

typedef struct {
    const Launch *launch;
    unsigned position[3];
    Warp *warps;
    int warp_count;
    SharedMemory *shared;
    uint64_t time;         // Ticks at each barrier of any kind
    uint64_t last_barrier; // The time of the last one that the whole block passed
    const Extent *last_extent;
    jmp_buf on_fault;
    CUresult result;
} Block;

// One instruction, in those threads of a warp that run it together.
typedef struct {
    Block *block;
    Warp *warp;
    const Instruction *instruction;
    Lanes lanes;
} Step;

static inline uint64_t operand_value(const Warp *warp, const Operand *operand, unsigned lane)
{
    return (warp->registers[operand->slot][lane] + operand->constant) ^ operand->is_negated;
}

static inline uint64_t step_read(const Step *step, int operand, unsigned lane)
{
    return operand_value(step->warp, &step->instruction->operands[operand], lane);
}

static inline void step_write(const Step *step, int operand, unsigned lane, uint64_t value)
{
    step->warp->registers[step->instruction->operands[operand].slot][lane] = value;
}

// A register's upper bits mean nothing. This gives its value in a type, widened to 64 bits.
static inline uint64_t extend(Type type, uint64_t bits)
{
    int spare = (64 - type.bits) & 63;
    bits <<= spare;
    return type.kind == KIND_SIGNED ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
}

typedef union {
    uint64_t bits;
    float as_float;
    double as_double;
} Register;

// Describes the fault and ends the launch.
G_NORETURN void step_fault(const Step *step, unsigned lane, CUresult result, const char *format,
                           ...) G_GNUC_PRINTF(4, 5);

// The units.
void arithmetic_run(const Step *step);
void memory_run(const Step *step);
void collective_run(const Step *step);
// The threads that must have arrived before a warp instruction runs.
Lanes collective_members(const Step *step);

// One thread's result of an instruction from its raw operands, by the instruction's type.
uint64_t integer_evaluate(const Instruction *instruction, const uint64_t *operands,
                          uint64_t *carry);
uint64_t floating_evaluate(const Instruction *instruction, const uint64_t *operands);
uint64_t floating_convert(const Instruction *instruction, uint64_t operand);
Relation floating_relation(Type type, uint64_t first, uint64_t second);
Relation integer_relation(Type type, uint64_t first, uint64_t second);
// What atom, red and redux make of a value and their operands.
uint64_t combine_values(const Instruction *instruction, uint64_t old, uint64_t first,
                        uint64_t second);

typedef enum {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ATOMIC,
} Access;

SharedMemory *shared_new(const Launch *launch);
void shared_free(SharedMemory *shared);
// Readies it for the next block.
void shared_poison(SharedMemory *shared);
// Faults unless the bytes lie in a shared array.
uint8_t *shared_bytes(const Step *step, unsigned lane, uint32_t offset, int size);
// Faults if no barrier orders this access after another thread's that conflicts with it.
void shared_check_race(const Step *step, unsigned lane, uint32_t offset, int size, Access access);

// Each adds one access of a warp, by `size` bytes from each of its threads' addresses.
void traffic_add_global(Traffic *traffic, const uint64_t *addresses, Lanes lanes, int size,
                        Access access, bool is_indirect);
void traffic_add_shared(Traffic *traffic, const uint64_t *addresses, Lanes lanes, int size);

#endif
