// One thread's result of an integer or bitwise instruction, as the PTX manual defines it.
#include "machine/block.h"

typedef __int128 Wide;

static Wide widen(Type type, uint64_t bits)
{
    bits = extend(type, bits);
    return type.kind == KIND_SIGNED ? (Wide)(int64_t)bits : (Wide)bits;
}

static uint64_t raw_bits(Type type, uint64_t bits)
{
    return extend((Type){KIND_UNSIGNED, type.bits}, bits);
}

static uint64_t low_mask(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint64_t saturate(Type type, Wide value)
{
    Wide largest = low_mask(type.bits - (type.kind == KIND_SIGNED));
    Wide least = type.kind == KIND_SIGNED ? -largest - 1 : 0;
    return (uint64_t)CLAMP(value, least, largest);
}

Relation integer_relation(Type type, uint64_t first, uint64_t second)
{
    if (widen(type, first) < widen(type, second))
        return RELATION_LESS;
    return extend(type, first) == extend(type, second) ? RELATION_EQUAL : RELATION_GREATER;
}

static uint64_t multiply(const Instruction *instruction, uint64_t first, uint64_t second)
{
    Type type = instruction->type;
    if (!has(instruction, MOD_HI))
        return first * second;
    unsigned __int128 product = (unsigned __int128)widen(type, first) * widen(type, second);
    return (uint64_t)(product >> type.bits);
}

static uint64_t add(const Instruction *instruction, uint64_t first, uint64_t second, int sign,
                    uint64_t *carry)
{
    Type type = instruction->type;
    Opcode opcode = instruction->opcode;
    uint64_t carried = opcode == OP_ADDC || opcode == OP_SUBC || opcode == OP_MADC ? *carry : 0;
    if (has(instruction, MOD_SAT))
        return saturate(type, widen(type, first) + sign * widen(type, second));
    if (has(instruction, MOD_CC)) {
        Wide sum = raw_bits(type, first) + sign * ((Wide)raw_bits(type, second) + carried);
        *carry = (sum >> type.bits) & 1;
    }
    return first + sign * (second + carried);
}

static uint64_t extract_field(Type type, uint64_t value, unsigned start, unsigned length)
{
    if (!length)
        return 0;
    Wide shifted = widen(type, value) >> MIN(start, 64U);
    return extend((Type){type.kind, (int)MIN(length, 64U)}, (uint64_t)shifted);
}

static uint64_t insert_field(uint64_t field, uint64_t value, unsigned start, unsigned length)
{
    if (start >= 64)
        return value;
    uint64_t mask = low_mask(length) << start;
    return (value & ~mask) | ((field << start) & mask);
}

static uint64_t find_bit(const Instruction *instruction, uint64_t value)
{
    if (instruction->type.kind == KIND_SIGNED && (int64_t)value < 0)
        value = ~value;
    if (!value)
        return UINT32_MAX;
    int place = 63 - __builtin_clzll(value);
    return has(instruction, MOD_SHIFTAMT) ? instruction->type.bits - 1 - place : place;
}

static uint64_t reverse_bits(int bits, uint64_t value)
{
    uint64_t reversed = 0;
    for (int i = 0; i < bits; i++)
        reversed = reversed << 1 | ((value >> i) & 1);
    return reversed;
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t selectors)
{
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint64_t byte = (bytes >> (8 * (selectors & 7))) & 0xFF;
        if (selectors & 8)
            byte = byte & 0x80 ? 0xFF : 0;
        result |= byte << (8 * i);
    }
    return result;
}

static uint64_t look_up_bits(const uint64_t *operands)
{
    uint64_t result = 0;
    for (int row = 0; row < 8; row++) {
        uint64_t matches = UINT64_MAX;
        for (int i = 0; i < 3; i++)
            matches &= (row >> (2 - i)) & 1 ? operands[i] : ~operands[i];
        result |= (operands[3] >> row) & 1 ? matches : 0;
    }
    return result;
}

// The first operand's `count` parts times as many bytes of the second.
static uint64_t dot_bytes(const Instruction *instruction, const uint64_t *operands, int count)
{
    uint64_t sum = operands[2], bytes = operands[1] >> (has(instruction, MOD_HI) ? 16 : 0);
    int bits = 32 / count;
    for (int part = 0; part < count; part++)
        sum += extend((Type){instruction->type.kind, bits}, operands[0] >> bits * part) *
               extend((Type){instruction->source_type.kind, 8}, bytes >> 8 * part);
    return sum;
}

// A bit count, which the instruction either clamps to 32 or wraps.
static unsigned bit_count(const Instruction *instruction, uint32_t count)
{
    return has(instruction, MOD_CLAMP) ? MIN(count, 32U) : count & 31;
}

static uint64_t evaluate_bits(const Instruction *instruction, const uint64_t *operands)
{
    Type type = instruction->type;
    uint64_t first = extend(type, operands[0]), second = extend(type, operands[1]);
    unsigned shift = MIN((uint32_t)operands[1], 64U);
    switch (instruction->opcode) {
    case OP_AND:
        return first & second;
    case OP_OR:
        return first | second;
    case OP_XOR:
        return first ^ second;
    case OP_NOT:
        return ~first;
    case OP_CNOT:
        return !first;
    case OP_SHL:
        return shift == 64 ? 0 : first << shift;
    case OP_SHR:
        return (uint64_t)(widen(type, first) >> shift);
    case OP_SHF:
        shift = bit_count(instruction, operands[2]);
        return (second << 32 | first) >> (has(instruction, MOD_L) ? 32 - shift : shift);
    case OP_POPC:
        return __builtin_popcountll(first);
    case OP_CLZ:
        return first ? __builtin_clzll(first) - (64 - type.bits) : type.bits;
    case OP_BFIND:
        return find_bit(instruction, first);
    case OP_BREV:
        return reverse_bits(type.bits, first);
    case OP_BFE:
        return extract_field(type, first, second & 0xFF, operands[2] & 0xFF);
    case OP_BFI:
        return insert_field(first, second, operands[2] & 0xFF, operands[3] & 0xFF);
    case OP_SZEXT:
        return extract_field(type, first, 0, bit_count(instruction, second));
    case OP_BMSK:
        return low_mask(bit_count(instruction, second)) << bit_count(instruction, first);
    case OP_PRMT:
        return permute_bytes(second << 32 | first, operands[2]);
    case OP_LOP3:
        return look_up_bits(operands);
    default:
        g_error("PTX line %d: not an integer instruction", instruction->line);
    }
}

uint64_t integer_evaluate(const Instruction *instruction, const uint64_t *operands, uint64_t *carry)
{
    Type type = instruction->type;
    uint64_t first = extend(type, operands[0]), second = extend(type, operands[1]);
    switch (instruction->opcode) {
    case OP_ADD:
    case OP_ADDC:
        return add(instruction, first, second, 1, carry);
    case OP_SUB:
    case OP_SUBC:
        return add(instruction, first, second, -1, carry);
    case OP_MUL:
        return multiply(instruction, first, second);
    case OP_MUL24:
        type.bits = 24;
        return extend(type, first) * extend(type, second) >> (has(instruction, MOD_HI) ? 16 : 0);
    case OP_MAD:
    case OP_MADC:
        return add(instruction, multiply(instruction, first, second), operands[2], 1, carry);
    case OP_DIV: // A GPU does not trap on division by zero
        return second ? (uint64_t)(widen(type, first) / widen(type, second)) : UINT64_MAX;
    case OP_REM:
        return second ? (uint64_t)(widen(type, first) % widen(type, second)) : UINT64_MAX;
    case OP_ABS:
        return (int64_t)first < 0 ? -first : first;
    case OP_NEG:
        return -first;
    case OP_MIN:
        return integer_relation(type, first, second) == RELATION_LESS ? first : second;
    case OP_MAX:
        return integer_relation(type, first, second) == RELATION_LESS ? second : first;
    case OP_SAD:
        return operands[2] + (uint64_t)ABS(widen(type, first) - widen(type, second));
    case OP_DP2A:
        return dot_bytes(instruction, operands, 2);
    case OP_DP4A:
        return dot_bytes(instruction, operands, 4);
    case OP_CVT:
        if (has(instruction, MOD_SAT))
            return saturate(type, widen(instruction->source_type, operands[0]));
        return extend(type, extend(instruction->source_type, operands[0]));
    default:
        return evaluate_bits(instruction, operands);
    }
}
