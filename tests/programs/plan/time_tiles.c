// Stencils in time and recurrences, at sizes around the edges of their tiles.
// strict
// targets: cpu standin
#include "../exact_data.h"

static void smooth_line(int steps, int n, unsigned *a, unsigned *b)
{
    for (int t = 0; t < steps; t++) { /* accelerated */
        for (int i = 2; i < n - 1; i++)
            b[i] = a[i - 2] + 3 * a[i] + 5 * a[i + 1] + t;
        for (int i = 2; i < n - 1; i++)
            a[i] = b[i];
    }
}

static void sweep_in_place(int steps, int rows, int cols, unsigned a[rows][cols])
{
    for (int t = 0; t < steps; t++) /* accelerated */
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < cols - 1; j++)
                a[i][j] = (a[i - 1][j + 1] ^ a[i][j - 1]) + 3 * a[i + 1][j - 1] + a[i][j + 1];
}

static void align(int rows, int cols, const int *x, const int *y, int *cost)
{
    for (int i = 1; i < rows; i++) /* accelerated */
        for (int j = 1; j < cols; j++) {
            int keep = cost[(i - 1) * cols + j - 1] + (x[i] % 4 != y[j] % 4);
            int gap = cost[(i - 1) * cols + j] < cost[i * cols + j - 1] ? cost[(i - 1) * cols + j]
                                                                        : cost[i * cols + j - 1];
            cost[i * cols + j] = keep < gap + 1 ? keep : gap + 1;
        }
}

static unsigned *rotate(int steps, int rows, int cols, unsigned *old, unsigned *now, unsigned *next)
{
    for (int t = 0; t < steps; t++) { /* accelerated */
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < cols - 1; j++)
                next[i * cols + j] = now[(i - 1) * cols + j] + 3 * now[(i + 1) * cols + j] +
                                     5 * now[i * cols + j + 1] - old[i * cols + j];
        unsigned *spare = old;
        old = now;
        now = next;
        next = spare;
    }
    return now;
}

static void run(int steps, int rows, int cols)
{
    unsigned *a = ints(rows * cols), *b = ints(rows * cols);
    smooth_line(3 * steps, rows * cols / 4, a, b);
    print_ints("line", a, rows * cols);
    sweep_in_place(steps, rows, cols, (void *)b);
    print_ints("sweep", b, rows * cols);
    print_ints("rotation", rotate(steps, rows, cols, a, b, ints(rows * cols)), rows * cols);
    int *cost = ints(rows * cols);
    align(rows, cols, ints(rows), ints(cols), cost);
    print_ints("alignment", cost, rows * cols);
}

int main(void)
{
    run(0, 5, 5);
    run(2, 2, 7);
    run(25, 35, 41);
    run(2, 67, 1031);
    return 0;
}
