// Needs a call of the C library; spells out what its maths, memset and memcpy do.
#include "normal/lower.h"

#include <math.h>
#include <string.h>

#include "support/words.h"

// Those that C, OpenCL and CUDA all have, with one meaning.
static const char MATH_FUNCTIONS[] =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 "
    "expm1 fabs fdim floor fma fmax fmin fmod hypot ldexp log log10 log1p log2 logb nextafter pow "
    "remainder rint round sin sinh sqrt tan tanh tgamma trunc";

// The double name of a function of floats or doubles, which has this result.
static const char *math_name(const char *name, const Type *type, const char *names)
{
    if (type == type_float && g_str_has_suffix(name, "f"))
        name = arena_printf("%.*s", (int)strlen(name) - 1, name);
    return word_is_among(name, names) ? name : NULL;
}

static Expr *classify(const char *name, Expr *value)
{
    Expr *magnitude = expr_math("fabs", value->type, 1, &value);
    Expr *infinity = expr_real(value->type, INFINITY);
    if (word_is_among(name, "isnan isnanf"))
        return expr_binary(OP_NOT_EQUAL, value, value);
    if (word_is_among(name, "isfinite finite finitef"))
        return expr_less(magnitude, infinity);
    if (word_is_among(name, "isinf"))
        return expr_binary(OP_EQUAL, magnitude, infinity);
    Expr *is_highest = expr_binary(OP_EQUAL, value, infinity);
    Expr *is_lowest = expr_binary(OP_EQUAL, value, expr_unary(OP_NEGATE, infinity));
    return expr_subtract(expr_cast(type_int, is_highest), expr_cast(type_int, is_lowest));
}

// The powers that one operation gives exactly, as they do under any C compiler; else NULL.
static Expr *small_power(Lowering *lowering, Expr *base, const Expr *exponent)
{
    if (exponent->kind != EXPR_REAL || (exponent->real != 2 && fabs(exponent->real) != 1))
        return NULL;
    if (exponent->real != 2)
        return exponent->real > 0 ? base : expr_binary(OP_DIVIDE, expr_number(base->type, 1), base);
    Expr *narrow =
        base->kind == EXPR_CAST && base->operands[0]->type == type_float ? base->operands[0] : base;
    base = expr_cast(base->type, lower_temporary(lowering, "base", narrow));
    return expr_multiply(base, base);
}

static Expr *lower_math(Lowering *lowering, Expr *call)
{
    const char *name = call->function->name;
    if (call->count < 1 || call->count > 3)
        return NULL;
    const Type *type = call->operands[0]->type;
    const char *function = math_name(name, type, MATH_FUNCTIONS);
    const char *rounding = math_name(name, type, "lround llround lrint llrint nearbyint");
    bool is_test = word_is_among(name, "isnan isnanf isfinite finite finitef isinf isinf_sign");
    bool is_magnitude = word_is_among(name, "abs labs llabs") && type_is_integral(type);
    if (!is_magnitude && !(type_is_float(type) && (function || rounding || is_test)))
        return NULL;
    Expr *values[3];
    lower_values(lowering, call->count, call->operands, values);
    Expr *power = function && g_str_equal(function, "pow")
                      ? small_power(lowering, values[0], values[1])
                      : NULL;
    if (function)
        return power ? power : expr_math(function, call->type, call->count, values);
    if (rounding)
        return expr_cast(
            call->type,
            expr_math(g_str_has_suffix(rounding, "round") ? "round" : "rint", type, 1, values));
    Expr *value = lower_temporary(lowering, "value", values[0]);
    if (is_magnitude)
        return expr_maximum(value, expr_unary(OP_NEGATE, value));
    return expr_cast(call->type, classify(name, value));
}

// What an argument points to before it is converted to void *, down to the innermost element.
static const Type *pointee_of(const Expr *argument)
{
    while (argument->kind == EXPR_CAST && argument->type == type_pointer(type_void))
        argument = argument->operands[0];
    const Type *type = argument->type->element ? argument->type->element : type_void;
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type == type_void ? type_integer(1, false) : type;
}

// Sets `bytes` at `to` from `from`, or to copies of `byte`, one element at a time.
static void emit_fill(Lowering *lowering, const Type *type, Expr *to, Expr *from, Expr *byte,
                      Expr *bytes)
{
    Expr *size = lower_size(lowering, type);
    bool is_zero = byte && expr_is_integer(byte, 0);
    if (byte && !is_zero && (type->kind != TYPE_INTEGER))
        draft_refuse(lowering->draft, "fill it with a loop",
                     "line %d fills memory with a byte other than 0", lowering->line);
    to = lower_temporary(lowering, "to", to);
    from = from ? lower_temporary(lowering, "from", from) : NULL;
    byte = byte ? lower_temporary(lowering, "byte", expr_cast(type_integer(1, false), byte)) : NULL;
    Expr *operands[] = {expr_cast(type_index, bytes), size};
    HiddenLoop loop =
        lower_open_loop(lowering, expr_intrinsic("quotient", type_index, 2, operands));
    Expr *offset = expr_multiply(loop.counter, size);
    Expr *element = place_at(type, pointer_advanced(to, offset));
    if (from) {
        lower_copy(lowering, element, place_at(type, pointer_advanced(from, offset)));
    } else if (is_zero) {
        lower_zero(lowering, element);
    } else {
        const Type *bits = type_integer(8, false);
        Expr *ones = expr_integer(bits, 0x0101010101010101);
        lower_copy(lowering, element, expr_multiply(expr_cast(bits, byte), ones));
    }
    lower_close_loop(lowering, loop);
}

static Expr *lower_fill(Lowering *lowering, Expr *call)
{
    Expr *values[3];
    lower_values(lowering, 3, call->operands, values);
    const Type *type = pointee_of(call->operands[0]);
    bool copies = call_is_among(call, "memcpy");
    if (copies && expr_is_integer(values[2], type->size) &&
        types_share_bits(type, pointee_of(call->operands[1]))) {
        values[0] = lower_temporary(lowering, "to", values[0]);
        lower_copy(lowering, place_at(type, values[0]),
                   expr_reinterpreted(type, place_at(pointee_of(call->operands[1]), values[1])));
        return values[0];
    }
    if (copies && type != pointee_of(call->operands[1]))
        draft_refuse(lowering->draft, NULL, "line %d copies bytes from one type to another",
                     lowering->line);
    values[0] = lower_temporary(lowering, "to", values[0]);
    lowering->fills_padding = true;
    emit_fill(lowering, type, values[0], copies ? values[1] : NULL, copies ? NULL : values[1],
              values[2]);
    lowering->fills_padding = false;
    return values[0];
}

void lower_clear(Lowering *lowering, Variable *pointer, Expr *address, Expr *bytes)
{
    emit_fill(lowering, pointee_of(expr_variable(pointer)), address, NULL, expr_index(0), bytes);
}

Expr *lower_standard_call(Lowering *lowering, Expr *call)
{
    if (call_is_among(call, "memset memcpy") && call->count == 3)
        return lower_fill(lowering, call);
    Expr *value = call->function->is_from_system ? lower_math(lowering, call) : NULL;
    return value ? value : lower_bit_function(lowering, call);
}
