// An interval recurrence, and the edit distance of two strings.
// case: intervals -DKERNEL=best_splits -DSIZE=1200
// case: edit-distance -DKERNEL=edit_distances -DSIZE=5000
#include "bench.h"

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

void best_splits(int n, const int *first, const int *second, int cost[n][n])
{
    for (int i = n - 2; i >= 0; i--)
        for (int j = i + 1; j < n; j++) {
            int best = 1 << 30;
            for (int k = i; k < j; k++)
                best = smaller(best, cost[i][k] + cost[k + 1][j]);
            cost[i][j] = best + first[i] * second[j];
        }
}

void edit_distances(int n, const int *first, const int *second, int cost[n][n])
{
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + (first[i] != second[j]));
}

int main(void)
{
    int n = bench_size(SIZE);
    int *first = bench_ints(n, 4), *second = bench_ints(n, 4);
    void *cost = bench_ints(n * n, 8);
    while (bench_repeat())
        KERNEL(n, first, second, cost);
    return 0;
}
