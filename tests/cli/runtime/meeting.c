// meeting N: kernels whose parts write different elements in boxes that overlap.
#include <stdio.h>
#include <stdlib.h>

static void planes(int n, const int *in, int *out)
{
    for (int i = 0; i < n; i++) {
        out[i] += in[i];
        out[n + i] = out[2 * n + i] - in[i];
    }
}

static void mirror(int n, const int *in, int *out)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            out[i * n + j] = out[j * n + i] = in[i] - 2 * in[j];
}

static void print_sum(int count, const int *values)
{
    unsigned sum = 0;
#pragma heddle off
    for (int i = 0; i < count; i++)
        sum = 31 * sum + values[i];
    printf("%u\n", sum);
}

int main(int count, char **words)
{
    int n = count > 1 ? atoi(words[1]) : 3;
    int *in = malloc(n * sizeof *in), *out = malloc(n * n * sizeof *out);
#pragma heddle off
    for (int i = 0; i < n * n; i++)
        in[i % n] = out[i] = i * 7 % 23;
    planes(n, in, out);
    print_sum(n * n, out);
    mirror(n, in, out);
    print_sum(n * n, out);
    free(in);
    free(out);
    return 0;
}
