// CUDA's complex numbers.
#ifndef HEDDLE_COMPLEX_H
#define HEDDLE_COMPLEX_H
#pragma GCC system_header

#include <math.h>

#include "vector_types.h"

// clang-format off
#define HEDDLE_COMPLEX(Z, T, f)                                                                    \
    typedef T##2 Z;                                                                                \
    HEDDLE_FUNCTION Z make_##Z(T real, T imaginary) { return make_##T##2(real, imaginary); }       \
    HEDDLE_FUNCTION T cuCreal##f(Z z) { return z.x; }                                              \
    HEDDLE_FUNCTION T cuCimag##f(Z z) { return z.y; }                                              \
    HEDDLE_FUNCTION T cuCabs##f(Z z) { return hypot##f(z.x, z.y); }                                \
    HEDDLE_FUNCTION Z cuConj##f(Z z) { return make_##Z(z.x, -z.y); }                               \
    HEDDLE_FUNCTION Z cuCadd##f(Z a, Z b) { return make_##Z(a.x + b.x, a.y + b.y); }               \
    HEDDLE_FUNCTION Z cuCsub##f(Z a, Z b) { return make_##Z(a.x - b.x, a.y - b.y); }               \
    HEDDLE_FUNCTION Z cuCmul##f(Z a, Z b)                                                          \
    { return make_##Z(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }                             \
    HEDDLE_FUNCTION Z cuCfma##f(Z a, Z b, Z c) { return cuCadd##f(cuCmul##f(a, b), c); }           \
    HEDDLE_FUNCTION Z cuCdiv##f(Z a, Z b)                                                          \
    {                                                                                              \
        T size = fabs##f(b.x) + fabs##f(b.y);                                                      \
        Z unit = make_##Z(b.x / size, -b.y / size);                                                \
        Z product = cuCmul##f(make_##Z(a.x / size, a.y / size), unit);                             \
        T norm = unit.x * unit.x + unit.y * unit.y;                                                \
        return make_##Z(product.x / norm, product.y / norm);                                       \
    }
HEDDLE_COMPLEX(cuFloatComplex, float, f)
HEDDLE_COMPLEX(cuDoubleComplex, double, )
typedef cuFloatComplex cuComplex;
#define make_cuComplex make_cuFloatComplex
HEDDLE_FUNCTION cuDoubleComplex cuComplexFloatToDouble(cuComplex z) { return make_double2(z.x, z.y); }
HEDDLE_FUNCTION cuComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return make_float2(z.x, z.y); }
// clang-format on

#endif
