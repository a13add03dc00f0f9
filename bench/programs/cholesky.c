// Cholesky factorisation in the lower triangle, by rows and by columns.
// case: cholesky-rows
// case: cholesky-right -DRIGHT_LOOKING
// case: cholesky-right@10x -DRIGHT_LOOKING SIZE=6325
// case: cholesky-right@2048 -DRIGHT_LOOKING SIZE=2048
#include "bench.h"

#include <math.h>

#ifdef BLAS
void dpotrf_(const char *triangle, int *size, double *a, int *stride, int *status);

void factorise(int n, real *a)
{
    int status;
    dpotrf_("U", &n, a, &n, &status);
}
#elif defined(RIGHT_LOOKING)
void factorise(int n, real *a)
{
    for (int k = 0; k < n; k++) {
        a[k * n + k] = sqrt(a[k * n + k]);
        for (int i = k + 1; i < n; i++)
            a[i * n + k] /= a[k * n + k];
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j <= i; j++)
                a[i * n + j] -= a[i * n + k] * a[j * n + k];
    }
}
#else
void factorise(int n, real *a)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            real sum = a[i * n + j];
            for (int k = 0; k < j; k++)
                sum -= a[i * n + k] * a[j * n + k];
            a[i * n + j] = i == j ? sqrt(sum) : sum / a[j * n + j];
        }
}
#endif

int main(void)
{
    int n = bench_setting("SIZE", 2000);
    bench_work(1.0 * n * n * n);
    real *a = bench_reals(n * n);
    for (int i = 0; i < n; i++)
        a[i * n + i] = n;
    while (bench_repeat())
        factorise(n, a);
    return 0;
}
