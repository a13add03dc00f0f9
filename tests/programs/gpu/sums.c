// Sums of whole arrays, rows and columns, with few and many points and terms.
// targets: oclgrind cuda
#include "../exact_data.h"

static void by_rows(int m, int n, const float *a, const float *x, float *y)
{
    for (int i = 0; i < m; i++) { /* accelerated */
        y[i] *= 2;
        for (int j = 0; j < n; j++)
            y[i] += a[i * n + j] * x[j];
    }
}

static void by_columns(int m, int n, const float *a, float *least)
{
    for (int j = 0; j < n; j++) { /* accelerated */
        float value = 100;
        for (int i = 0; i < m; i++)
            value = a[i * n + j] + i % 7 < value ? a[i * n + j] + i % 7 : value;
        least[j] = value;
    }
}

static long last_largest(int m, int n, const float *a, double *total)
{
    float best = -100;
    long where = -1;
    double sum = 0.0;
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            sum += a[i * n + j];
            if (a[i * n + j] >= best) {
                best = a[i * n + j];
                where = i * 10000L + j;
            }
        }
    *total = sum;
    return where;
}

int main(void)
{
    static const int SHAPES[][2] = {{1, 1},    {3, 0},    {37, 16},  {9, 17},
                                    {33, 257}, {2, 4100}, {4100, 3}, {70, 256}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int m = SHAPES[size][0], n = SHAPES[size][1];
        float *a = floats(m * n), *x = floats(n), *y = floats(m);
        by_rows(m, n, a, x, y);
        print_floats("rows", y, m);
        by_columns(m, n, a, x);
        print_floats("columns", x, n);
        double total;
        long where = last_largest(m, n, a, &total);
        printf("%ld %ld\n", where, (long)total);
    }
    return 0;
}
