// Loops that call the maths library.
// case: option-prices KERNEL=option_prices
// case: softmax KERNEL=softmax -DSINGLE
// case: fourier KERNEL=fourier
#include "bench.h"

#include <math.h>

void option_prices(int n, const real *in, real *out)
{
    for (int i = 0; i < n * n; i++) {
        real ratio = 2 + in[i], spread = 0.3 * sqrt(ratio);
        real high = (log(ratio) + 0.05 * ratio) / spread + spread / 2;
        out[i] = ratio * erfc(-high * M_SQRT1_2) -
                 exp(-0.05 * ratio) * erfc((spread - high) * M_SQRT1_2);
    }
}

void softmax(int n, const real *in, real *out)
{
    for (int i = 0; i < n; i++) {
        real largest = -INFINITY, sum = 0;
        for (int j = 0; j < n; j++)
            largest = in[i * n + j] > largest ? in[i * n + j] : largest;
        for (int j = 0; j < n; j++) {
            out[i * n + j] = expf(in[i * n + j] - largest);
            sum += out[i * n + j];
        }
        for (int j = 0; j < n; j++)
            out[i * n + j] /= sum;
    }
}

void fourier(int n, const real *in, real *out)
{
    for (int k = 0; k < n; k++) {
        real sum = 0;
        for (int i = 0; i < n; i++)
            sum += in[i] * cos(M_PI / n * (i + 0.5) * k);
        out[k] = sum;
    }
}

int main(void)
{
    int n = bench_size(2000);
    real *in = bench_reals(n * n), *out = bench_reals(n * n);
    BENCH_KERNEL(option_prices, n, in, out);
    BENCH_KERNEL(softmax, n, in, out);
    BENCH_KERNEL(fourier, n, in, out);
    return 0;
}
