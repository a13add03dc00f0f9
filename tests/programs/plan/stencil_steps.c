// Time loops whose passes lag behind each other in tiles: edges, sources, colours and wide windows,
// on grids that are one tile, several, or none.
// disable: tile-steps
// targets: cpu
#include "../exact_data.h"

static void mirrored_edges(int steps, int rows, int cols, unsigned a[rows][cols],
                           unsigned b[rows][cols], int y, int x, unsigned *trace)
{
    for (int t = 0; t < steps; t++) { /* accelerated */
        for (int i = 2; i < rows - 1; i++)
            for (int j = 1; j < cols - 3; j++)
                b[i][j] = a[i - 2][j + 3] + 3 * a[i + 1][j - 1] + 5 * a[i][j];
        for (int j = 1; j < cols - 1; j++)
            for (int i = 1; i < rows - 1; i++)
                a[i][j] += b[i][j] ^ b[i - 1][j];
        for (int i = 1; i < rows - 1; i++) {
            a[i][0] = a[i][1];
            a[i][cols - 1] = a[i][cols - 2];
        }
        for (int j = 0; j < cols; j++)
            a[rows - 1][j] = a[rows - 2][j] + t;
        if (t < 9)
            a[y][x] += t * t;
        trace[t] = a[rows - 1 - y][x];
    }
}

static void colours(int steps, int rows, int cols, unsigned *a)
{
    for (int t = 0; t < steps; t++) /* accelerated */
        for (int colour = 0; colour < 2; colour++)
            for (int i = 1; i < rows - 1; i++)
                for (int j = 1 + (i + colour) % 2; j < cols - 1; j += 2)
                    a[i * cols + j] += a[i * cols + j - 1] + 3 * a[i * cols + j + 1] +
                                       5 * a[(i - 1) * cols + j] + 7 * a[(i + 1) * cols + j];
}

static void volume(int steps, int n, int rows, int cols, unsigned a[n][rows][cols],
                   unsigned b[n][rows][cols])
{
    for (int t = 3; t < steps + 3; t++) { /* accelerated */
        for (int z = 0; z < n; z++)
            for (int y = 1; y < rows - 1; y++)
                for (int x = 1; x < cols - 1; x++)
                    b[z][y][x] = a[z > 0 ? z - 1 : 0][y + 1][x] + 3 * a[z][y - 1][x + 1] +
                                 5 * a[z < n - 1 ? z + 1 : z][y][x - 1];
        for (int z = 0; z < n; z++)
            for (int y = 0; y < rows; y++)
                for (int x = 0; x < cols; x++)
                    a[z][y][x] ^= b[z][y][x];
    }
}

// Each step makes a new row, of a line that shrinks.
static void cone(int steps, int n, unsigned rows[][n])
{
    for (int t = 1; t < steps; t++) /* accelerated */
        for (int i = t; i < n - 2 * t; i++)
            rows[t][i] = rows[t - 1][i - 1] + 3 * rows[t - 1][i + 2];
}

static void run(int steps, int rows, int cols)
{
    int count = rows * cols;
    unsigned *a = ints(count), *b = ints(count), *trace = ints(steps + 1);
    mirrored_edges(steps, rows, cols, (void *)a, (void *)b, rows / 3, cols / 2, trace);
    print_ints("edges", a, count);
    print_ints("trace", trace, steps);
    colours(steps, rows, cols, b);
    print_ints("colours", b, count);
    unsigned *lines = ints((steps + 1) * count);
    cone(steps, count, (void *)lines);
    print_ints("cone", lines, steps * count);
}

static void run_volume(int steps, int n, int rows, int cols)
{
    unsigned *a = ints(n * rows * cols);
    volume(steps, n, rows, cols, (void *)a, ints(n * rows * cols));
    print_ints("volume", a, n * rows * cols);
}

int main(void)
{
    run(0, 5, 5);
    run(3, 2, 2);
    run(27, 41, 19);
    run(14, 39, 3201);
    run_volume(2, 1, 3, 3);
    run_volume(15, 29, 27, 1601);
    return 0;
}
