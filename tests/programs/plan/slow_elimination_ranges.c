// Eliminations whose steps, rows and columns have unrelated ranges, so that a step's own row or
// column may lie before, in or after what it updates.
// strict
// targets: cpu standin
#include "../eliminations.h"

enum { N = 110, CASES = 40 };

typedef struct {
    int first, end;
} Range;

static void everywhere(double a[N][N], Range steps, Range rows, Range columns)
{
    for (int k = steps.first; k < steps.end; k++) /* accelerated */
        for (int i = rows.first; i < rows.end; i++)
            if (i != k) {
                double factor = a[i][k] / a[k][k];
                for (int j = columns.first; j < columns.end; j++)
                    a[i][j] -= factor * a[k][j];
            }
}

static void onwards(double a[N][N], Range steps, int rows, int columns, const double *weights)
{
    for (int k = steps.first; k < steps.end; k++) { /* accelerated */
        int p = k;
        double best = 0;
        for (int i = k; i < rows; i++)
            if (weights[i * k % N] * fabs(a[i][k]) > best) {
                best = weights[i * k % N] * fabs(a[i][k]);
                p = i;
            }
        for (int j = k; j < columns; j++) {
            double held = a[k][j];
            a[k][j] = a[p][j];
            a[p][j] = held;
        }
        if (a[k][k] > 0)
            for (int i = k + 1; i < rows; i++)
                for (int j = k + 1; j < columns; j++)
                    a[i][j] += a[k][j] * (a[i][k] / N);
    }
}

static Range random_range(void)
{
    int first = next_random() % (N / 2);
    return (Range){first, first / 2 + next_random() % (N + 1 - first / 2)};
}

int main(void)
{
    for (int index = 0; index < CASES; index++) {
        Range steps = random_range(), rows = random_range(), columns = random_range();
        double *a = matrix(N, N, DOMINANT);
        everywhere((void *)a, steps, rows, columns);
        print_matrix("everywhere", a, N * N);
        a = matrix(N, N, RANDOM);
        onwards((void *)a, steps, rows.end, columns.end, matrix(N, 1, RANDOM));
        print_matrix("onwards", a, N * N);
    }
    return 0;
}
