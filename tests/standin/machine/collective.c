// Runs the instructions in which the threads of a warp exchange values.
#include "machine/block.h"

#include <math.h>

static Lanes members_of(const Step *step, unsigned lane)
{
    return (Lanes)step_read(step, step->instruction->count - 1, lane);
}

Lanes collective_members(const Step *step)
{
    if (step->instruction->opcode == OP_ACTIVEMASK)
        return 0;
    if (step->instruction->opcode == OP_MMA)
        return ~0U;
    Lanes members = 0;
    FOR_EACH_LANE (lane, step->lanes) {
        if (!((members_of(step, lane) >> lane) & 1))
            step_fault(step, lane, CUDA_ERROR_ILLEGAL_INSTRUCTION, "is not in its own mask");
        members |= members_of(step, lane);
    }
    return members;
}

// The lane that a shuffle reads, or -1 if that is outside the thread's segment.
static int shuffle_source(const Instruction *instruction, int lane, int offset, int bounds)
{
    int segment = (bounds >> 8) & 31;
    int last = (lane & segment) | (bounds & 31 & ~segment);
    if (has(instruction, MOD_UP))
        return lane - offset >= last ? lane - offset : -1;
    int source = has(instruction, MOD_DOWN)   ? lane + offset
                 : has(instruction, MOD_BFLY) ? lane ^ offset
                                              : (lane & segment) | (offset & ~segment);
    return source <= last ? source : -1;
}

static uint64_t shuffle(const Step *step, unsigned lane)
{
    int first = step->instruction->destination_count;
    int source = shuffle_source(step->instruction, (int)lane, step_read(step, first + 1, lane) & 31,
                                step_read(step, first + 2, lane) & 0xFFFF);
    if (first > 1)
        step_write(step, 1, lane, source >= 0);
    if (source < 0)
        return step_read(step, first, lane);
    bool takes_part = ((step->lanes & members_of(step, lane)) >> source) & 1;
    return takes_part ? step_read(step, first, source) : UINT64_MAX;
}

static uint64_t vote(const Step *step, unsigned lane)
{
    Lanes voters = step->lanes & members_of(step, lane), ballot = 0;
    FOR_EACH_LANE (voter, voters)
        ballot |= (Lanes)(step_read(step, 1, voter) & 1) << voter;
    if (has(step->instruction, MOD_BALLOT))
        return ballot;
    if (has(step->instruction, MOD_ANY))
        return ballot != 0;
    return ballot == voters || (!has(step->instruction, MOD_ALL) && !ballot);
}

static uint64_t reduce(const Step *step, unsigned lane)
{
    uint64_t total = step_read(step, 1, lane);
    FOR_EACH_LANE (other, step->lanes & members_of(step, lane) & ~(1U << lane))
        total = combine_values(step->instruction, total, step_read(step, 1, other), 0);
    return total;
}

// Element `index` of a thread's part of D = A B + C, for doubles. D has 8 columns and one or two
// bands of 8 rows. Lane 4 g + t holds, for each band and each group of four k: A[g][t] and B[t][g];
// and of each band of C and D, [g][2 t] and [g][2 t + 1].
static uint64_t multiply_matrices(const Step *step, unsigned lane, int index)
{
    int results = step->instruction->destination_count, bands = results / 2;
    int groups = (step->instruction->count - 2 * results) / (bands + 1);
    int first_a = results, first_b = first_a + bands * groups, first_c = first_b + groups;
    unsigned row = lane / 4, column = lane % 4 * 2 + index % 2;
    Register sum = {step_read(step, first_c + index, lane)};
    for (int k = 0; k < 4 * groups; k++) {
        Register a = {step_read(step, first_a + k / 4 * bands + index / 2, 4 * row + k % 4)};
        Register b = {step_read(step, first_b + k / 4, 4 * column + k % 4)};
        sum.as_double = fma(a.as_double, b.as_double, sum.as_double);
    }
    return sum.bits;
}

static uint64_t result_of(const Step *step, unsigned lane, int index)
{
    switch (step->instruction->opcode) {
    case OP_SHFL:
        return shuffle(step, lane);
    case OP_VOTE:
        return vote(step, lane);
    case OP_REDUX:
        return reduce(step, lane);
    case OP_MMA:
        if (step->lanes != ~0U)
            step_fault(step, lane, CUDA_ERROR_ILLEGAL_INSTRUCTION, "mma needs the whole warp");
        return multiply_matrices(step, lane, index);
    default:
        return step->lanes;
    }
}

void collective_run(const Step *step)
{
    // A destination may also be a source, so nothing is written until all is read.
    uint64_t results[4][WARP_SIZE] = {0};
    int count = step->instruction->opcode == OP_MMA ? step->instruction->destination_count : 1;
    for (int i = 0; i < count; i++)
        FOR_EACH_LANE (lane, step->lanes)
            results[i][lane] = result_of(step, lane, i);
    for (int i = 0; i < count; i++)
        FOR_EACH_LANE (lane, step->lanes)
            step_write(step, i, lane, results[i][lane]);
}
