// Recurrences along every row or column: a recursive filter, and tridiagonal solves.
// case: filter-rows KERNEL=filter -DSINGLE
// case: filter-columns KERNEL=filter -DSINGLE -DCOLUMNS
// case: tridiagonal-rows KERNEL=solve
// case: tridiagonal-rows@10x KERNEL=solve SIZE=7900
// case: tridiagonal-rows@2048 KERNEL=solve SIZE=2048
// case: tridiagonal-columns KERNEL=solve -DCOLUMNS
// case: tridiagonal-scratch KERNEL=solve_with_scratch
#include "bench.h"

#ifdef COLUMNS
#define AT(line, place) [place][line]
#else
#define AT(line, place) [line][place]
#endif

void filter(int n, real in[n][n], real out[n][n], real unused[n][n])
{
    for (int line = 0; line < n; line++) {
        real last = 0, earlier = 0;
        for (int i = 0; i < n; i++) {
            real value = 0.25f * in AT(line, i) + 1.1f * last - 0.35f * earlier;
            out AT(line, i) = value;
            earlier = last;
            last = value;
        }
    }
}

void solve(int n, real diagonal[n][n], real x[n][n], real factor[n][n])
{
    for (int line = 0; line < n; line++) {
        for (int i = 1; i < n; i++) {
            factor AT(line, i) = 1 / (5 + diagonal AT(line, i) - factor AT(line, i - 1));
            x AT(line, i) = (x AT(line, i) - x AT(line, i - 1)) * factor AT(line, i);
        }
        for (int i = n - 2; i >= 0; i--)
            x AT(line, i) -= factor AT(line, i) * x AT(line, i + 1);
    }
}

void solve_with_scratch(int n, real diagonal[n][n], real x[n][n], real *factor)
{
    for (int line = 0; line < n; line++) {
        factor[0] = 0;
        for (int i = 1; i < n; i++) {
            factor[i] = 1 / (5 + diagonal AT(line, i) - factor[i - 1]);
            x AT(line, i) = (x AT(line, i) - x AT(line, i - 1)) * factor[i];
        }
        for (int i = n - 2; i >= 0; i--)
            x AT(line, i) -= factor[i] * x AT(line, i + 1);
    }
}

int main(void)
{
    int n = bench_setting("SIZE", 2500);
    bench_work(1.0 * n * n);
    void *first = bench_reals(n * n), *second = bench_reals(n * n), *third = bench_reals(n * n);
    BENCH_KERNEL(filter, n, first, second, third);
    BENCH_KERNEL(solve, n, first, second, third);
    BENCH_KERNEL(solve_with_scratch, n, first, second, third);
    return 0;
}
