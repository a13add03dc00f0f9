// QR factorisation by modified Gram-Schmidt, with the vectors in columns or in rows.
// case: gram-schmidt-columns
// case: gram-schmidt-rows -DIN_ROWS
#include "bench.h"

#include <math.h>

#ifdef IN_ROWS
#define Q(element, vector) q[(vector)*m + (element)]
#else
#define Q(element, vector) q[(element)*n + (vector)]
#endif

void orthogonalise(int m, int n, real *q, real *r)
{
    for (int k = 0; k < n; k++) {
        real square = 0;
        for (int i = 0; i < m; i++)
            square += Q(i, k) * Q(i, k);
        r[k * n + k] = sqrt(square);
        for (int i = 0; i < m; i++)
            Q(i, k) /= r[k * n + k];
        for (int j = k + 1; j < n; j++) {
            real dot = 0;
            for (int i = 0; i < m; i++)
                dot += Q(i, k) * Q(i, j);
            r[k * n + j] = dot;
            for (int i = 0; i < m; i++)
                Q(i, j) -= dot * Q(i, k);
        }
    }
}

int main(void)
{
    int m = bench_size(1100), n = bench_size(700);
    real *q = bench_reals(m * n), *r = bench_reals(n * n);
    while (bench_repeat())
        orthogonalise(m, n, q, r);
    return 0;
}
