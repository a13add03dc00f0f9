// Factorisations that stop at a bad pivot. They run to the end, and are undone if they met one.
// disable: run-on
// targets: cpu standin
#include "../eliminations.h"

// Its rows are only as long as the triangle.
static int cholesky(int n, double **a)
{
    for (int j = 0; j < n; j++) { /* accelerated */
        double pivot = a[j][j];
        for (int k = 0; k < j; k++)
            pivot -= a[j][k] * a[j][k];
        if (!(pivot > 0))
            return j + 1;
        a[j][j] = sqrt(pivot);
        for (int i = j + 1; i < n; i++) {
            double sum = a[i][j];
            for (int k = 0; k < j; k++)
                sum -= a[i][k] * a[j][k];
            a[i][j] = sum / a[j][j];
        }
    }
    return 0;
}

static double determinant(int n, double *a, int *order, int *rank)
{
    double product = 1;
    int k;
    for (k = 0; k < n; k++) { /* accelerated */
        int p = -1;
        double best = 0;
        for (int i = k; i < n; i++)
            if (fabs(a[i * n + k]) > best) {
                best = fabs(a[i * n + k]);
                p = i;
            }
        if (p < 0) {
            printf("singular at %d\n", k);
            product = 0;
            break;
        }
        if (p != k) {
            for (int j = 0; j < n; j++) {
                double held = a[k * n + j];
                a[k * n + j] = a[p * n + j];
                a[p * n + j] = held;
            }
            int held = order[k];
            order[k] = order[p];
            order[p] = held;
            product = -product;
        }
        product *= a[k * n + k];
        for (int i = k + 1; i < n; i++) {
            double factor = a[i * n + k] /= a[k * n + k];
            for (int j = k + 1; j < n; j++)
                a[i * n + j] -= factor * a[k * n + j];
        }
    }
    *rank = k;
    return product;
}

static void run_cholesky(int n, Kind kind)
{
    double *a = matrix(n, n, kind), **rows = row_table(a, n, n);
    for (int i = 0; i < n; i++)
        rows[i] = memcpy(guarded(sizeof *a * (i + 1)), rows[i], sizeof *a * (i + 1));
    printf("status %d\n", cholesky(n, rows));
    for (int i = 0; i < n; i++)
        memcpy(a + i * n, rows[i], sizeof *a * (i + 1));
    print_matrix("triangle", a, n * n);
}

static void run_determinant(int n, Kind kind)
{
    double *a = matrix(n, n, kind);
    int *order = ints(n), rank;
    printf("determinant %e", determinant(n, a, order, &rank));
    printf(" of rank %d\n", rank);
    print_matrix("factors", a, n * n);
    print_ints("order", order, n);
}

int main(void)
{
    const int sizes[] = {0, 1, 17, 49};
    for (int index = 0; index < COUNT(sizes); index++) {
        run_cholesky(sizes[index], DOMINANT);
        run_determinant(sizes[index], RANDOM);
    }
    run_cholesky(53, INDEFINITE);
    run_cholesky(17, ZERO_MATRIX);
    run_determinant(53, EQUAL_ROWS);
    run_determinant(37, ZERO_COLUMN);
    return 0;
}
