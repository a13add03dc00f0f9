// Factorisations as libraries write them: with pivots, and with a test for a bad one.
// case: lu-pivoted
// case: lu-pivoted@2048 SIZE=2048
// case: lu-checked -DCHECKED
// case: gauss-jordan -DJORDAN SIZE=1200
// case: cholesky-checked -DCHOLESKY
#include "bench.h"

#include <math.h>

#ifdef BLAS
void dpotrf_(const char *side, int *n, double *a, int *stride, int *status);
void dgetrf_(int *rows, int *columns, double *a, int *stride, int *pivots, int *status);
void dgesv_(int *n, int *count, double *a, int *a_stride, int *pivots, double *b, int *b_stride,
            int *status);

int factorise(int n, real a[n][n], real b[n][n], int *pivots)
{
    int status;
#if defined(CHOLESKY)
    dpotrf_("U", &n, *a, &n, &status);
#elif defined(JORDAN)
    dgesv_(&n, &n, *a, &n, pivots, *b, &n, &status);
#else
    dgetrf_(&n, &n, *a, &n, pivots, &status);
#endif
    return status;
}
#elif defined(CHOLESKY)
int factorise(int n, real a[n][n], real b[n][n], int *pivots)
{
    for (int j = 0; j < n; j++) {
        real pivot = a[j][j];
        for (int k = 0; k < j; k++)
            pivot -= a[j][k] * a[j][k];
        if (pivot <= 0)
            return j + 1;
        a[j][j] = sqrt(pivot);
        for (int i = j + 1; i < n; i++) {
            real sum = a[i][j];
            for (int k = 0; k < j; k++)
                sum -= a[i][k] * a[j][k];
            a[i][j] = sum / a[j][j];
        }
    }
    return 0;
}
#else
static void swap_rows(int n, real *first, real *second)
{
    for (int j = 0; j < n; j++) {
        real held = first[j];
        first[j] = second[j];
        second[j] = held;
    }
}

int factorise(int n, real a[n][n], real b[n][n], int *pivots)
{
    for (int k = 0; k < n; k++) {
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[p][k]))
                p = i;
        pivots[k] = p;
#ifdef CHECKED
        if (a[p][k] == 0)
            return k + 1;
#endif
        if (p != k)
            swap_rows(n, a[k], a[p]);
#ifdef JORDAN
        if (p != k)
            swap_rows(n, b[k], b[p]);
        real inverse = 1 / a[k][k];
        for (int j = 0; j < n; j++) {
            a[k][j] *= inverse;
            b[k][j] *= inverse;
        }
        for (int i = 0; i < n; i++) {
            if (i == k)
                continue;
            real factor = a[i][k];
            for (int j = k; j < n; j++)
                a[i][j] -= factor * a[k][j];
            for (int j = 0; j < n; j++)
                b[i][j] -= factor * b[k][j];
        }
#else
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
#endif
    }
    return 0;
}
#endif

// LAPACK sees the transposes, and counts from 1. For symmetric matrices the diagonals still agree.
static void summarise(int n, real result[n][n], const int *pivots, real *diagonal, int *rows)
{
    for (int i = 0; i < n; i++) {
        diagonal[i] = result[i][i];
        rows[i] = pivots[i];
#if defined(BLAS) && !defined(CHOLESKY)
        rows[i]--;
#endif
    }
}

static void *symmetric_matrix(int n)
{
    real(*a)[n] = (void *)bench_reals(n * n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            a[i][j] = a[j][i];
    bench_ignore(a);
    return a;
}

int main(void)
{
    int n = bench_setting("SIZE", 2000);
    bench_work(1.0 * n * n * n);
    real(*a)[n] = symmetric_matrix(n), (*b)[n] = NULL, *diagonal = bench_reals(n);
    int *pivots = bench_ints(n, 1), *rows = bench_ints(n, 1);
    bench_ignore(pivots);
#ifdef JORDAN
    b = symmetric_matrix(n);
#elif defined(CHOLESKY)
    for (int i = 0; i < n; i++)
        a[i][i] = n;
#endif
    while (bench_repeat()) {
        if (factorise(n, a, b, pivots) != 0)
            return 1;
        summarise(n, b ? b : a, pivots, diagonal, rows);
    }
    return 0;
}
