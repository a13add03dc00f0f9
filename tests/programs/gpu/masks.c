// Run-time masks travel as parameters, so they must follow every change, on the host or the device.
// disable: gpu-constant
#include "../exact_data.h"

enum { ROWS = 100, COLUMNS = 200 };

static void convolve(int rows, int columns, const unsigned *in, const unsigned *mask, unsigned *out)
{
    for (int y = 1; y < rows - 1; y++) /* accelerated */
        for (int x = 2; x < columns - 2; x++) {
            unsigned sum = 0;
            for (int v = 0; v < 3; v++)
                for (int u = 0; u < 5; u++)
                    sum += mask[v * 5 + u] * in[(y + v - 1) * columns + x + u - 2];
            out[y * columns + x] = sum;
        }
}

static void smooth(int n, int radius, const unsigned *in, const unsigned *weights, unsigned *out)
{
    for (int i = radius; i < n - radius; i++) { /* accelerated */
        unsigned sum = 0;
        for (int k = -radius; k <= radius; k++)
            sum += weights[k + radius] * in[i + k];
        out[i] = sum;
    }
}

static void separable(int rows, int columns, const unsigned *in, const unsigned *taps, unsigned *out)
{
    unsigned *across = malloc(sizeof *across * rows * columns);
    for (int y = 0; y < rows; y++) /* accelerated */
        for (int x = 2; x < columns - 2; x++) {
            unsigned sum = 0;
            for (int u = 0; u < 5; u++)
                sum += taps[u] * in[y * columns + x + u - 2];
            across[y * columns + x] = sum;
        }
    for (int y = 2; y < rows - 2; y++)
        for (int x = 2; x < columns - 2; x++) {
            unsigned sum = 0;
            for (int v = 0; v < 5; v++)
                sum += taps[v] * across[(y + v - 2) * columns + x];
            out[y * columns + x] = sum;
        }
    free(across);
}

static void scramble(int n, unsigned *values)
{
    for (int i = 0; i < n; i++) /* accelerated */
        values[i] = 3 * values[i] + i;
}

int main(void)
{
    unsigned *in = ints(ROWS * COLUMNS), *out = ints(ROWS * COLUMNS), *mask = ints(15);
    for (int round = 0; round < 4; round++) {
        convolve(ROWS, COLUMNS, in, mask, out);
        separable(ROWS, COLUMNS, out, mask + 10, in);
        smooth(ROWS * COLUMNS, round + 1, in, mask + 12 - 2 * round, out);
        print_ints("out", out, 1000);
        if (round == 0)
            mask[7] += out[500];
        else
            scramble(15, mask);
    }
    print_ints("in", in, ROWS * COLUMNS);
    print_ints("out", out, ROWS * COLUMNS);
    return 0;
}
