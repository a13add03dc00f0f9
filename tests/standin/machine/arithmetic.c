// Runs the instructions that only touch registers: moves and comparisons here, the rest by their
// type in integer.c and floating.c.
#include "machine/block.h"

#include <math.h>

enum {
    MOST_SOURCES = 4
};

// mov also joins registers into a wider one, or splits one.
static void run_move(const Step *step)
{
    const Instruction *instruction = step->instruction;
    int pieces = instruction->count - 1;
    Type piece = {KIND_UNSIGNED, instruction->type.bits / pieces};
    FOR_EACH_LANE (lane, step->lanes) {
        if (instruction->destination_count > 1) {
            uint64_t whole = step_read(step, pieces, lane);
            for (int i = 0; i < pieces; i++)
                step_write(step, i, lane, whole >> (i * piece.bits));
        } else {
            uint64_t whole = 0;
            for (int i = 0; i < pieces; i++)
                whole |= extend(piece, step_read(step, 1 + i, lane)) << (i * piece.bits);
            step_write(step, 0, lane, whole);
        }
    }
}

static bool join_predicate(const Instruction *instruction, bool value, bool other)
{
    if (has(instruction, MOD_AND))
        return value && other;
    return has(instruction, MOD_OR) ? value || other : value != other;
}

static void run_comparison(const Step *step)
{
    const Instruction *instruction = step->instruction;
    Type type = instruction->source_type;
    int first = instruction->destination_count;
    uint64_t truth = 1;
    if (instruction->opcode == OP_SET)
        truth = instruction->type.kind == KIND_FLOAT ? (Register){.as_float = 1}.bits : UINT32_MAX;
    FOR_EACH_LANE (lane, step->lanes) {
        uint64_t left = step_read(step, first, lane), right = step_read(step, first + 1, lane);
        Relation relation = type.kind == KIND_FLOAT ? floating_relation(type, left, right)
                                                    : integer_relation(type, left, right);
        bool holds = instruction->comparison & relation;
        bool other = instruction->count > first + 2 && (step_read(step, first + 2, lane) & 1);
        step_write(step, 0, lane, join_predicate(instruction, holds, other) ? truth : 0);
        if (first > 1)
            step_write(step, 1, lane, join_predicate(instruction, !holds, other));
    }
}

static uint64_t convert_address(const Instruction *instruction, uint64_t address)
{
    if (!has(instruction, MOD_SHARED))
        return address;
    return has(instruction, MOD_TO) ? address - SHARED_WINDOW : SHARED_WINDOW + (uint32_t)address;
}

static bool is_in_space(const Instruction *instruction, uint64_t address)
{
    if (has(instruction, MOD_SHARED))
        return address >= SHARED_WINDOW && address < LOCAL_WINDOW;
    return has(instruction, MOD_LOCAL) ? address >= LOCAL_WINDOW : address < SHARED_WINDOW;
}

static uint64_t evaluate(const Instruction *instruction, const uint64_t *operands, uint64_t *carry)
{
    bool is_float = instruction->type.kind == KIND_FLOAT;
    switch (instruction->opcode) {
    case OP_SELP:
        return operands[2] & 1 ? operands[0] : operands[1];
    case OP_CVTA:
        return convert_address(instruction, operands[0]);
    case OP_ISSPACEP:
        return is_in_space(instruction, operands[0]);
    case OP_CVT:
        if (is_float || instruction->source_type.kind == KIND_FLOAT)
            return floating_convert(instruction, operands[0]);
        return integer_evaluate(instruction, operands, carry);
    default:
        return is_float ? floating_evaluate(instruction, operands)
                        : integer_evaluate(instruction, operands, carry);
    }
}

// Large contractions are little else, so the plain multiply-add has a loop of its own.
__attribute__((target_clones("fma", "default"))) static void run_plain_fma(const Step *step)
{
    bool is_double = step->instruction->type.bits == 64;
    FOR_EACH_LANE (lane, step->lanes) {
        Register first = {step_read(step, 1, lane)}, second = {step_read(step, 2, lane)};
        Register sum = {step_read(step, 3, lane)};
        if (is_double)
            sum.as_double = fma(first.as_double, second.as_double, sum.as_double);
        else
            sum.as_float = fmaf(first.as_float, second.as_float, sum.as_float);
        step_write(step, 0, lane, sum.bits);
    }
}

void arithmetic_run(const Step *step)
{
    const Instruction *instruction = step->instruction;
    if (instruction->opcode == OP_MOV) {
        run_move(step);
    } else if (instruction->opcode == OP_SETP || instruction->opcode == OP_SET) {
        run_comparison(step);
    } else if (instruction->opcode == OP_FMA && !instruction->modifiers) {
        run_plain_fma(step);
    } else {
        uint64_t operands[MOST_SOURCES] = {0};
        int count = MIN(instruction->count - 1, MOST_SOURCES);
        FOR_EACH_LANE (lane, step->lanes) {
            for (int i = 0; i < count; i++)
                operands[i] = step_read(step, 1 + i, lane);
            uint64_t *carry = &step->warp->registers[SLOT_CARRY][lane];
            step_write(step, 0, lane, evaluate(instruction, operands, carry));
        }
    }
}

uint64_t combine_values(const Instruction *instruction, uint64_t old, uint64_t first,
                        uint64_t second)
{
    static const struct {
        Modifier modifier;
        Opcode opcode;
    } OPERATORS[] = {{MOD_ADD, OP_ADD}, {MOD_MIN, OP_MIN}, {MOD_MAX, OP_MAX},
                     {MOD_AND, OP_AND}, {MOD_OR, OP_OR},   {MOD_XOR, OP_XOR}};
    old = extend(instruction->type, old);
    first = extend(instruction->type, first);
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATORS); i++)
        if (has(instruction, OPERATORS[i].modifier)) {
            Instruction plain = {.opcode = OPERATORS[i].opcode, .type = instruction->type};
            uint64_t carry = 0;
            return evaluate(&plain, (uint64_t[MOST_SOURCES]){old, first}, &carry);
        }
    if (has(instruction, MOD_CAS))
        return old == first ? second : old;
    if (has(instruction, MOD_INC))
        return old >= first ? 0 : old + 1;
    if (has(instruction, MOD_DEC))
        return old == 0 || old > first ? first : old - 1;
    return first;
}
