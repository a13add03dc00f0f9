// Factorisations and triangular solves, spelled several ways, in arithmetic that wraps and so is
// exact. The sizes cross the edges of both levels of blocks.
// disable: block expand
// targets: cpu standin
#include "../exact_data.h"

static void left_looking(int n, unsigned *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            unsigned sum = a[i * n + j];
            for (int k = 0; k < (i < j ? i : j); k++)
                sum -= a[i * n + k] * a[k * n + j];
            a[i * n + j] = j < i ? sum ^ a[j * n + j] : sum;
        }
}

static void symmetric(int n, unsigned a[n][n], unsigned l[n][n])
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j <= i; j++) {
            unsigned sum = 0;
            for (int k = 0; k < j; k++)
                sum += l[i][k] * l[j][k];
            if (i == j)
                l[i][j] = (a[i][i] - sum) | 1;
            else
                l[i][j] = (a[i][j] - sum) ^ l[j][j];
        }
}

static void solve_backwards(int n, int count, unsigned u[n][n], unsigned x[n][count])
{
    for (int i = n - 1; i >= 0; i--) /* accelerated */
        for (int c = 0; c < count; c++) {
            for (int k = i + 1; k < n; k++)
                x[i][c] -= u[i][k] * x[k][c];
            x[i][c] ^= u[i][i];
        }
}

static void with_diagonal(int n, unsigned a[n][n], unsigned *d)
{
    for (int j = 0; j < n; j++) { /* accelerated */
        unsigned pivot = a[j][j];
        for (int k = 0; k < j; k++)
            pivot -= a[j][k] * a[j][k] * d[k];
        d[j] = pivot;
        for (int i = j + 1; i < n; i++) {
            unsigned sum = 0;
            for (int k = 0; k < j; k++)
                sum += a[i][k] * a[j][k] * d[k];
            a[i][j] = (a[i][j] - sum) ^ d[j];
        }
    }
}

static void solve_by_columns(int n, int count, unsigned u[n][n], unsigned b[n][count],
                             unsigned x[n][count])
{
    for (int c = 0; c < count; c++) /* accelerated */
        for (int i = n - 1; i >= 0; i--) {
            unsigned rest = b[i][c];
            for (int k = i + 1; k < n; k++)
                rest -= u[i][k] * x[k][c];
            x[i][c] = rest ^ u[i][i];
        }
}

static void invert(int n, const unsigned *l, unsigned *x)
{
    for (int column = 0; column < n; column++) /* accelerated */
        for (int i = column; i < n; i++) {
            unsigned sum = i == column;
            for (int k = column; k < i; k++)
                sum -= l[i * n + k] * x[k * n + column];
            x[i * n + column] = sum * (l[i * n + i] | 1);
        }
}

static void run(int n)
{
    unsigned *a = ints(n * n), *l = ints(n * n), *x = ints(n * 19);
    left_looking(n, a);
    print_ints("lu", a, n * n);
    symmetric(n, (void *)a, (void *)l);
    print_ints("symmetric", l, n * n);
    solve_backwards(n, 19, (void *)a, (void *)x);
    print_ints("solution", x, n * 19);
    solve_by_columns(n, 19, (void *)l, ints(n * 19), (void *)x);
    print_ints("columns", x, n * 19);
    unsigned *inverse = ints(n * n);
    invert(n, a, inverse);
    print_ints("inverse", inverse, n * n);
    with_diagonal(n, (void *)a, x);
    print_ints("diagonal", a, n * n);
}

int main(void)
{
    const int sizes[] = {1, 2, 17, 33, 128, 147};
    for (int index = 0; index < COUNT(sizes); index++)
        run(sizes[index]);
    return 0;
}
