// Time steps of diffusion along a line.
// case: diffusion-1d
#include "bench.h"

void diffuse(int steps, int n, real *now, real *next)
{
    for (int step = 0; step < steps; step += 2) {
        for (int i = 1; i < n - 1; i++)
            next[i] = 0.5 * now[i] + 0.25 * (now[i - 1] + now[i + 1]);
        for (int i = 1; i < n - 1; i++)
            now[i] = 0.5 * next[i] + 0.25 * (next[i - 1] + next[i + 1]);
    }
}

int main(void)
{
    int n = bench_size(2000000);
    real *now = bench_reals(n), *next = bench_reals(n);
    while (bench_repeat())
        diffuse(bench_size(100), n, now, next);
    return 0;
}
