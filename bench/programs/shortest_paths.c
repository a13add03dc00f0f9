// All-pairs shortest paths, with and without their routes, and one min-plus product.
// case: paths-select KERNEL=relax_by_select
// case: paths-if KERNEL=relax_by_branch
// case: paths-if@10x KERNEL=relax_by_branch SIZE=2530
// case: paths-if@1024 KERNEL=relax_by_branch SIZE=1024
// case: paths-routes KERNEL=relax_with_routes
// case: min-plus KERNEL=square
#include "bench.h"

void relax_by_select(int n, int *distance, int *out)
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                int through = distance[i * n + k] + distance[k * n + j];
                distance[i * n + j] = through < distance[i * n + j] ? through : distance[i * n + j];
            }
}

void relax_by_branch(int n, int *flat, int *out)
{
    int(*distance)[n] = (void *)flat;
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            for (int to = 0; to < n; to++)
                if (distance[from][via] + distance[via][to] < distance[from][to])
                    distance[from][to] = distance[from][via] + distance[via][to];
}

void relax_with_routes(int n, int *distance, int *next)
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (distance[i * n + k] + distance[k * n + j] < distance[i * n + j]) {
                    distance[i * n + j] = distance[i * n + k] + distance[k * n + j];
                    next[i * n + j] = next[i * n + k];
                }
}

void square(int n, int *distance, int *out)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            int best = distance[i * n + j];
            for (int k = 0; k < n; k++)
                if (distance[i * n + k] + distance[k * n + j] < best)
                    best = distance[i * n + k] + distance[k * n + j];
            out[i * n + j] = best;
        }
}

int main(void)
{
    int n = bench_setting("SIZE", 800);
    bench_work(1.0 * n * n * n);
    int *distance = bench_ints(n * n, 10000), *out = bench_ints(n * n, n);
    BENCH_KERNEL(relax_by_select, n, distance, out);
    BENCH_KERNEL(relax_by_branch, n, distance, out);
    BENCH_KERNEL(square, n, distance, out);
    BENCH_KERNEL(relax_with_routes, n, distance, out);
    return 0;
}
