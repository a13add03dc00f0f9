// The factors L and D of a symmetric matrix, without square roots: into arrays of their own by
// columns, and in place step by step.
// case: ldl-left
// case: ldl-right -DRIGHT_LOOKING
#include "bench.h"

#ifdef RIGHT_LOOKING
void factorise(int n, real a[n][n], real l[n][n], real *d)
{
    for (int k = 0; k < n; k++) {
        for (int i = k + 1; i < n; i++) {
            real factor = a[i][k] / a[k][k];
            for (int j = k + 1; j <= i; j++)
                a[i][j] -= factor * a[j][k];
        }
        for (int i = k + 1; i < n; i++)
            a[i][k] /= a[k][k];
    }
}
#else
void factorise(int n, real a[n][n], real l[n][n], real *d)
{
    for (int j = 0; j < n; j++) {
        real pivot = a[j][j];
        for (int k = 0; k < j; k++)
            pivot -= l[j][k] * l[j][k] * d[k];
        d[j] = pivot;
        for (int i = j + 1; i < n; i++) {
            real rest = a[i][j];
            for (int k = 0; k < j; k++)
                rest -= l[i][k] * l[j][k] * d[k];
            l[i][j] = rest / d[j];
        }
    }
}
#endif

int main(void)
{
    int n = bench_size(1500);
    real(*a)[n] = (void *)bench_reals(n * n);
    void *l = bench_reals(n * n), *d = bench_reals(n);
    for (int i = 0; i < n; i++)
        a[i][i] = n;
    while (bench_repeat())
        factorise(n, a, l, d);
    return 0;
}
