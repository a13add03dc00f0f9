// LU with partial pivoting, whose updates wait for a block of steps. The sizes cross the blocks'
// edges.
// This tuning, like that for any recent AMD processor, has gcc fuse only some multiply-adds.
// flags: -mtune=znver3
// strict
// disable: delay
// targets: cpu opencl standin
#include "../eliminations.h"

static void whole_rows(int n, double *a, int *pivots)
{
    for (int k = 0; k < n; k++) { /* accelerated */
        int p = k;
        double best = fabs(a[k * n + k]);
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > best) {
                best = fabs(a[i * n + k]);
                p = i;
            }
        pivots[k] = p;
        for (int j = 0; j < n; j++) {
            double held = a[k * n + j];
            a[k * n + j] = a[p * n + j];
            a[p * n + j] = held;
        }
        for (int i = k + 1; i < n; i++) {
            a[i * n + k] /= a[k * n + k];
            for (int j = k + 1; j < n; j++)
                a[i * n + j] -= a[i * n + k] * a[k * n + j];
        }
    }
}

// The last of equal pivots wins, and a column of zeros is passed over.
static int augmented(int n, int columns, double **a, double *b)
{
    int sign = 1;
    for (int k = 0; k < n - 1; k++) { /* accelerated */
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) >= fabs(a[p][k]))
                p = i;
        if (a[p][k] == 0)
            continue;
        if (p != k) {
            for (int j = k; j < columns; j++) {
                double held = a[p][j];
                a[p][j] = a[k][j];
                a[k][j] = held;
            }
            double held = b[p];
            b[p] = b[k];
            b[k] = held;
            sign = -sign;
        }
        for (int i = k + 1; i < n; i++) {
            double factor = a[i][k] / a[k][k];
            for (int j = k; j < columns; j++)
                a[i][j] -= factor * a[k][j];
            b[i] -= factor * b[k];
        }
    }
    return sign;
}

static void run(int n, Kind kind)
{
    double *a = matrix(n, n, kind), *b = matrix(n, 1, RANDOM);
    int *pivots = ints(n);
    whole_rows(n, a, pivots);
    print_matrix("factors", a, n * n);
    print_ints("pivots", pivots, n);
    a = matrix(n, n + 3, kind);
    printf("sign %d\n", augmented(n, n + 3, row_table(a, n, n + 3), b));
    print_matrix("echelon", a, n * (n + 3));
    print_matrix("right side", b, n);
}

int main(void)
{
    const int sizes[] = {0, 1, 2, 31, 33, 48, 49};
    for (int index = 0; index < COUNT(sizes); index++)
        run(sizes[index], RANDOM);
    run(37, TIES);
    run(67, EQUAL_ROWS);
    run(37, ZERO_COLUMN);
    run(7, ZERO_MATRIX);
    run(37, WITH_NAN);
    run(67, WITH_INFINITY);
    return 0;
}
