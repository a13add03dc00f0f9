// C = alpha A B + beta C, on variable-length arrays, with the sum in a scalar.
// case: dgemm-scaled
// case: sgemm-scaled -DSINGLE
#include "bench.h"

void multiply(int m, int n, int depth, real alpha, real beta, real a[m][depth], real b[depth][n],
              real c[m][n])
{
#ifdef BLAS
    BLAS_CALL(gemm)
    (CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, depth, alpha, *a, depth, *b, n, beta, *c, n);
#else
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            real sum = 0;
            for (int k = 0; k < depth; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = alpha * sum + beta * c[i][j];
        }
#endif
}

int main(void)
{
    int m = bench_size(1000), n = bench_size(1100), depth = bench_size(1200);
    void *a = bench_reals(m * depth), *b = bench_reals(depth * n), *c = bench_reals(m * n);
    while (bench_repeat())
        multiply(m, n, depth, 1.5, 0.5, a, b, c);
    return 0;
}
