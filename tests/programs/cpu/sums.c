// Sums to a scalar, along rows, down columns and into bins.
// targets: cpu
#include "../exact_data.h"

static double dot(int n, const double *x, const float *y)
{
    double sum = 1;
    for (int i = 0; i < n; i++) /* accelerated */
        if (x[i] != 2)
            sum += x[i] * y[n - 1 - i];
    return sum;
}

static int last_largest(int n, const float *x)
{
    float best = -100;
    int place = -1;
    for (int i = 0; i < n; i++) /* accelerated */
        if (x[i] >= best) {
            best = x[i];
            place = i;
        }
    return place;
}

static void rows(int m, int n, const float *a, const float *x, float *y)
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            y[i] += a[i * n + j] * x[j];
}

static void columns(int m, int n, const double *a, double *sums, double *least)
{
    for (int j = 0; j < n; j++) { /* accelerated */
        double sum = j, low = 3;
        for (int i = 0; i < m; i++) {
            sum += a[i * n + j];
            low = a[i * n + j] < low ? a[i * n + j] : low;
        }
        sums[j] = sum / 2;
        least[j] = low;
    }
}

static void below_diagonal(int m, int n, const int *a, int *sums)
{
    for (int j = 0; j < n; j++) /* accelerated */
        for (int i = j; i < m; i++)
            sums[j] += a[i * n + j];
}

static void there_and_back(int m, int n, const double *a, const double *x, double *y)
{
    for (int i = 0; i < m; i++) { /* accelerated */
        double along = 0;
        for (int j = 0; j < n; j++)
            along += a[i * n + j] * x[j];
        for (int j = 0; j < n; j++)
            y[j] += a[i * n + j] * along;
    }
}

// Every row adds to one row of `r`, and then takes from it.
static void eliminate(int m, int n, int a[m][n], int r[3][n])
{
    for (int k = 0; k < 3 && k < n; k++) { /* accelerated */
        for (int i = 0; i < m; i++)
            for (int j = k + 1; j < n; j++)
                r[k][j] += a[i][k] % 3 * (a[i][j] % 5);
        for (int i = 0; i < m; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] % 2 * r[k][j];
    }
}

static void histogram(int n, const uint8_t *values, int *bins)
{
    for (int i = 0; i < n; i++) /* accelerated */
        bins[values[i]] += i % 3;
}

int main(void)
{
    static const int SIZES[][2] = {{0, 3},  {3, 0},    {1, 1},     {4, 16},   {5, 63},
                                   {7, 65}, {130, 31}, {33, 1025}, {1000, 5}, {2, 3001}};
    for (int size = 0; size < COUNT(SIZES); size++) {
        int m = SIZES[size][0], n = SIZES[size][1];
        printf("dot %d\n", (int)dot(m * n, doubles(m * n), floats(m * n)));
        printf("largest %d\n", last_largest(m * n, floats(m * n)));
        void *out = floats(m), *other = doubles(n);
        rows(m, n, floats(m * n), floats(n), out);
        print_floats("rows", out, m);
        out = doubles(n);
        columns(m, n, doubles(m * n), out, other);
        print_doubles("columns", out, n);
        print_doubles("least", other, n);
        there_and_back(m, n, doubles(m * n), doubles(n), out);
        print_doubles("there and back", out, n);
        out = ints(n);
        below_diagonal(m, n, ints(m * n), out);
        print_ints("below diagonal", out, n);
        out = ints(m * n);
        eliminate(m, n, out, ints(3 * n));
        print_ints("eliminate", out, m * n);
        out = ints(256);
        histogram(m * n, bytes(m * n), out);
        print_ints("histogram", out, 256);
    }
    return 0;
}
