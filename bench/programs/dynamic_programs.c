// An interval recurrence by rows and by lengths, and two alignments of strings.
// case: intervals KERNEL=best_splits SIZE=1200
// case: intervals-by-length KERNEL=best_products SIZE=1000
// case: edit-distance KERNEL=edit_distances SIZE=5000
// case: local-alignment KERNEL=local_scores SIZE=5000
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

void best_products(int n, const int *first, const int *second, int cost[n][n])
{
    for (int length = 2; length < n; length++)
        for (int i = 1; i + length <= n; i++) {
            int j = i + length - 1;
            cost[i][j] = 1 << 30;
            for (int k = i; k < j; k++) {
                int split = cost[i][k] + cost[k + 1][j] + first[i - 1] * first[k] * first[j];
                if (split < cost[i][j])
                    cost[i][j] = split;
            }
        }
}

void local_scores(int n, const int *first, const int *second, int score[n][n])
{
    int best = 0, end = 0;
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
            int match = score[i - 1][j - 1] + (first[i] == second[j] ? 2 : -1);
            int gap = (score[i - 1][j] > score[i][j - 1] ? score[i - 1][j] : score[i][j - 1]) - 1;
            int own = match > gap ? match : gap;
            score[i][j] = own > 0 ? own : 0;
            if (own > best) {
                best = own;
                end = j;
            }
        }
    score[0][end] = best;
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
    int n = bench_setting("SIZE", 1000);
    int *first = bench_ints(n, 4), *second = bench_ints(n, 4);
    void *cost = bench_ints(n * n, 8);
    BENCH_KERNEL(best_splits, n, first, second, cost);
    BENCH_KERNEL(edit_distances, n, first, second, cost);
    BENCH_KERNEL(best_products, n, first, second, cost);
    BENCH_KERNEL(local_scores, n, first, second, cost);
    return 0;
}
