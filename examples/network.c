// One layer of a neural network and its softmax, as a textbook writes them. Usage: network [SIZE]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void layer(int m, int n, int depth, const float *in, const float *weights, const float *bias,
                  float *hidden, float *total, float *out)
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            hidden[i * n + j] = 0;
            for (int k = 0; k < depth; k++)
                hidden[i * n + j] += in[i * depth + k] * weights[k * n + j];
        }
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            hidden[i * n + j] = expf(hidden[i * n + j] + bias[j]);
    for (int i = 0; i < m; i++) {
        total[i] = 0;
        for (int j = 0; j < n; j++)
            total[i] += hidden[i * n + j];
    }
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            out[i * n + j] = hidden[i * n + j] / total[i];
}

static float *random_floats(int count)
{
    float *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = (float)(rand() % 200 - 100) / 400;
    return values;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 40;
    float *in = random_floats(n * n), *weights = random_floats(n * n), *bias = random_floats(n);
    float *hidden = random_floats(n * n), *total = random_floats(n), *out = random_floats(n * n);
    layer(n, n, n, in, weights, bias, hidden, total, out);
    printf("%.5f\n", n * out[n * n / 2]);
    free(in);
    free(weights);
    free(bias);
    free(hidden);
    free(total);
    free(out);
    return 0;
}
