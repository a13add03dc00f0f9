// Time steps of diffusion on a plane: with a copy back, with swapped pointers, and in place.
// case: diffusion-2d-copy KERNEL=copy_back
// case: diffusion-2d-mirror KERNEL=mirror_edges
// case: diffusion-2d-periodic KERNEL=wrap_around
// case: diffusion-2d-cached KERNEL=swap SIZE=240 STEPS=4000
// case: diffusion-2d-swap KERNEL=swap
// case: diffusion-2d-swap@10x KERNEL=swap SIZE=4750 AXES=2
// case: diffusion-2d-swap@2048 KERNEL=swap SIZE=2048
// case: gauss-seidel KERNEL=in_place
// case: gauss-seidel@10x KERNEL=in_place SIZE=4750
// case: gauss-seidel@2048 KERNEL=in_place SIZE=2048
// case: red-black KERNEL=two_colours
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

void two_colours(int steps, int n, real *now, real *next)
{
    for (int step = 0; step < steps; step++)
        for (int colour = 0; colour < 2; colour++)
            for (int y = 1; y < n - 1; y++)
                for (int x = 1 + (y + colour) % 2; x < n - 1; x += 2)
                    now[y * n + x] = 0.25 * (now[y * n + x - 1] + now[y * n + x + 1] +
                                             now[(y - 1) * n + x] + now[(y + 1) * n + x]);
}

void mirror_edges(int steps, int n, real *now, real *next)
{
    for (int step = 0; step < steps; step++) {
        sweep(n, now, next);
        for (int i = 1; i < n - 1; i++) {
            next[i * n] = next[i * n + 1];
            next[i * n + n - 1] = next[i * n + n - 2];
            next[i] = next[n + i];
            next[(n - 1) * n + i] = next[(n - 2) * n + i];
        }
        real *old = now;
        now = next;
        next = old;
    }
}

void wrap_around(int steps, int n, real *now, real *next)
{
    for (int step = 0; step < steps; step++) {
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++)
                next[y * n + x] = 0.25 * (now[y * n + (x + n - 1) % n] + now[y * n + (x + 1) % n] +
                                          now[(y + n - 1) % n * n + x] + now[(y + 1) % n * n + x]);
        real *old = now;
        now = next;
        next = old;
    }
}

int main(void)
{
    int n = bench_setting("SIZE", 1500), steps = bench_setting("STEPS", 48);
    real *now = bench_reals(n * n), *next = bench_reals(n * n);
    bench_work(1.0 * steps * (n - 2) * (n - 2));
    BENCH_KERNEL(copy_back, steps, n, now, next);
    BENCH_KERNEL(swap, steps, n, now, next);
    BENCH_KERNEL(in_place, steps, n, now, next);
    BENCH_KERNEL(two_colours, steps, n, now, next);
    BENCH_KERNEL(mirror_edges, steps, n, now, next);
    BENCH_KERNEL(wrap_around, steps, n, now, next);
    return 0;
}
