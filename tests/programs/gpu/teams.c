// Points that hold several parallel loops, which the threads of a block share.
#include "../exact_data.h"

static void normalise(int rows, int n, const float *in, float *out, float *totals)
{
    for (int i = 0; i < rows; i++) { /* accelerated */
        float largest = -100, total = 0;
        for (int j = 0; j < n; j++)
            largest = in[i * n + j] > largest ? in[i * n + j] : largest;
        for (int j = 0; j < n; j++) {
            out[i * n + j] = in[i * n + j] - largest;
            total += out[i * n + j];
        }
        totals[i] = total;
        for (int j = 0; j < n; j++)
            out[i * n + j] *= total;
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

int main(void)
{
    static const int SHAPES[][2] = {{5, 31}, {3, 129}, {2, 300}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int rows = SHAPES[size][0], n = SHAPES[size][1];
        float *out = floats(rows * n), *totals = floats(rows);
        normalise(rows, n, floats(rows * n), out, totals);
        print_floats("normalised", out, rows * n);
        print_floats("totals", totals, rows);
    }
    int *x = ints(4 * 40);
    solve_each(4, 40, ints(4 * 40 * 40), (void *)x);
    print_ints("solved", x, 4 * 40);
    return 0;
}
