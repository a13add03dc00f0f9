// Gauss-Jordan and LU in more spellings, and some whose updates must not wait.
// strict
// disable: delay
// targets: cpu opencl standin
#include "../eliminations.h"

static void swap(double *x, double *y)
{
    double held = *x;
    *x = *y;
    *y = held;
}

static void two_matrices(int n, int count, double *a, double *v)
{
    for (int k = 0; k < n; k++) { /* accelerated */
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(a[p * n + k]))
                p = i;
        for (int j = 0; j < n; j++)
            swap(&a[k * n + j], &a[p * n + j]);
        for (int j = 0; j < count; j++)
            swap(&v[k * count + j], &v[p * count + j]);
        double inverse = 1 / a[k * n + k];
        for (int j = 0; j < n; j++)
            a[k * n + j] *= inverse;
        for (int j = 0; j < count; j++)
            v[k * count + j] *= inverse;
        for (int i = 0; i < n; i++) {
            if (i == k)
                continue;
            double factor = a[i * n + k];
            for (int j = k; j < n; j++)
                a[i * n + j] -= factor * a[k * n + j];
            for (int j = 0; j < count; j++)
                v[i * count + j] -= factor * v[k * count + j];
        }
    }
}

static void invert_in_place(int n, double a[n][n])
{
    for (int k = 0; k < n; k++) { /* accelerated */
        double inverse = 1 / a[k][k];
        a[k][k] = 1;
        for (int j = 0; j < n; j++)
            a[k][j] *= inverse;
        for (int i = 0; i < n; i++)
            if (i != k) {
                double factor = a[i][k];
                a[i][k] = 0;
                for (int j = 0; j < n; j++)
                    a[i][j] -= a[k][j] * factor;
            }
    }
}

// Counted from 1, and stored by columns.
#define A(i, j) a[((j)-1) * stride + (i)-1]

static int by_columns(int rows, int columns, double *a, int stride, int *pivots)
{
    int status = 0, steps = rows < columns ? rows : columns;
    for (int k = 1; k <= steps; k++) { /* accelerated */
        int p = k;
        for (int i = k + 1; i <= rows; i++)
            if (fabs(A(i, k)) > fabs(A(p, k)))
                p = i;
        pivots[k - 1] = p;
        if (A(p, k) != 0) {
            if (p != k)
                for (int j = 1; j <= columns; j++)
                    swap(&A(k, j), &A(p, j));
            for (int i = k + 1; i <= rows; i++)
                A(i, k) /= A(k, k);
        } else if (status == 0) {
            status = k;
        }
        for (int j = k + 1; j <= columns; j++)
            for (int i = k + 1; i <= rows; i++)
                A(i, j) -= A(i, k) * A(k, j);
    }
    return status;
}

static void subtract_row(int count, double factor, const double *from, double *to)
{
    for (int at = 0; at < count; at++)
        to[at] -= factor * from[at];
}

// Each better row that the search meets is swapped up at once.
static void with_helpers(int n, double *a)
{
    for (int k = 0; k < n; k++) { /* accelerated */
        double *own = a + k * n + k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(*own))
                for (int j = k; j < n; j++)
                    swap(&a[i * n + j], &a[k * n + j]);
        for (int i = k + 1; i < n; i++)
            subtract_row(n - k, a[i * n + k] / *own, own, a + i * n + k);
    }
}

static int find_pivot(int n, double a[n][n], int k)
{
    int p = k;
    for (int i = k + 1; i < n; i++)
        if (fabs(a[i][k]) > fabs(a[p][k]))
            p = i;
    return p;
}

// The pivot goes through an array, and the step's own column is set apart in the inner loop.
static void with_zeros(int n, double a[n][n], int *pivots)
{
    for (int k = 0; k < n; k++) { /* accelerated */
        pivots[k] = find_pivot(n, a, k);
        int row = pivots[k];
        for (int j = k; j < n; j++)
            swap(&a[row][j], &a[k][j]);
        for (int i = k + 1; i < n; i++) {
            double factor = -a[i][k] / a[k][k];
            for (int j = k; j < n; j++)
                if (j == k)
                    a[i][j] = 0;
                else
                    a[i][j] += factor * a[k][j];
        }
    }
}

// The swap leaves the last column alone, and then the step looks at a row that is not its own.
static void cannot_wait(int n, double a[n][n], double b[n][n], double *seen)
{
    for (int k = 0; k < n; k++) {
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[p][k]))
                p = i;
        for (int j = 0; j < n - 1; j++)
            swap(&a[k][j], &a[p][j]);
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] / a[k][k] * a[k][j];
    }
    for (int k = 0; k < n; k++) {
        seen[k] = b[n - 1][n - 1];
        for (int i = 0; i < n; i++)
            if (i != k)
                for (int j = k + 1; j < n; j++)
                    b[i][j] -= b[i][k] / b[k][k] * b[k][j];
    }
}

static void run(int n, Kind kind)
{
    double *a = matrix(n, n, kind), *v = matrix(n, 11, RANDOM), *b = matrix(n, n, DOMINANT);
    two_matrices(n, 11, a, v);
    print_matrix("reduced", a, n * n);
    print_matrix("solutions", v, n * 11);
    a = matrix(n, n, kind);
    with_helpers(n, a);
    print_matrix("echelon", a, n * n);
    a = matrix(n, n, kind);
    with_zeros(n, (void *)a, ints(n));
    print_matrix("zeros", a, n * n);
    invert_in_place(n, (void *)b);
    print_matrix("inverse", b, n * n);
    for (int extra = -5; extra <= 5 && n > 5; extra += 10) {
        int *pivots = ints(n), columns = n + extra;
        a = matrix(columns, n + 2, kind);
        printf("status %d\n", by_columns(n, columns, a, n + 2, pivots));
        print_matrix("factors", a, columns * (n + 2));
        print_ints("pivots", pivots, n);
    }
}

int main(void)
{
    const int sizes[] = {0, 1, 2, 32, 47, 67, 101};
    for (int index = 0; index < COUNT(sizes); index++)
        run(sizes[index], RANDOM);
    run(37, TIES);
    run(37, ZERO_MATRIX);
    run(37, WITH_NAN);
    run(67, WITH_INFINITY);
    double *a = matrix(37, 37, RANDOM), *b = matrix(37, 37, DOMINANT), *seen = doubles(37);
    cannot_wait(37, (void *)a, (void *)b, seen);
    print_matrix("part swapped", a, 37 * 37);
    print_matrix("seen", seen, 37);
    return 0;
}
