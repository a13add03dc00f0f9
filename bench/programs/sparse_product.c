// A compressed-row sparse matrix times a vector.
// case: sparse-rows
#include "bench.h"

void multiply(int rows, const int *start, const int *column, const real *value, const real *x,
              real *y)
{
    for (int i = 0; i < rows; i++) {
        real sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++)
            sum += value[k] * x[column[k]];
        y[i] = sum;
    }
}

int main(void)
{
    int rows = bench_size(200000);
    int *start = bench_ints(rows + 1, 60);
    for (int i = 0; i < rows; i++)
        start[i + 1] += start[i];
    int *column = bench_ints(start[rows], rows);
    real *value = bench_reals(start[rows]), *x = bench_reals(rows), *y = bench_reals(rows);
    while (bench_repeat())
        multiply(rows, start, column, value, x, y);
    return 0;
}
