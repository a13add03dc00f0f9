// Work that stays within panels in shared memory, at sizes around their edges.
#include "../exact_data.h"

// An elimination that wraps, so that any order of its updates gives the same bits.
static void eliminate(int n, unsigned a[n][n])
{
    for (int k = 0; k < n; k++) { /* accelerated */
        for (int i = k + 1; i < n; i++)
            a[i][k] ^= a[k][k] >> 3;
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] += a[i][k] * a[k][j];
    }
}

static void chain_costs(int n, const int *side, int cost[n][n])
{
    for (int length = 1; length < n - 1; length++) /* accelerated */
        for (int i = 1; i + length < n; i++) {
            int j = i + length;
            for (int k = i; k < j; k++) {
                int split = cost[i][k] + cost[k + 1][j] + side[i - 1] * side[k] * side[j];
                cost[i][j] = split < cost[i][j] ? split : cost[i][j];
            }
        }
}

// Every second row, backwards, and data decides a branch around a parallel loop.
static void mix_rows(int rows, const int weights[20][20], int a[2 * rows][24])
{
    for (int r = 0; r < rows; r++) /* accelerated */
        for (int k = 0; k < 20; k++) {
            int *row = a[2 * (rows - 1 - r)], pivot = row[k] % 7;
            if (pivot != 0)
                for (int j = k + 1; j < 20; j++)
                    row[j] += weights[k][j] / pivot;
        }
}

int main(void)
{
    static const int SIZES[] = {31, 33, 64, 70};
    for (int size = 0; size < COUNT(SIZES); size++) {
        int n = SIZES[size];
        int *a = ints(n * n), *cost = ints(n * n), *rows = ints(2 * n * 24);
        eliminate(n, (void *)a);
        print_ints("eliminated", a, n * n);
        chain_costs(n, ints(n), (void *)cost);
        print_ints("costs", cost, n * n);
        mix_rows(n, ints(20 * 20), (void *)rows);
        print_ints("mixed", rows, 2 * n * 24);
    }
    return 0;
}
