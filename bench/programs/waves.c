// Sound waves on a staggered grid: three fields, each updated in place from the others.
// case: waves-2d
// case: waves-2d-single -DSINGLE
#include "bench.h"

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

int main(void)
{
    int n = bench_size(1800);
    void *pressure = bench_reals(n * n), *across = bench_reals(n * n), *down = bench_reals(n * n);
    while (bench_repeat())
        propagate(bench_size(32), n, pressure, across, down);
    return 0;
}
