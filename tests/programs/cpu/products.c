// Contractions at sizes around the edges of tiles, panels and blocks of the depth.
// targets: cpu
#include "../exact_data.h"

static void plain(int m, int n, int depth, const double *a, const double *b, double *c)
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int k = 0; k < depth; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] -= a[i * depth + k] * b[k * n + j];
}

// The output is read after the sum, so the totals must rest elsewhere.
static void both_turned(int m, int n, int depth, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < depth; k++)
                sum += a[k * m + i] * b[j * depth + k];
            c[i * n + j] = 2 * sum + 3 * c[i * n + j];
        }
}

static void min_plus(int m, int n, int depth, const int *a, const int16_t *b, int *c)
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            int best = 1000;
            for (int k = 0; k < depth; k++) {
                int path = a[i * depth + k] + b[k * n + j];
                best = path < best ? path : best;
            }
            c[i * n + j] = best + i - j;
        }
}

static void convolve(int m, int n, int inputs, float in[inputs][5][n + 2],
                     float weights[m][inputs][3][3], float out[m][3][n])
{
    for (int o = 0; o < m; o++) /* accelerated */
        for (int y = 0; y < 3; y++)
            for (int x = 0; x < n; x++) {
                float sum = 0;
                for (int c = 0; c < inputs; c++)
                    for (int dy = 0; dy < 3; dy++)
                        for (int dx = 0; dx < 3; dx++)
                            sum += weights[o][c][dy][dx] * in[c][y + dy][x + dx];
                out[o][y][x] = sum > 0 ? sum : 0;
            }
}

int main(void)
{
    static const int SIZES[][3] = {{1, 1, 1},    {7, 23, 0},    {8, 24, 16},  {9, 25, 257},
                                   {5, 49, 385}, {97, 47, 33},  {3, 801, 19}, {503, 17, 9},
                                   {0, 5, 5},    {17, 96, 800}, {40, 1, 40}};
    for (int size = 0; size < COUNT(SIZES); size++) {
        int m = SIZES[size][0], n = SIZES[size][1], depth = SIZES[size][2];
        void *c = doubles(m * n);
        plain(m, n, depth, doubles(m * depth), doubles(depth * n), c);
        print_doubles("plain", c, m * n);
        c = floats(m * n);
        both_turned(m, n, depth, floats(m * depth), floats(depth * n), c);
        print_floats("both turned", c, m * n);
        c = ints(m * n);
        min_plus(m, n, depth, ints(m * depth), shorts(depth * n), c);
        print_ints("min-plus", c, m * n);
        int inputs = depth / 8;
        c = floats(m * 3 * n);
        convolve(m, n, inputs, floats(inputs * 5 * (n + 2)), floats(m * inputs * 9), c);
        print_floats("convolve", c, m * 3 * n);
    }
    return 0;
}
