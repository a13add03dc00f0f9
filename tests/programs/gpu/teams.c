// Points that hold several parallel loops, which the threads of a block share.
#include "../exact_data.h"

static void settle(int rows, int n, const float *in, float *out, int *rounds)
{
    for (int i = 0; i < rows; i++) { /* accelerated */
        int round = 0;
        while (1) {
            float largest = -1000, total = 0;
            for (int j = 0; j < n; j++) {
                largest = out[i * n + j] > largest ? out[i * n + j] : largest;
                total += out[i * n + j];
            }
            rounds[i] += (int)total;
            if (++round > i % 3)
                break;
            for (int j = 0; j < n; j++)
                out[i * n + j] = largest - out[i * n + j] + in[i * n + j];
            out[i * n] -= out[i * n + n - 1];
        }
    }
}

static void solve_each(int count, int n, const int l[count][n][n], int x[count][n])
{
    for (int p = 0; p < count; p++) /* accelerated */
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < i; j++)
                x[p][i] += l[p][i][j] * x[p][j];
            x[p][i] %= 101;
        }
}

// Whole loops stand in the branches of a test, and a scalar ties them to their row.
static void shift_rows(int rows, int n, int *a)
{
    for (int i = 0; i < rows; i++) { /* accelerated */
        int first = a[i * n];
        if (first > 0) {
            int total = 0;
            for (int j = 0; j < n; j++)
                total += a[i * n + j];
            for (int j = 0; j < n; j++)
                a[i * n + j] -= total;
        } else {
            for (int j = 1; j < n; j++)
                a[i * n + j] += first;
        }
    }
}

int main(void)
{
    static const int SHAPES[][2] = {{5, 31}, {3, 129}, {2, 300}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int rows = SHAPES[size][0], n = SHAPES[size][1];
        float *out = floats(rows * n);
        int *rounds = ints(rows);
        settle(rows, n, floats(rows * n), out, rounds);
        print_floats("settled", out, rows * n);
        print_ints("rounds", rounds, rows);
    }
    int *x = ints(4 * 40);
    solve_each(4, 40, ints(4 * 40 * 40), (void *)x);
    print_ints("solved", x, 4 * 40);
    int *a = ints(7 * 150);
    shift_rows(7, 150, a);
    print_ints("shifted", a, 7 * 150);
    return 0;
}
