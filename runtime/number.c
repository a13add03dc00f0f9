// Loads, stores, folds and compares elements whose type is known only at run time.
#include "number.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "narrow values are the first bytes");

HeddleValue heddle_number_load(const HeddleArray *type, const void *element)
{
    HeddleValue value = {0};
    memcpy(&value, element, type->size);
    int spare_bits = 64 - 8 * type->size;
    if (type->kind == HEDDLE_REAL && type->size == 4)
        return (HeddleValue){.f64 = value.f32};
    if (type->kind == HEDDLE_SIGNED)
        value.i64 = (int64_t)(value.u64 << spare_bits) >> spare_bits;
    return value;
}

void heddle_number_store(const HeddleArray *type, void *element, HeddleValue value)
{
    if (type->kind == HEDDLE_REAL && type->size == 4)
        value = (HeddleValue){.f32 = (float)value.f64};
    memcpy(element, &value, type->size);
}

HeddleValue heddle_number_identity(const HeddleArray *type, HeddleOperator op)
{
    bool is_real = type->kind == HEDDLE_REAL, is_signed = type->kind == HEDDLE_SIGNED;
    uint64_t highest = UINT64_MAX >> (64 - 8 * type->size + is_signed);
    switch (op) {
    case HEDDLE_MULTIPLY:
        return is_real ? (HeddleValue){.f64 = 1} : (HeddleValue){.u64 = 1};
    case HEDDLE_MINIMUM:
        return is_real ? (HeddleValue){.f64 = INFINITY} : (HeddleValue){.u64 = highest};
    case HEDDLE_MAXIMUM:
        return is_real ? (HeddleValue){.f64 = -INFINITY}
                       : (HeddleValue){.u64 = is_signed ? ~highest : 0};
    case HEDDLE_BIT_AND:
        return (HeddleValue){.u64 = UINT64_MAX};
    case HEDDLE_ADD:
    case HEDDLE_BIT_OR:
    case HEDDLE_BIT_XOR:
    case HEDDLE_NO_OPERATOR:
        break;
    }
    return is_real ? (HeddleValue){.f64 = -0.0} : (HeddleValue){0};
}

static bool is_less(const HeddleArray *type, HeddleValue left, HeddleValue right)
{
    if (type->kind == HEDDLE_REAL)
        return left.f64 < right.f64;
    return type->kind == HEDDLE_SIGNED ? left.i64 < right.i64 : left.u64 < right.u64;
}

HeddleValue heddle_number_fold(const HeddleArray *type, HeddleOperator op, HeddleValue total,
                               HeddleValue value)
{
    bool is_real = type->kind == HEDDLE_REAL;
    switch (op) {
    case HEDDLE_ADD:
        return is_real ? (HeddleValue){.f64 = total.f64 + value.f64}
                       : (HeddleValue){.u64 = total.u64 + value.u64};
    case HEDDLE_MULTIPLY:
        return is_real ? (HeddleValue){.f64 = total.f64 * value.f64}
                       : (HeddleValue){.u64 = total.u64 * value.u64};
    case HEDDLE_MINIMUM:
        return is_less(type, value, total) ? value : total;
    case HEDDLE_MAXIMUM:
        return is_less(type, total, value) ? value : total;
    case HEDDLE_BIT_AND:
        return (HeddleValue){.u64 = total.u64 & value.u64};
    case HEDDLE_BIT_OR:
        return (HeddleValue){.u64 = total.u64 | value.u64};
    case HEDDLE_BIT_XOR:
        return (HeddleValue){.u64 = total.u64 ^ value.u64};
    case HEDDLE_NO_OPERATOR:
        break;
    }
    return total;
}

// The worst case grows with the number of terms. The constant covers a device's maths library.
double heddle_rounding_bound(int size, double terms)
{
    return (size == 4 ? FLT_EPSILON : DBL_EPSILON) * (32 + terms);
}

bool heddle_reals_agree(double expected, double actual, double relative_bound, double scale)
{
    if (expected == actual || (isnan(expected) && isnan(actual)))
        return true;
    return isfinite(expected) && isfinite(actual) &&
           fabs(expected - actual) <= relative_bound * fmax(fabs(expected), scale);
}

double heddle_number_as_real(HeddleNumberKind kind, HeddleValue value)
{
    if (kind == HEDDLE_REAL)
        return value.f64;
    return kind == HEDDLE_SIGNED ? (double)value.i64 : (double)value.u64;
}
