// The bandwidth of memory, from a dot product threaded by hand. DOUBLES is the traffic, so
// that caches help it as much as they help the kernel that it is compared with.
#include "bench.h"

int main(void)
{
    size_t count = (size_t)bench_setting("DOUBLES", 1 << 24) / 2;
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
