// Sums along rows and columns from one reading of a matrix, also of a triangle into one vector; and
// rows whose length the data decides.
// targets: oclgrind cuda
#include "../exact_data.h"

static void two_products(int m, int n, const float a[m][n], const float *p, const float *r,
                         float *q, float *s)
{
    for (int i = 0; i < m; i++) { /* accelerated */
        q[i] = 1;
        for (int j = 0; j < n; j++) {
            s[j] += r[i] * a[i][j];
            q[i] += a[i][j] * p[j];
        }
    }
}

static void symmetric(int n, const double a[n][n], const double *x, double *y)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < i; j++) {
            y[i] += a[i][j] * x[j];
            y[j] += a[i][j] * x[i];
        }
}

static void sparse(int rows, const int *start, const uint8_t *column, const float *x, float *y)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int k = start[i]; k < start[i + 1]; k++)
            y[i] += x[column[k]];
}

int main(void)
{
    static const int SHAPES[][2] = {{1, 1}, {16, 256}, {33, 259}, {290, 5}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int m = SHAPES[size][0], n = SHAPES[size][1];
        float *q = floats(m), *s = floats(n), *a = floats(m * n), *p = floats(n);
        two_products(m, n, (void *)a, p, floats(m), q, s);
        print_floats("q", q, m);
        print_floats("s", s, n);
    }
    int n = 45, *start = ints(n + 1);
    double *x = doubles(n), *y = doubles(n);
    symmetric(n, doubles(n * n), x, y);
    print_doubles("symmetric", y, n);
    start[0] = 0;
    for (int i = 0; i < n; i++)
        start[i + 1] = start[i] + next_random() % 3 * (i % 20);
    float *sums = floats(n), *table = floats(256);
    sparse(n, start, bytes(start[n]), table, sums);
    print_floats("sparse", sums, n);
    return 0;
}
