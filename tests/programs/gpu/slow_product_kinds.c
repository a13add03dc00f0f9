// Contractions that are not plain matrix products: other operators, batches, several operands and
// several sum axes.
#include "../exact_data.h"

static void shortest(int batch, int n, const int a[batch][n][n], const uint8_t b[n][n],
                     int c[batch][n][n])
{
    for (int p = 0; p < batch; p++) /* accelerated */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                int best = 150;
                for (int k = 0; k < n; k++)
                    best = a[p][i][k] + b[j][k] < best ? a[p][i][k] + b[j][k] : best;
                c[p][i][j] = best - p;
            }
}

static void rank_two(int n, int m, const double a[n][m], const double b[n][m], double c[n][n])
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < m; k++)
                c[i][j] += a[j][k] * b[i][k] + b[j][k] * a[i][k];
}

static void convolve(int filters, int channels, int n, const float in[channels][n + 2],
                     const float weights[filters][channels][3], float out[filters][n])
{
    for (int f = 0; f < filters; f++) /* accelerated */
        for (int x = 0; x < n; x++) {
            float sum = 1;
            for (int c = 0; c < channels; c++)
                for (int d = 0; d < 3; d++)
                    sum += weights[f][c][d] * in[c][x + d];
            out[f][x] = sum > 0 ? sum : 0;
        }
}

int main(void)
{
    int n = 35, m = 18, *paths = ints(3 * n * n);
    shortest(3, n, ints(3 * n * n), bytes(n * n), (void *)paths);
    print_ints("shortest", paths, 3 * n * n);
    double *c = doubles(70 * 70), *a = doubles(70 * m);
    rank_two(70, m, (void *)a, doubles(70 * m), (void *)c);
    print_doubles("rank_two", c, 70 * 70);
    float *out = floats(m * 70), *in = floats(7 * 72);
    convolve(m, 7, 70, (void *)in, floats(m * 7 * 3), (void *)out);
    print_floats("convolve", out, m * 70);
    return 0;
}
