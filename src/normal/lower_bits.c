// Needs a call of one of the compiler's bit functions; gives it as plain arithmetic.
#include "normal/lower.h"

static Expr *shifted(Expr *bits, Operator op, int distance)
{
    return expr_binary(op, bits, expr_integer(bits->type, distance));
}

// Every byte of the mask is `pattern`.
static Expr *masked(Expr *bits, uint8_t pattern)
{
    return expr_binary(OP_BIT_AND, bits,
                       expr_integer(bits->type, (int64_t)(UINT64_MAX / 255 * pattern)));
}

static Expr *count_ones(Lowering *lowering, Expr *bits)
{
    static const uint8_t PATTERNS[] = {0x55, 0x33, 0x0f};
    for (int step = 0; step < 3; step++) {
        bits = lower_temporary(lowering, "ones", bits);
        bits = expr_add(masked(bits, PATTERNS[step]),
                        masked(shifted(bits, OP_SHIFT_RIGHT, 1 << step), PATTERNS[step]));
    }
    Expr *sums = expr_multiply(bits, expr_integer(bits->type, (int64_t)(UINT64_MAX / 255)));
    return shifted(sums, OP_SHIFT_RIGHT, 8 * (int)bits->type->size - 8);
}

static Expr *with_lower_bits_set(Lowering *lowering, Expr *bits)
{
    for (int distance = 1; distance < 8 * bits->type->size; distance *= 2)
        bits =
            lower_temporary(lowering, "bits",
                            expr_binary(OP_BIT_OR, bits, shifted(bits, OP_SHIFT_RIGHT, distance)));
    return bits;
}

static Expr *with_bytes_reversed(Expr *bits, int count)
{
    Expr *reversed = expr_integer(bits->type, 0);
    for (int index = 0; index < count; index++) {
        Expr *byte = expr_binary(OP_BIT_AND, shifted(bits, OP_SHIFT_RIGHT, 8 * index),
                                 expr_integer(bits->type, 255));
        reversed =
            expr_binary(OP_BIT_OR, reversed, shifted(byte, OP_SHIFT_LEFT, 8 * (count - 1 - index)));
    }
    return reversed;
}

Expr *lower_bit_function(Lowering *lowering, Expr *call)
{
    if (!call_is_among(call, "popcount popcountl popcountll parity parityl parityll clz clzl clzll "
                             "ctz ctzl ctzll bswap16 bswap32 bswap64") ||
        call->count != 1 || call->operands[0]->type->kind != TYPE_INTEGER)
        return NULL;
    const char *name = call->function->name;
    int size = (int)call->operands[0]->type->size;
    Expr *bits =
        expr_cast(type_integer(MAX(size, 4), false), lower_value(lowering, call->operands[0]));
    bits = lower_temporary(lowering, "bits", bits);
    if (g_str_has_prefix(name, "bswap"))
        return expr_cast(call->type, with_bytes_reversed(bits, size));
    if (g_str_has_prefix(name, "clz"))
        bits = expr_unary(OP_COMPLEMENT, with_lower_bits_set(lowering, bits));
    else if (g_str_has_prefix(name, "ctz"))
        bits = expr_binary(OP_BIT_AND, expr_unary(OP_COMPLEMENT, bits),
                           expr_subtract(bits, expr_integer(bits->type, 1)));
    Expr *count = expr_cast(call->type, count_ones(lowering, bits));
    return g_str_has_prefix(name, "parity")
               ? expr_binary(OP_BIT_AND, count, expr_integer(count->type, 1))
               : count;
}
