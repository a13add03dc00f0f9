// Needs a call of the C library in device code; spells out those that no region could make: the
// functions with a second result, and copies of bytes from one type to another.
#include "cuda/thread.h"

#include "normal/lower.h"

#include <math.h>

static Expr *unary_math(const char *name, Expr *value)
{
    return expr_math(name, value->type, 1, &value);
}

static Expr *scaled(Expr *value, Expr *exponent)
{
    return expr_math("ldexp", value->type, 2, (Expr *[]){value, exponent});
}

static Expr *is_finite(Expr *value)
{
    return expr_less(unary_math("fabs", value), expr_real(value->type, INFINITY));
}

static void store(Lowering *lowering, Expr *address, Expr *value)
{
    lower_copy(lowering, place_at(value->type, address), value);
}

static Expr *lower_frexp(Lowering *lowering, Expr *value, Expr *address)
{
    Expr *is_plain =
        expr_and(is_finite(value), expr_binary(OP_NOT_EQUAL, value, expr_number(value->type, 0)));
    Expr *exponent = expr_offset(expr_cast(type_int, unary_math("logb", value)), 1);
    exponent = lower_temporary(lowering, "exponent",
                               expr_select(is_plain, exponent, expr_integer(type_int, 0)));
    store(lowering, address, exponent);
    return scaled(value, expr_unary(OP_NEGATE, exponent));
}

static Expr *lower_modf(Lowering *lowering, Expr *value, Expr *address)
{
    Expr *whole = lower_temporary(lowering, "whole", unary_math("trunc", value));
    store(lowering, address, whole);
    Expr *rest = expr_select(expr_binary(OP_EQUAL, value, whole), expr_number(value->type, 0),
                             expr_subtract(value, whole));
    return expr_math("copysign", value->type, 2, (Expr *[]){rest, value});
}

static Expr *lower_real_function(Lowering *lowering, Expr *call)
{
    Expr *values[3];
    lower_values(lowering, call->count, call->operands, values);
    Expr *value = lower_temporary(lowering, "value", values[0]);
    if (call_is_among(call, "sincos sincosf")) {
        store(lowering, values[1], unary_math("sin", value));
        store(lowering, values[2], unary_math("cos", value));
        return NULL;
    }
    if (call_is_among(call, "frexp frexpf"))
        return lower_frexp(lowering, value, values[1]);
    if (call_is_among(call, "modf modff"))
        return lower_modf(lowering, value, values[1]);
    if (call_is_among(call, "scalbn scalbnf"))
        return scaled(value, values[1]);
    if (call_is_among(call, "lgamma lgammaf"))
        return unary_math("lgamma", value);
    Expr *sign =
        expr_math("copysign", value->type, 2, (Expr *[]){expr_number(value->type, 1), value});
    return expr_cast(call->type, expr_less(sign, expr_number(value->type, 0)));
}

// The size of the smallest scalar in a type.
static int64_t word_size(const Type *type)
{
    if (type->kind == TYPE_ARRAY)
        return word_size(type->element);
    int64_t size = type->fields ? 8 : CLAMP(type->size, 1, 8);
    FOR_EACH (const Field, field, type->fields)
        size = MIN(size, word_size(field->type));
    return size;
}

bool is_member_of_wide_record(const Landmark *field)
{
    return field && field->record && field->record->alignment > word_size(field->record);
}

static const Type *pointee(Expr *argument)
{
    const Type *type = expr_without_casts(argument)->type;
    return type->element ? type->element : type_void;
}

static Expr *lower_mixed_copy(Lowering *lowering, Expr *call)
{
    Expr *values[3];
    lower_values(lowering, 3, call->operands, values);
    Expr *to = lower_temporary(lowering, "to", values[0]),
         *from = lower_temporary(lowering, "from", values[1]);
    int64_t size =
        MIN(word_size(pointee(call->operands[0])), word_size(pointee(call->operands[1])));
    if (values[2]->kind != EXPR_INTEGER || values[2]->integer % size != 0)
        size = 1;
    const Type *word = type_integer(size, false);
    HiddenLoop loop = lower_open_loop(
        lowering, expr_binary(OP_DIVIDE, expr_cast(type_index, values[2]), expr_index(size)));
    Expr *offset = expr_scale(loop.counter, size);
    store(lowering, pointer_advanced(to, offset), place_at(word, pointer_advanced(from, offset)));
    lower_close_loop(lowering, loop);
    return to;
}

bool lower_library_call(void *lowering, Expr *call, Expr **value)
{
    if (call_is_among(call, "memcpy") && call->count == 3 &&
        pointee(call->operands[0]) != pointee(call->operands[1])) {
        *value = lower_mixed_copy(lowering, call);
        return true;
    }
    if (!call_is_among(
            call, "sincos sincosf frexp frexpf modf modff scalbn scalbnf lgamma lgammaf signbit") ||
        !type_is_float(call->operands[0]->type))
        return false;
    *value = lower_real_function(lowering, call);
    return true;
}
