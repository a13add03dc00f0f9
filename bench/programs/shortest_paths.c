// All-pairs shortest paths, and one min-plus product.
// case: paths-select -DKERNEL=relax_by_select
// case: paths-if -DKERNEL=relax_by_branch
// case: min-plus -DKERNEL=square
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
    int n = bench_size(1000);
    int *distance = bench_ints(n * n, 10000), *out = bench_ints(n * n, 1);
    while (bench_repeat())
        KERNEL(n, distance, out);
    return 0;
}
