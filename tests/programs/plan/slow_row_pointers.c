// Eliminations that swap the pointers of a row table. Each row must end at the address where it
// started, and the table in the source's order.
// strict
// disable: row-pointers
// targets: cpu opencl standin
#include "../eliminations.h"

static int decompose(double **a, int n, double tolerance, int *order)
{
    int i, j, k, best;
    double largest, size, *row;
    for (i = 0; i < n; i++) { /* accelerated */
        largest = 0;
        best = i;
        for (k = i; k < n; k++)
            if ((size = fabs(a[k][i])) > largest) {
                largest = size;
                best = k;
            }
        if (largest < tolerance)
            return 0;
        if (best != i) {
            j = order[i];
            order[i] = order[best];
            order[best] = j;
            row = a[i];
            a[i] = a[best];
            a[best] = row;
            order[n]++;
        }
        for (j = i + 1; j < n; j++) {
            a[j][i] /= a[i][i];
            for (k = i + 1; k < n; k++)
                a[j][k] -= a[j][i] * a[i][k];
        }
    }
    return 1;
}

static void swap_rows(double **first, double **second)
{
    double *row = *first;
    *first = *second;
    *second = row;
}

// It counts from 1, and never looks at the first row or column.
static void reduce(double **a, int n, int columns)
{
    for (int k = 1; k < n; k++) { /* accelerated */
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[p][k]))
                p = i;
        swap_rows(&a[k], &a[p]);
        const double *own = a[k];
        for (int i = 1; i < n; i++)
            if (i != k) {
                double *row = a[i], factor = row[k] / own[k];
                for (int j = k + 1; j < columns; j++)
                    row[j] -= factor * own[j];
            }
    }
}

// `before` goes on with the row that was swapped away.
static void keeps_pointer(double **a, int n, double *seen)
{
    for (int k = 0; k < n; k++) { /* original */
        const double *before = a[k];
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[p][k]))
                p = i;
        if (p != k)
            swap_rows(&a[k], &a[p]);
        seen[k] = before[k];
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] / a[k][k] * a[k][j];
    }
}

// `same` may be the table itself.
static void reads_table_twice(double **a, double **same, int n, double *seen)
{
    for (int k = 0; k < n; k++) {
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[p][k]))
                p = i;
        swap_rows(&a[k], &a[p]);
        seen[k] = same[k][n + 1];
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] / a[k][k] * a[k][j];
    }
}

static void print_table(const char *label, double **table, const double *a, int rows, int columns)
{
    int *places = ints(rows);
    for (int i = 0; i < rows; i++)
        places[i] = (int)(table[i] - a);
    print_ints(label, places, rows);
    print_matrix(label, a, rows * columns);
}

static void run(int n, Kind kind)
{
    int columns = n + 2, *order = ints(n + 1);
    double *a = matrix(n, columns, kind), **table = row_table(a, n, columns), *seen = doubles(n);
    printf("regular %d\n", decompose(table, n, 1e-9, order));
    print_table("factors", table, a, n, columns);
    print_ints("order", order, n + 1);
    // From here on the rows are out of order from the start.
    memcpy(a, matrix(n, columns, RANDOM), sizeof *a * n * columns);
    reduce(table, n, columns - 1);
    print_table("reduced", table, a, n, columns);
    memcpy(a, matrix(n, columns, RANDOM), sizeof *a * n * columns);
    keeps_pointer(table, n, seen);
    print_matrix("kept", seen, n);
    memcpy(a, matrix(n, columns, RANDOM), sizeof *a * n * columns);
    reads_table_twice(table, table, n, seen);
    print_matrix("twice", seen, n);
}

int main(void)
{
    const int sizes[] = {0, 1, 2, 33, 49, 101};
    for (int index = 0; index < COUNT(sizes); index++)
        run(sizes[index], RANDOM);
    run(53, EQUAL_ROWS);
    run(37, ZERO_COLUMN);
    return 0;
}
