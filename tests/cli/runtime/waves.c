// waves SIZE STEPS: time loops that ranks can take in bands, and one that they cannot.
#include <stdio.h>
#include <stdlib.h>

static void sound(int steps, int n, float *flow, float *pressure)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 2; i < n; i++)
            for (int j = 0; j < n; j++)
                flow[i * n + j] -= 0.25f * (pressure[i * n + j] - pressure[(i - 2) * n + j]);
        for (int i = 0; i < n - 1; i++)
            for (int j = 0; j < n; j++)
                pressure[i * n + j] -= 0.125f * (flow[(i + 1) * n + j] - flow[i * n + j]);
    }
}

static void echo(int steps, int count, float *near, float *far)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < count; i++)
            far[i] = near[count - 1 - i] + 1;
        for (int i = 0; i < count; i++)
            near[i] = 0.5f * (near[i] + far[i]);
    }
}

int main(int count, char **words)
{
    int n = atoi(words[1]), steps = atoi(words[2]);
    float *first = malloc(sizeof *first * n * n), *second = malloc(sizeof *second * n * n);
    unsigned seed = count;
    for (int i = 0; i < n * n; i++) {
        seed = seed * 1664525u + 1013904223u;
        first[i] = second[i] = seed >> 22;
    }
    sound(steps, n, first, second);
    echo(steps, n * n, first, second);
    unsigned long sum = 0;
    for (int i = 0; i < n * n; i++)
        sum = sum * 31 + (unsigned long)(long)(first[i] * 1024);
    printf("%lu\n", sum);
    free(first);
    free(second);
    return 0;
}
