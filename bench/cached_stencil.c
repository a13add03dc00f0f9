// The rate of a stencil over AXES axes, threaded and vectorised by hand, on a grid so small that
// each thread's part stays in its second-level cache. It has the terms of the diffusion cases.
#include "bench.h"

#include <omp.h>

enum {
    STEPS = 1000,
    POINTS_PER_THREAD = 30000
};

static void sweep_plane(int rows, int width, const real *restrict from, real *restrict to)
{
#pragma omp for schedule(static)
    for (int y = 1; y < rows - 1; y++)
#pragma omp simd
        for (int at = y * width + 1; at < (y + 1) * width - 1; at++)
            to[at] = 0.2 *
                     (from[at] + from[at - 1] + from[at + 1] + from[at - width] + from[at + width]);
}

static void sweep_volume(int planes, int rows, int width, const real *restrict from,
                         real *restrict to)
{
    int plane = rows * width;
#pragma omp for schedule(static)
    for (int z = 1; z < planes - 1; z++)
        for (int row = z * plane + width; row < (z + 1) * plane - width; row += width)
#pragma omp simd
            for (int at = row + 1; at < row + width - 1; at++)
                to[at] =
                    0.4 * from[at] + 0.1 * (from[at - 1] + from[at + 1] + from[at - width] +
                                            from[at + width] + from[at - plane] + from[at + plane]);
}

static real *aligned_grid(int count)
{
    enum {
        LINE = 64 / sizeof(real)
    };
    real *grid = bench_reals(count + LINE);
    return grid + LINE - 1 - (uintptr_t)grid / sizeof(real) % LINE;
}

int main(void)
{
    // Within its border, each row starts a cache line.
    bool is_plane = bench_setting("AXES", 2) == 2;
    int width = is_plane ? 488 : 168, rows = is_plane ? 1 : 14;
    int layers = POINTS_PER_THREAD * omp_get_max_threads() / (rows * width) + 2;
    real *grids[] = {aligned_grid(layers * rows * width), aligned_grid(layers * rows * width)};
    bench_work(1.0 * STEPS * (layers - 2) * (is_plane ? 1 : rows - 2) * (width - 2));
    while (bench_repeat()) {
#pragma omp parallel
        for (int step = 0; step < STEPS; step++)
            if (is_plane)
                sweep_plane(layers, width, grids[step % 2], grids[1 - step % 2]);
            else
                sweep_volume(layers, rows, width, grids[step % 2], grids[1 - step % 2]);
    }
    return 0;
}
