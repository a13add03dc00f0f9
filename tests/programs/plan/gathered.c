// Nests that add each input to several outputs, and filters whose taps are cut short.
// disable: gather
// targets: cpu standin
#include "../exact_data.h"

static void multiply(int n, int m, const int *a, const int *b, int *c)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < m; j++)
            c[i + j] += a[i] * b[j];
}

static void correlate_lags(int n, int m, const int *a, const int *b, int *c)
{
    for (int j = 0; j < m; j++) /* accelerated */
        for (int i = 0; i < n; i++)
            c[i - j + m - 1] += a[i] * b[j];
}

static void spread(int planes, int h, int w, const int *mask, const int *in, int *out)
{
    for (int plane = 0; plane < planes; plane++) /* accelerated */
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++)
                for (int p = 0; p < 3; p++)
                    for (int q = 0; q < 3; q++)
                        out[(y + p) * (w + 2) + x + q] += mask[3 * p + q] * in[(plane * h + y) * w + x];
}

static void causal(int n, int m, const int *a, const int *taps, int *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        out[i] = 0;
        for (int k = 0; k < m; k++)
            if (i - k >= 0)
                out[i] += taps[k] * a[i - k];
    }
}

int main(void)
{
    const int sizes[][2] = {{0, 5}, {5, 0}, {1, 1}, {7, 40}, {131, 9}};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index][0], m = sizes[index][1], terms = n > 0 && m > 0 ? n + m - 1 : 0;
        int *a = ints(n), *b = ints(m), *c = ints(terms);
        multiply(n, m, a, b, c);
        correlate_lags(n, m, a, b, c);
        print_ints("products", c, terms);
        int cells = terms > 0 ? (m + 2) * (n + 2) : 0, *out = ints(cells), *line = ints(n);
        int *mask = ints(9), *in = ints(2 * n * m);
        spread(2, m, n, mask, in, out);
        print_ints("spread", out, cells);
        causal(n, m, a, b, line);
        print_ints("filtered", line, n);
    }
    return 0;
}
