// Time steps of diffusion on a plane: with a copy back, with swapped pointers, and in place.
// case: diffusion-2d-copy -DKERNEL=copy_back -DSIZE=3000 -DSTEPS=24
// case: diffusion-2d-swap -DKERNEL=swap -DSIZE=3000 -DSTEPS=24
// case: diffusion-2d-2048 -DKERNEL=swap -DSIZE=2048 -DSTEPS=48
// case: diffusion-2d-cached -DKERNEL=swap -DSIZE=240 -DSTEPS=4000
// case: gauss-seidel -DKERNEL=in_place -DSIZE=1500 -DSTEPS=32
#include "bench.h"

static void sweep(int n, const real *from, real *to)
{
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            to[y * n + x] = 0.2 * (from[y * n + x] + from[y * n + x - 1] + from[y * n + x + 1] +
                                   from[(y - 1) * n + x] + from[(y + 1) * n + x]);
}

void copy_back(int steps, int n, real *now, real *next)
{
    for (int step = 0; step < steps; step++) {
        sweep(n, now, next);
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                now[y * n + x] = next[y * n + x];
    }
}

void swap(int steps, int n, real *now, real *next)
{
    for (int step = 0; step < steps; step++) {
        sweep(n, now, next);
        real *old = now;
        now = next;
        next = old;
    }
}

void in_place(int steps, int n, real *now, real *next)
{
    for (int step = 0; step < steps; step++)
        sweep(n, now, now);
}

int main(void)
{
    int n = bench_size(SIZE);
    real *now = bench_reals(n * n), *next = bench_reals(n * n);
    while (bench_repeat())
        KERNEL(bench_size(STEPS), n, now, next);
    return 0;
}
