// Triangular solves for one right-hand side and for many, and the quotient of two power series.
// case: solve-one KERNEL=forwards SIZE=4000
// case: solve-many KERNEL=backwards SIZE=1000
// case: series-quotient KERNEL=divide_series SIZE=4000
#include "bench.h"

void forwards(int n, real l[n][n], const real *b, real *x)
{
    for (int i = 0; i < n; i++) {
        real rest = b[i];
        for (int j = 0; j < i; j++)
            rest -= l[i][j] * x[j];
        x[i] = rest / l[i][i];
    }
}

void backwards(int n, real u[n][n], real b[n][n], real x[n][n])
{
    for (int side = 0; side < n; side++)
        for (int i = n - 1; i >= 0; i--) {
            real rest = b[i][side];
            for (int k = i + 1; k < n; k++)
                rest -= u[i][k] * x[k][side];
            x[i][side] = rest / u[i][i];
        }
}

void divide_series(int n, const real *divisor, const real *dividend, real *quotient)
{
    for (int power = 0; power < n; power++) {
        real known = 0;
        for (int k = 0; k < power; k++)
            known += quotient[k] * divisor[power - k];
        quotient[power] = (dividend[power] - known) / divisor[0];
    }
}

int main(void)
{
    int n = bench_setting("SIZE", 1000), sides = bench_picks("backwards") ? n : 1;
    real *a = bench_reals(n * n);
    void *b = bench_reals(n * sides), *x = bench_reals(n * sides);
    for (int i = 0; i < n; i++)
        a[i * n + i] = n;
    BENCH_KERNEL(forwards, n, (void *)a, b, x);
    BENCH_KERNEL(backwards, n, (void *)a, b, x);
    BENCH_KERNEL(divide_series, n, a, b, x);
    return 0;
}
