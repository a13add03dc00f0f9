// Time steps of diffusion in a volume.
// case: diffusion-3d-cached SIZE=42 STEPS=2400
// case: diffusion-3d
// case: diffusion-3d@10x SIZE=280 AXES=3
// case: diffusion-3d@128 SIZE=128
#include "bench.h"

static void sweep(int n, real from[n][n][n], real to[n][n][n])
{
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                to[z][y][x] = 0.4 * from[z][y][x] +
                              0.1 * (from[z][y][x - 1] + from[z][y][x + 1] + from[z][y - 1][x] +
                                     from[z][y + 1][x] + from[z - 1][y][x] + from[z + 1][y][x]);
}

void diffuse(int steps, int n, real now[n][n][n], real next[n][n][n])
{
    for (int step = 0; step < steps; step += 2) {
        sweep(n, now, next);
        sweep(n, next, now);
    }
}

int main(void)
{
    int n = bench_setting("SIZE", 130), steps = bench_setting("STEPS", 48);
    bench_work(1.0 * steps * (n - 2) * (n - 2) * (n - 2));
    void *now = bench_reals(n * n * n), *next = bench_reals(n * n * n);
    while (bench_repeat())
        diffuse(steps, n, now, next);
    return 0;
}
