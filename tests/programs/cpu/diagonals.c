// Recurrences in two directions, around the sizes of a vector and of a block of diagonals.
// strict
// disable: cpu-diagonals
// targets: cpu
#include "../exact_data.h"

// The table has no border, so the first row and column must not look outside it.
static void common_length(int rows, int cols, const uint8_t *x, const uint8_t *y, int *t)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < cols; j++)
            if (i == 0 || j == 0)
                t[i * cols + j] = i + j;
            else if ((x[i] & 3) == (y[j] & 3))
                t[i * cols + j] = t[(i - 1) * cols + j - 1] + 1;
            else
                t[i * cols + j] = (t[(i - 1) * cols + j] + t[i * cols + j - 1]) >> 1;
}

static void two_tables(int rows, int cols, const int16_t in[rows][cols], uint8_t gap[rows][cols],
                       unsigned h[rows][cols])
{
    for (int i = 1; i < rows - 1; i++) /* accelerated */
        for (int j = 3; j < cols; j++) {
            gap[i][j] = gap[i][j - 1] + h[i][j - 3];
            h[i + 1][j] += (h[i - 1][j - 1] ^ h[i][j]) + 3 * gap[i][j] + in[i - 1][j];
        }
}

static void relax(int steps, int rows, int cols, double a[rows][cols])
{
    for (int step = 0; step < steps; step++) /* accelerated */
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < cols - 1; j++)
                a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]) / 4;
}

static void run(int rows, int cols)
{
    int count = rows * cols, *t = ints(count);
    common_length(rows, cols, bytes(rows), bytes(cols), t);
    print_ints("lengths", t, count);
    two_tables(rows, cols, shorts(count), bytes(count), (void *)t);
    print_ints("tables", t, count);
    double *a = doubles(count);
    relax(3, rows, cols, (void *)a);
    print_doubles("relaxed", a, count);
}

int main(void)
{
    run(1, 40);
    run(3, 4);
    run(40, 1);
    run(17, 18);
    run(83, 531);
    run(67, 2070);
    return 0;
}
