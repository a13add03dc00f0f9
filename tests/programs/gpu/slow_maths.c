// Every maths function that a kernel may call, in both precisions.
// targets: opencl cuda
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>

#define ALL(F)                                                                                     \
    (F(acos)(x) + F(acosh)(x + 1) + F(asin)(x) + F(asinh)(x) + F(atan)(x) + F(atan2)(x, y) +       \
     F(atanh)(x) + F(cbrt)(x) + F(ceil)(x) + F(copysign)(x, y) + F(cos)(x) + F(cosh)(x) +          \
     F(erf)(x) + F(erfc)(x) + F(exp)(x) + F(exp2)(x) + F(exp10)(x) + F(expm1)(x) + F(fabs)(x) +    \
     F(fdim)(x, y) + F(floor)(x) + F(fma)(x, y, x) + F(fmax)(x, y) + F(fmin)(x, y) +               \
     F(fmod)(x, y) + F(hypot)(x, y) + F(ldexp)(x, 3) + F(log)(x) + F(log10)(x) + F(log1p)(x) +     \
     F(log2)(x) + F(logb)(x) + F(nextafter)(x, y) + F(pow)(x, y) + F(remainder)(x, y) +            \
     F(rint)(x) + F(round)(x) + F(sin)(x) + F(sinh)(x) + F(sqrt)(x) + F(tan)(x) + F(tanh)(x) +     \
     F(tgamma)(x) + F(trunc)(x))
#define OF_DOUBLE(name) name
#define OF_FLOAT(name) name##f

static void evaluate(int n, float *single, double *precise)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float x = single[i], y = x + 0.75f;
        single[i] = ALL(OF_FLOAT);
    }
    for (int i = 0; i < n; i++) { /* accelerated */
        double x = precise[i], y = x + 0.75;
        precise[i] = ALL(OF_DOUBLE);
    }
}

int main(void)
{
    float single[40];
    double precise[40];
    for (int i = 0; i < 40; i++)
        precise[i] = single[i] = (i + 1) / 43.0f;
    evaluate(40, single, precise);
    for (int i = 0; i < 40; i++)
        printf("%f %f\n", single[i], precise[i]);
    return 0;
}
