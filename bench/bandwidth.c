// The bandwidth of memory, from a dot product threaded by hand. SIZE is the traffic in bytes, so
// that caches help it as much as they help the kernel that it is compared with.
#include "bench.h"

int main(void)
{
    size_t count = (size_t)(SIZE / 2 / sizeof(double));
    double *a = bench_doubles(count), *b = bench_doubles(count), *total = bench_doubles(1);
    bench_moves(2.0 * (double)count * sizeof(double));
    while (bench_repeat()) {
        double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
        for (size_t index = 0; index < count; index++)
            sum += a[index] * b[index];
        *total = sum;
    }
    return 0;
}
