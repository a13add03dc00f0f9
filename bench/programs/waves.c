// Sound waves: three fields on a staggered grid, and one field at three times, with a source.
// case: waves-2d KERNEL=propagate
// case: waves-2d-single KERNEL=propagate -DSINGLE
// case: waves-2d-source KERNEL=leap
#include "bench.h"

#include <math.h>

void propagate(int steps, int n, real pressure[n][n], real across[n][n], real down[n][n])
{
    const real rate = 0.4;
    for (int step = 0; step < steps; step++) {
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n - 1; x++)
                across[y][x] += rate * (pressure[y][x + 1] - pressure[y][x]);
        for (int y = 0; y < n - 1; y++)
            for (int x = 0; x < n; x++)
                down[y][x] += rate * (pressure[y + 1][x] - pressure[y][x]);
        for (int y = 1; y < n; y++)
            for (int x = 1; x < n; x++)
                pressure[y][x] +=
                    rate * (across[y][x] - across[y][x - 1] + down[y][x] - down[y - 1][x]);
    }
}

void leap(int steps, int n, real before[n][n], real now[n][n], real after[n][n])
{
    for (int step = 0; step < steps; step++) {
        for (int y = 2; y < n - 2; y++)
            for (int x = 2; x < n - 2; x++) {
                real near = now[y][x - 1] + now[y][x + 1] + now[y - 1][x] + now[y + 1][x];
                real far = now[y][x - 2] + now[y][x + 2] + now[y - 2][x] + now[y + 2][x];
                after[y][x] =
                    2 * now[y][x] - before[y][x] + 0.01f * (16 * near - far - 60 * now[y][x]);
            }
        after[n / 2][n / 3] += sin(0.1 * step);
        real(*spare)[n] = before;
        before = now;
        now = after;
        after = spare;
    }
}

int main(void)
{
    int n = bench_size(1800);
    void *pressure = bench_reals(n * n), *across = bench_reals(n * n), *down = bench_reals(n * n);
    BENCH_KERNEL(propagate, bench_size(32), n, pressure, across, down);
    BENCH_KERNEL(leap, bench_size(32), n, pressure, across, down);
    return 0;
}
