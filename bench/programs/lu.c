// LU factorisation without pivoting, of a matrix that needs none.
// case: lu-right
// case: lu-right@10x SIZE=6325
// case: lu-right@2048 SIZE=2048
// case: lu-left -DLEFT_LOOKING
#include "bench.h"

#ifdef BLAS
void dgetrf_(int *rows, int *columns, double *a, int *stride, int *pivots, int *status);

// LAPACK sees the transpose, so here it is U that has ones on its diagonal.
void factorise(int n, real a[n][n])
{
    int pivots[n], status;
    dgetrf_(&n, &n, *a, &n, pivots, &status);
}
#elif defined(LEFT_LOOKING)
void factorise(int n, real a[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            real value = a[i][j];
            for (int k = 0; k < (j < i ? j : i); k++)
                value -= a[i][k] * a[k][j];
            a[i][j] = j > i ? value / a[i][i] : value;
        }
}
#else
void factorise(int n, real a[n][n])
{
    for (int k = 0; k < n; k++) {
        for (int j = k + 1; j < n; j++)
            a[k][j] /= a[k][k];
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] * a[k][j];
    }
}
#endif

int main(void)
{
    int n = bench_setting("SIZE", 2000);
    bench_work(1.0 * n * n * n);
    real(*a)[n] = (void *)bench_reals(n * n);
    for (int i = 0; i < n; i++)
        a[i][i] = n;
    while (bench_repeat())
        factorise(n, a);
    return 0;
}
