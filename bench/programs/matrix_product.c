// C += A B on flat pointers, in every loop order and with either operand transposed.
// case: dgemm-ijk -DFIRST=I -DSECOND=J -DTHIRD=K
// case: dgemm-ikj
// case: dgemm-jik -DFIRST=J -DSECOND=I -DTHIRD=K
// case: dgemm-jki -DFIRST=J -DSECOND=K -DTHIRD=I
// case: dgemm-kij -DFIRST=K -DSECOND=I -DTHIRD=J
// case: dgemm-kji -DFIRST=K -DSECOND=J -DTHIRD=I
// case: dgemm-at -DTURN_A=1
// case: dgemm-bt -DTURN_B=1
// case: dgemm-at-bt -DTURN_A=1 -DTURN_B=1
// case: sgemm-ijk -DFIRST=I -DSECOND=J -DTHIRD=K -DSINGLE
// case: sgemm-ikj -DSINGLE
// case: sgemm-jik -DFIRST=J -DSECOND=I -DTHIRD=K -DSINGLE
// case: sgemm-jki -DFIRST=J -DSECOND=K -DTHIRD=I -DSINGLE
// case: sgemm-kij -DFIRST=K -DSECOND=I -DTHIRD=J -DSINGLE
// case: sgemm-kji -DFIRST=K -DSECOND=J -DTHIRD=I -DSINGLE
// case: sgemm-at -DTURN_A=1 -DSINGLE
// case: sgemm-bt -DTURN_B=1 -DSINGLE
// case: sgemm-at-bt -DTURN_A=1 -DTURN_B=1 -DSINGLE
// case: dgemm-ikj@10x ROWS=3162 COLUMNS=3479 DEPTH=3795
// case: dgemm-ikj@1024 ROWS=1024 COLUMNS=1024 DEPTH=1024
// case: dgemm-small ROWS=96 COLUMNS=100 DEPTH=104
// case: dgemm-shallow ROWS=2000 COLUMNS=2000 DEPTH=48
// case: dgemm-narrow ROWS=8000 COLUMNS=20 DEPTH=1000
#include "bench.h"

#ifndef FIRST
#define FIRST I
#define SECOND K
#define THIRD J
#endif
#ifndef TURN_A
#define TURN_A 0
#endif
#ifndef TURN_B
#define TURN_B 0
#endif

#if TURN_A
#define A(i, k) a[(k)*m + (i)]
#else
#define A(i, k) a[(i)*depth + (k)]
#endif
#if TURN_B
#define B(k, j) b[(j)*depth + (k)]
#else
#define B(k, j) b[(k)*n + (j)]
#endif
#define I                                                                                          \
    int i = 0;                                                                                     \
    i < m;                                                                                         \
    i++
#define J                                                                                          \
    int j = 0;                                                                                     \
    j < n;                                                                                         \
    j++
#define K                                                                                          \
    int k = 0;                                                                                     \
    k < depth;                                                                                     \
    k++

void multiply(int m, int n, int depth, const real *a, const real *b, real *c)
{
#ifdef BLAS
    BLAS_CALL(gemm)
    (CblasRowMajor, TURN_A ? CblasTrans : CblasNoTrans, TURN_B ? CblasTrans : CblasNoTrans, m, n,
     depth, 1, a, TURN_A ? m : depth, b, TURN_B ? depth : n, 1, c, n);
#else
    for (FIRST)
        for (SECOND)
            for (THIRD)
                c[i * n + j] += A(i, k) * B(k, j);
#endif
}

int main(void)
{
    int m = bench_setting("ROWS", 1000), n = bench_setting("COLUMNS", 1100);
    int depth = bench_setting("DEPTH", 1200);
    bench_work(1.0 * m * n * depth);
    real *a = bench_reals(m * depth), *b = bench_reals(depth * n), *c = bench_reals(m * n);
    while (bench_repeat())
        multiply(m, n, depth, a, b, c);
    return 0;
}
