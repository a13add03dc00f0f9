// Shortest paths must keep the source's values even where a step changes its own row and column.
// An unsigned sum wraps, which does that as a negative cycle would.
// disable: block tile
// targets: cpu standin
#include "../exact_data.h"

static void shortest_paths(int n, unsigned d[n][n])
{
    for (int k = 0; k < n; k++) /* accelerated */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                unsigned through = d[i][k] + d[k][j];
                d[i][j] = through < d[i][j] ? through : d[i][j];
            }
}

static void routes(int n, unsigned d[n][n], int next[n][n])
{
    for (int k = 0; k < n; k++) /* accelerated */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (d[i][k] % 8 != 0 && d[i][k] + d[k][j] < d[i][j]) {
                    d[i][j] = d[i][k] + d[k][j];
                    next[i][j] = next[i][k];
                }
}

static void best_bracketing(int n, int score[n][n])
{
    for (int i = n - 1; i >= 0; i--) /* accelerated */
        for (int j = i + 1; j < n; j++)
            for (int k = i; k < j; k++)
                if (score[i][k] + score[k + 1][j] > score[i][j])
                    score[i][j] = score[i][k] + score[k + 1][j];
}

int main(void)
{
    const int sizes[] = {1, 3, 64, 139};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index];
        unsigned *d = ints(n * n);
        for (int at = 0; at < n * n; at++)
            d[at] = next_random() * 509u;
        int *next = ints(n * n);
        routes(n, memcpy(ints(n * n), d, sizeof *d * n * n), (void *)next);
        print_ints("routes", next, n * n);
        shortest_paths(n, (void *)d);
        print_ints("paths", d, n * n);
        int *score = ints(n * n);
        best_bracketing(n, (void *)score);
        print_ints("brackets", score, n * n);
    }
    return 0;
}
