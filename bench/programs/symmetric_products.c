// Products whose output or operand is symmetric or triangular; only the lower triangle counts.
// case: syrk KERNEL=rank_update
// case: syr2k KERNEL=double_rank_update
// case: trmm KERNEL=triangular_product
// case: symm KERNEL=symmetric_product
// case: trsm KERNEL=triangular_solve
#include "bench.h"

#ifdef BLAS
#define LEFT_LOWER CblasRowMajor, CblasLeft, CblasLower

void rank_update(int n, real a[n][n], real b[n][n], real c[n][n])
{
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, *b, n, 1, *c, n);
}

void double_rank_update(int n, real a[n][n], real b[n][n], real c[n][n])
{
    cblas_dsyr2k(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, *a, n, *b, n, 1, *c, n);
}

void triangular_product(int n, real a[n][n], real b[n][n], real c[n][n])
{
    cblas_dcopy(n * n, *b, 1, *c, 1);
    cblas_dtrmm(LEFT_LOWER, CblasNoTrans, CblasNonUnit, n, n, 1, *a, n, *c, n);
}

void symmetric_product(int n, real a[n][n], real b[n][n], real c[n][n])
{
    cblas_dsymm(LEFT_LOWER, n, n, 1, *a, n, *b, n, 1, *c, n);
}

void triangular_solve(int n, real a[n][n], real b[n][n], real c[n][n])
{
    cblas_dtrsm(LEFT_LOWER, CblasNoTrans, CblasNonUnit, n, n, 1, *a, n, *c, n);
}
#else
void rank_update(int n, real a[n][n], real b[n][n], real c[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += b[i][k] * b[j][k];
}

void double_rank_update(int n, real a[n][n], real b[n][n], real c[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[j][k] + b[i][k] * a[j][k];
}

void triangular_product(int n, real a[n][n], real b[n][n], real c[n][n])
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            c[i][j] = 0;
        for (int k = 0; k <= i; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
    }
}

void symmetric_product(int n, real a[n][n], real b[n][n], real c[n][n])
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += (k <= i ? a[i][k] : a[k][i]) * b[k][j];
}

void triangular_solve(int n, real a[n][n], real b[n][n], real c[n][n])
{
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < i; k++)
            for (int j = 0; j < n; j++)
                c[i][j] -= a[i][k] * c[k][j];
        for (int j = 0; j < n; j++)
            c[i][j] /= a[i][i];
    }
}
#endif

int main(void)
{
    int n = bench_size(1100);
    real(*a)[n] = (void *)bench_reals(n * n);
    void *b = bench_reals(n * n), *c = bench_reals(n * n);
    for (int i = 0; i < n; i++)
        a[i][i] = n;
    BENCH_KERNEL(rank_update, n, a, b, c);
    BENCH_KERNEL(double_rank_update, n, a, b, c);
    BENCH_KERNEL(triangular_product, n, a, b, c);
    BENCH_KERNEL(symmetric_product, n, a, b, c);
    BENCH_KERNEL(triangular_solve, n, a, b, c);
    return 0;
}
