// Recurrences along every row or column: a recursive filter, and tridiagonal solves.
// case: filter-rows -DKERNEL=filter -DSINGLE
// case: filter-columns -DKERNEL=filter -DSINGLE -DCOLUMNS
// case: tridiagonal-rows -DKERNEL=solve
// case: tridiagonal-columns -DKERNEL=solve -DCOLUMNS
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

int main(void)
{
    int n = bench_size(2500);
    void *first = bench_reals(n * n), *second = bench_reals(n * n), *third = bench_reals(n * n);
    while (bench_repeat())
        KERNEL(n, first, second, third);
    return 0;
}
