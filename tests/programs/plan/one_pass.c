// Nests that must be rearranged to run in few kernels: two products with one matrix, a scratch row
// that every iteration reuses and the caller reads afterwards, and tiles written by hand.
#include "../exact_data.h"

static void both_ways(int n, float a[n][n], const float *x, float *by_rows, float *by_columns)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            by_rows[i] += a[i][j] * x[j];
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            by_columns[i] += a[j][i] * x[j];
}

// The second nest needs each row's whole sum, so the two may share rows but not elements.
static void normal_product(int n, float a[n][n], const float *x, float *by_rows, float *by_columns)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            by_rows[i] += a[i][j] * x[j];
    for (int j = 0; j < n; j++) /* accelerated */
        for (int i = 0; i < n; i++)
            by_columns[j] += a[i][j] * by_rows[i];
}

static void transform_rows(int rows, int n, float *a, const float *m, float *scratch)
{
    for (int r = 0; r < rows; r++) { /* accelerated */
        for (int p = 0; p < n; p++) {
            scratch[p] = 0;
            for (int s = 0; s < n; s++)
                scratch[p] += a[r * n + s] * m[s * n + p];
        }
        for (int p = 0; p < n; p++)
            a[r * n + p] = scratch[p];
    }
}

static void tiled_by_hand(int rows, int n, int side, const float *a, const float *b, float *c)
{
    for (int ii = 0; ii < rows; ii += 8) /* accelerated */
        for (int kk = 1; kk < n; kk += side)
            for (int jj = 0; jj + 16 <= n; jj += 16)
                for (int i = ii; i < ii + 8 && i < rows; i++)
                    for (int k = kk; k < (kk + side < n ? kk + side : n); k++)
                        for (int j = jj; j < jj + 16; j++)
                            c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void run(int rows, int n)
{
    float *m = floats(n * n), *by_rows = floats(n), *by_columns = floats(n), *a = floats(rows * n);
    both_ways(n, (void *)m, floats(n), by_rows, by_columns);
    normal_product(n, (void *)m, floats(n), by_rows, by_columns);
    print_floats("rows", by_rows, n);
    print_floats("columns", by_columns, n);
    transform_rows(rows, n, a, m, by_rows);
    print_floats("transformed", a, rows * n);
    print_floats("scratch", by_rows, n);
    tiled_by_hand(rows, n, 5, floats(rows * n), m, a);
    print_floats("tiled", a, rows * n);
}

int main(void)
{
    run(0, 3);
    run(1, 1);
    run(21, 37);
    return 0;
}
