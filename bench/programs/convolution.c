// A layer of a convolutional network: a contraction over three sum axes.
// case: convolution -DSINGLE
#include "bench.h"

void convolve(int outputs, int inputs, int n, real in[inputs][n + 2][n + 2],
              real weights[outputs][inputs][3][3], real out[outputs][n][n])
{
    for (int o = 0; o < outputs; o++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                real sum = 0;
                for (int c = 0; c < inputs; c++)
                    for (int dy = 0; dy < 3; dy++)
                        for (int dx = 0; dx < 3; dx++)
                            sum += weights[o][c][dy][dx] * in[c][y + dy][x + dx];
                out[o][y][x] = sum > 0 ? sum : 0;
            }
}

int main(void)
{
    int outputs = bench_size(64), inputs = bench_size(48), n = bench_size(112);
    void *in = bench_reals(inputs * (n + 2) * (n + 2)),
         *weights = bench_reals(outputs * inputs * 9);
    void *out = bench_reals(outputs * n * n);
    while (bench_repeat())
        convolve(outputs, inputs, n, in, weights, out);
    return 0;
}
