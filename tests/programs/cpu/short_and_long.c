// Rows of small matrices, fixed divisions in a loop that may be empty, and a transpose so large
// that it bypasses the cache, from a start that is not aligned.
// targets: cpu
#include "../exact_data.h"

static void small_products(int n, const float a[][4][4], const float b[][4][4], float c[][4][4])
{
    for (int m = 0; m < n; m++) /* accelerated */
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) {
                float sum = 0;
                for (int k = 0; k < 4; k++)
                    sum += a[m][i][k] * b[m][k][j];
                c[m][i][j] = sum;
            }
}

// The last row is empty, and has no scale to read.
static void scale_rows(int n, const double *scale, double *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = i + 1; j < n; j++)
            a[i * n + j] *= fabs(scale[i]) / 4;
}

static void transpose(int rows, int columns, const float *in, float *out)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < columns; j++)
            out[j * rows + i] = in[i * columns + j];
}

int main(void)
{
    int n = 37, rows = 16 * 257, columns = 2053;
    float *a = floats(16 * n), *b = floats(16 * n), *c = floats(16 * n);
    small_products(n, (void *)a, (void *)b, (void *)c);
    print_floats("products", c, 16 * n);
    for (int turn = 0; turn < 6; turn++) {
        double *scale = doubles(n - 1), *matrix = doubles(n * n);
        scale_rows(n, scale, matrix);
        print_doubles("scaled", matrix, n * n);
    }
    float *in = floats(rows * columns), *out = floats(rows * columns + 3);
    transpose(rows, columns, in, out + 3);
    print_floats("transposed", out, rows * columns + 3);
    return 0;
}
