// Products with triangular bounds. What lies outside a triangle is infinite or not a number, and
// must not reach a result.
// targets: cuda
#include "../exact_data.h"

#include <math.h>

static void lower_times(int m, int n, const double a[m][m], const double b[m][n], double c[m][n])
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = i + 1; k < m; k++)
                sum += a[k][i] * b[k][j];
            c[i][j] = sum;
        }
}

static void both_triangles(int n, const float a[n][n], const float b[n][n], float c[n][n])
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j <= i; j++)
            for (int k = j; k <= i; k++)
                c[i][j] += a[i][k] * b[k][j];
}

static void symmetric_times(int m, int n, const double a[m][m], const double b[m][n], double c[m][n])
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            for (int k = 0; k < m; k++)
                c[i][j] += 2 * (k > i ? a[k][i] : a[i][k]) * b[k][j];
}

int main(void)
{
    static const int SIDES[] = {2, 21, 70};
    for (int size = 0; size < COUNT(SIDES); size++) {
        int m = SIDES[size], n = m + 2;
        double *a = doubles(m * m), *b = doubles(m * n), *c = doubles(m * n);
        float *p = floats(m * m), *q = floats(m * m), *r = floats(m * m);
        for (int i = 0; i < m; i++)
            for (int j = i + 1; j < m; j++)
                a[i * m + j] = p[i * m + j] = q[i * m + j] = next_random() % 2 ? NAN : INFINITY;
        b[m / 2 * n] = INFINITY;
        lower_times(m, n, (void *)a, (void *)b, (void *)c);
        print_doubles("lower", c, m * n);
        symmetric_times(m, n, (void *)a, doubles(m * n), (void *)c);
        print_doubles("symmetric", c, m * n);
        both_triangles(m, (void *)p, (void *)q, (void *)r);
        print_floats("both", r, m * m);
    }
    return 0;
}
