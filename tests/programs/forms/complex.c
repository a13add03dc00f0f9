// Complex numbers, with the infinities and zeros of Annex G.
// strict
#include "../exact_data.h"

#include <complex.h>
#include <math.h>

static double complex mix(int n, double complex *z, const float complex *w, const float *x)
{
    double complex total = 1;
    for (int i = 0; i < n; i++) { /* accelerated */
        z[i] *= w[i] - 2 * I * x[i];
        z[i] = x[i] - conj(z[i]) / 4 + i * -w[i];
        total += creal(w[i]) + z[i];
        total -= CMPLX(cimag(z[i]), 1);
    }
    return total;
}

static void products(int n, const float complex *values, float complex *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            out[i * n + j] = values[i] * values[j];
}

static void quotients(int n, const float complex *values, float complex *out)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            out[i * n + j] = values[i] / values[j];
}

static void turns(int n, const float complex *values, float complex *out, float *size)
{
    for (int i = 0; i < n; i++) {
        out[i] = cexpf(values[i]);
        size[i] = cabsf(values[i]);
    }
}

static void fractions(int n, const float complex *values, float *parts)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float whole;
        parts[2 * i] = modff(values[i], &whole);
        parts[2 * i + 1] = powf(whole, 2) + pow(whole, -1);
    }
}

static void show(const void *numbers, int count)
{
    for (const float *x = numbers; count-- > 0; x++)
        printf("%f\n", isnan(*x) ? NAN : *x);
}

int main(void)
{
    enum { N = 36 };
    static double complex z[N];
    static float complex values[N], out[N * N];
    float *x = floats(2 * N);
    for (int i = 0; i < N; i++)
        z[i] = CMPLX(i, -2);
    double complex total = mix(N, z, (float complex *)floats(2 * N), x);
    printf("%f %f %f\n", creal(total), cimag(total), cimag(z[5]));
    const float parts[] = {0, 0.5f, -2.25f, INFINITY, -INFINITY, NAN};
    for (int i = 0; i < N; i++)
        values[i] = CMPLXF(parts[i / 6], parts[i % 6]);
    products(N, values, out);
    show(out, 2 * N * N);
    quotients(N, values, out);
    show(out, 2 * N * N);
    turns(N, values, out, x);
    show(out, 2 * N);
    show(x, N);
    fractions(N, values, x);
    show(x, 2 * N);
    return 0;
}
