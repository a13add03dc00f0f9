// Tables that are swept in place, at sizes around the edges of their tiles.
// Oclgrind misruns the three-bit integers that LLVM makes of a row's misalignment.
// env: OCLGRIND_BUILD_OPTIONS=-cl-opt-disable
#include "../exact_data.h"

static int least(int a, int b)
{
    return a < b ? a : b;
}

static void distances(int m, int n, const uint8_t *a, const uint8_t *b, int cost[m + 1][n + 1])
{
    for (int i = 1; i <= m; i++) /* accelerated */
        for (int j = 1; j <= n; j++)
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + (a[i - 1] % 4 != b[j - 1] % 4));
}

// It runs backwards, stores only some points, and has a second table and a total for each row.
static void best_routes(int m, int n, const int16_t *gain, int16_t *route, int *row_best)
{
    for (int i = m - 2; i >= 0; i--) /* accelerated */
        for (int j = n - 2; j >= 0; j--) {
            int own = least(route[(i + 1) * n + j], route[i * n + j + 1]) / 2 + gain[i * n + j] / 4;
            if (own < route[i * n + j])
                route[i * n + j] = (int16_t)own;
            row_best[i] = (row_best[i] * 3 + own) % 1009;
        }
}

static void five_points(int steps, int m, int n, double u[m][n])
{
    for (int t = 0; t < steps; t++) /* accelerated */
        for (int y = 1; y < m - 1; y++)
            for (int x = 1; x < n - 1; x++)
                u[y][x] = (int)(u[y - 1][x] + u[y][x - 1] - u[y][x + 1] + 3 * u[y + 1][x] + t) % 97;
}

// Each point needs its upper right neighbour, so the tiles are sheared.
static void nine_points(int first, int last, int m, int n, int u[m][n])
{
    for (int t = first; t <= last; t++) /* accelerated */
        for (int y = 1; y < m - 1; y++)
            for (int x = 1; x < n - 1; x++)
                u[y][x] = (u[y - 1][x - 1] + u[y - 1][x] + 2 * u[y - 1][x + 1] + u[y][x - 1] + t +
                           u[y][x] + u[y][x + 1] - u[y + 1][x - 1] + u[y + 1][x] + u[y + 1][x + 1]) %
                          1013;
}

int main(void)
{
    static const int SHAPES[][2] = {{3, 66}, {63, 64}, {67, 131}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int m = SHAPES[size][0], n = SHAPES[size][1];
        int *cost = ints((m + 1) * (n + 1)), *row_best = ints(m), *grid = ints(m * n);
        distances(m, n, bytes(m), bytes(n), (void *)cost);
        print_ints("distances", cost, (m + 1) * (n + 1));
        int16_t *route = shorts(m * n);
        best_routes(m, n, shorts(m * n), route, row_best);
        print_shorts("routes", route, m * n);
        print_ints("rows", row_best, m);
        double *plane = doubles(m * n);
        five_points(3, m, n, (void *)plane);
        print_doubles("five", plane, m * n);
        nine_points(2, 3, m, n, (void *)grid);
        print_ints("nine", grid, m * n);
    }
    return 0;
}
