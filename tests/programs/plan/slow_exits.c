// More ways out of a factorisation, and loops that must not run on past theirs.
// disable: run-on delay
// targets: cpu opencl standin
#include "../eliminations.h"

#include <assert.h>

static int by_rows(int n, const double *a, double *l)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j <= i; j++) {
            double sum = a[i * n + j];
            for (int k = 0; k < j; k++)
                sum -= l[i * n + k] * l[j * n + k];
            if (i == j) {
                if (sum <= 0)
                    goto failed;
                l[i * n + i] = sqrt(sum);
            } else {
                l[i * n + j] = sum / l[j * n + j];
            }
        }
    return 1;
failed:
    return 0;
}

static int without_pivots(int n, double a[n][n], double *b, double *least)
{
    for (int k = 0; k < n; k++) { /* accelerated */
        assert(!isnan(a[k][k]));
        if (a[k][k] == 0)
            return k + 1;
        *least = fmin(*least, fabs(a[k][k]));
        for (int i = k + 1; i < n; i++) {
            double factor = a[i][k] / a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= factor * a[k][j];
            b[i] -= factor * b[k];
        }
    }
    return 0;
}

// Where the search finds nothing, the pivot of the step before is taken again.
static void scaled(int n, double **a, double *scale, int *pivots)
{
    int p = 0;
    for (int k = 0; k < n; k++) { /* accelerated */
        double best = 0;
        for (int i = k; i < n; i++) {
            double size = scale[i] * fabs(a[i][k]);
            if (size > best) {
                best = size;
                p = i;
            }
        }
        if (p != k) {
            for (int j = 0; j < n; j++) {
                double held = a[p][j];
                a[p][j] = a[k][j];
                a[k][j] = held;
            }
            scale[p] = scale[k];
        }
        pivots[k] = p;
        if (a[k][k] == 0)
            a[k][k] = 1;
        for (int i = k + 1; i < n; i++) {
            double factor = a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= factor * a[k][j];
        }
    }
}

// The first always leaves early, and the second would divide by zero if it went on.
static void must_stop(int n, double a[n][n], int *counts)
{
    for (int k = 0; k < n; k++) { /* original */
        if (k == n / 2)
            break;
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] / a[k][k] * a[k][j];
    }
    for (int k = 0; k < n; k++) { /* original */
        if (a[k][k] < 0)
            return;
        counts[k] = 1000 / (a[k][k] >= 0);
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] / a[k][k] * a[k][j];
    }
}

static void run(int n, Kind definite, Kind general)
{
    double *a = matrix(n, n, definite), *l = matrix(n, n, RANDOM), *b = matrix(n, 1, RANDOM);
    printf("definite %d\n", by_rows(n, a, l));
    print_matrix("triangle", l, n * n);
    a = matrix(n, n, general);
    double *least = matrix(1, 1, DOMINANT);
    printf("status %d\n", without_pivots(n, (void *)a, b, least));
    print_matrix("least pivot", least, 1);
    print_matrix("echelon", a, n * n);
    print_matrix("right side", b, n);
    int *pivots = ints(n);
    a = matrix(n, n, general);
    for (int i = 0; i < n; i++)
        b[i] = 1 + i % 3 * 0.125;
    scaled(n, row_table(a, n, n), b, pivots);
    print_matrix("factors", a, n * n);
    print_ints("pivots", pivots, n);
}

int main(void)
{
    const int sizes[] = {0, 1, 2, 33, 47, 131};
    for (int index = 0; index < COUNT(sizes); index++)
        run(sizes[index], DOMINANT, RANDOM);
    run(67, INDEFINITE, EQUAL_ROWS);
    run(37, ZERO_MATRIX, ZERO_COLUMN);
    double *a = matrix(37, 37, INDEFINITE);
    int *counts = ints(37);
    must_stop(37, (void *)a, counts);
    print_matrix("stopped", a, 37 * 37);
    print_ints("counts", counts, 37);
    return 0;
}
