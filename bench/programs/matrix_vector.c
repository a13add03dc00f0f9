// Kernels that need to read a matrix only once.
// case: matrix-vector KERNEL=by_rows
// case: vector-matrix KERNEL=by_columns
// case: both-ways KERNEL=both_ways
// case: both-ways@10x KERNEL=both_ways SIZE=12650
// case: both-ways@4096 KERNEL=both_ways SIZE=4096
// case: normal-equations KERNEL=normal_equations
// case: column-variances KERNEL=column_variances
// case: row-variances KERNEL=row_variances
#include "bench.h"

void by_rows(int n, const real *a, const real *x, real *y, real *z)
{
    for (int i = 0; i < n; i++) {
        real sum = 0;
        for (int j = 0; j < n; j++)
            sum += a[i * n + j] * x[j];
        y[i] = sum;
    }
}

void by_columns(int n, const real *a, const real *x, real *y, real *z)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            z[j] += a[i * n + j] * x[i];
}

void both_ways(int n, const real *a, const real *x, real *y, real *z)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i] += a[i * n + j] * x[j];
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            z[j] += a[i * n + j] * x[i];
}

void normal_equations(int n, const real *a, const real *x, real *y, real *z)
{
    for (int i = 0; i < n; i++) {
        real residual = -y[i];
        for (int j = 0; j < n; j++)
            residual += a[i * n + j] * x[j];
        for (int j = 0; j < n; j++)
            z[j] += a[i * n + j] * residual;
    }
}

void column_variances(int n, const real *a, const real *x, real *mean, real *variance)
{
    for (int j = 0; j < n; j++) {
        real sum = 0, squares = 0;
        for (int i = 0; i < n; i++) {
            sum += a[i * n + j];
            squares += a[i * n + j] * a[i * n + j];
        }
        mean[j] = sum / n;
        variance[j] = squares / n - mean[j] * mean[j];
    }
}

void row_variances(int n, const real *a, const real *x, real *mean, real *variance)
{
    for (int i = 0; i < n; i++) {
        mean[i] = 0;
        for (int j = 0; j < n; j++)
            mean[i] += a[i * n + j];
        mean[i] /= n;
    }
    for (int i = 0; i < n; i++) {
        variance[i] = 0;
        for (int j = 0; j < n; j++)
            variance[i] += (a[i * n + j] - mean[i]) * (a[i * n + j] - mean[i]);
        variance[i] /= n;
    }
}

int main(void)
{
    int n = bench_setting("SIZE", 4000);
    real *a = bench_reals(n * n), *x = bench_reals(n), *y = bench_reals(n), *z = bench_reals(n);
    bench_moves(1.0 * n * n * sizeof(real));
    BENCH_KERNEL(by_rows, n, a, x, y, z);
    BENCH_KERNEL(by_columns, n, a, x, y, z);
    BENCH_KERNEL(both_ways, n, a, x, y, z);
    BENCH_KERNEL(normal_equations, n, a, x, y, z);
    BENCH_KERNEL(column_variances, n, a, x, y, z);
    BENCH_KERNEL(row_variances, n, a, x, y, z);
    return 0;
}
