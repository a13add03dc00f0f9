// One thread's result of a floating-point instruction, with its rounding mode. Approximate
// instructions are computed exactly.
//
// Floats are computed as doubles and rounded once more. For + - * / and the square root that gives
// the correctly rounded float, since a double has over twice the digits.
#include "machine/block.h"

#include <fenv.h>
#include <float.h>
#include <math.h>

static double unpack(Type type, uint64_t bits)
{
    Register value = {bits};
    return type.bits == 32 ? value.as_float : value.as_double;
}

static double flush(const Instruction *instruction, Type type, double value)
{
    bool is_tiny = fabs(value) < (type.bits == 32 ? FLT_MIN : DBL_MIN);
    return has(instruction, MOD_FTZ) && is_tiny ? copysign(0, value) : value;
}

static double source(const Instruction *instruction, uint64_t bits)
{
    Type type = instruction->opcode == OP_CVT ? instruction->source_type : instruction->type;
    return flush(instruction, type, unpack(type, bits));
}

static uint64_t pack(const Instruction *instruction, double value)
{
    if (has(instruction, MOD_SAT))
        value = value > 0 ? fmin(value, 1) : 0;
    value = flush(instruction, instruction->type, value);
    Register result = {0};
    if (instruction->type.bits == 32)
        result.as_float = (float)value;
    else
        result.as_double = value;
    return result.bits;
}

Relation floating_relation(Type type, uint64_t first, uint64_t second)
{
    double left = unpack(type, first), right = unpack(type, second);
    if (isunordered(left, right))
        return RELATION_UNORDERED;
    return left < right ? RELATION_LESS : left > right ? RELATION_GREATER : RELATION_EQUAL;
}

static double smaller(const Instruction *instruction, double first, double second)
{
    if (has(instruction, MOD_NAN) && isunordered(first, second))
        return NAN;
    if (first == second)
        return signbit(first) ? first : second;
    return isnan(first) || second < first ? second : first;
}

static double compute(const Instruction *instruction, double first, double second, double third)
{
    switch (instruction->opcode) {
    case OP_ADD:
        return first + second;
    case OP_SUB:
        return first - second;
    case OP_MUL:
        return first * second;
    case OP_DIV:
        return first / second;
    case OP_FMA:
    case OP_MAD:
        if (instruction->type.bits == 32)
            return fmaf((float)first, (float)second, (float)third);
        return fma(first, second, third);
    case OP_ABS:
        return fabs(first);
    case OP_NEG:
        return -first;
    case OP_MIN:
        return smaller(instruction, first, second);
    case OP_MAX:
        return -smaller(instruction, -first, -second);
    case OP_COPYSIGN:
        return copysign(second, first);
    case OP_RCP:
        return 1 / first;
    case OP_SQRT:
        return sqrt(first);
    case OP_RSQRT:
        return 1 / sqrt(first);
    case OP_SIN:
        return sin(first);
    case OP_COS:
        return cos(first);
    case OP_TANH:
        return tanh(first);
    case OP_EX2:
        return exp2(first);
    case OP_LG2:
        return log2(first);
    default:
        g_error("PTX line %d: not a floating-point instruction", instruction->line);
    }
}

static uint64_t evaluate(const Instruction *instruction, const uint64_t *operands)
{
    double first = source(instruction, operands[0]);
    if (instruction->opcode == OP_TESTP) {
        if (has(instruction, MOD_FINITE))
            return isfinite(first) != 0;
        return has(instruction, MOD_INFINITE) ? isinf(first) != 0 : isnan(first) != 0;
    }
    return pack(instruction, compute(instruction, first, source(instruction, operands[1]),
                                     source(instruction, operands[2])));
}

static double round_to_integer(const Instruction *instruction, double value)
{
    if (has(instruction, MOD_RZI))
        return trunc(value);
    if (has(instruction, MOD_RMI))
        return floor(value);
    if (has(instruction, MOD_RPI))
        return ceil(value);
    return has(instruction, MOD_RNI) ? nearbyint(value) : value;
}

// Out of range, the result saturates.
static uint64_t to_integer(Type type, double value)
{
    int digits = type.bits - (type.kind == KIND_SIGNED);
    uint64_t largest = UINT64_MAX >> (64 - digits);
    double limit = ldexp(1, digits);
    if (isnan(value))
        return 0;
    if (value >= limit)
        return largest;
    if (type.kind == KIND_SIGNED)
        return value < -limit ? ~largest : (uint64_t)(int64_t)value;
    return value < 0 ? 0 : (uint64_t)value;
}

static uint64_t convert(const Instruction *instruction, const uint64_t *operands)
{
    Type from = instruction->source_type, to = instruction->type;
    if (from.kind != KIND_FLOAT) {
        uint64_t bits = extend(from, operands[0]);
        long double exact = from.kind == KIND_SIGNED ? (long double)(int64_t)bits : bits;
        return pack(instruction, to.bits == 32 ? (float)exact : (double)exact);
    }
    double value = round_to_integer(instruction, source(instruction, operands[0]));
    return to.kind == KIND_FLOAT ? pack(instruction, value) : to_integer(to, value);
}

typedef uint64_t Operation(const Instruction *instruction, const uint64_t *operands);

static uint64_t with_rounding(Operation *operation, const Instruction *instruction,
                              const uint64_t *operands)
{
    int mode = has(instruction, MOD_RZ)   ? FE_TOWARDZERO
               : has(instruction, MOD_RM) ? FE_DOWNWARD
               : has(instruction, MOD_RP) ? FE_UPWARD
                                          : FE_TONEAREST;
    if (mode == FE_TONEAREST)
        return operation(instruction, operands);
    // Through a volatile pointer, so that the compiler cannot move the work past fesetround.
    Operation *volatile opaque = operation;
    fesetround(mode);
    uint64_t result = opaque(instruction, operands);
    fesetround(FE_TONEAREST);
    return result;
}

uint64_t floating_evaluate(const Instruction *instruction, const uint64_t *operands)
{
    return with_rounding(evaluate, instruction, operands);
}

uint64_t floating_convert(const Instruction *instruction, uint64_t operand)
{
    return with_rounding(convert, instruction, &operand);
}
