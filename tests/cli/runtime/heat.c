// heat SIZE STEPS: a five-point stencil on two swapped grids, one step for each call.
#include <stdio.h>
#include <stdlib.h>

static void step(int n, const float *from, float *to)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            to[i * n + j] =
                0.5f * from[i * n + j] + 0.125f * (from[(i - 1) * n + j] + from[(i + 1) * n + j] +
                                                   from[i * n + j - 1] + from[i * n + j + 1]);
}

int main(int count, char **words)
{
    int n = atoi(words[1]), steps = atoi(words[2]);
    float *now = malloc(sizeof *now * n * n), *next = malloc(sizeof *next * n * n);
    unsigned seed = count;
    for (int i = 0; i < n * n; i++) {
        seed = seed * 1664525u + 1013904223u;
        now[i] = next[i] = seed >> 22;
    }
    for (int t = 0; t < steps; t++) {
        step(n, now, next);
        // This keeps the time loop out of the region.
        if (t == count * 1000)
            puts("still going");
        float *old = now;
        now = next;
        next = old;
    }
    unsigned long sum = 0;
    for (int i = 0; i < n * n; i++)
        sum = sum * 31 + (unsigned)(now[i] * 1024);
    printf("%lu\n", sum);
    free(now);
    free(next);
    return 0;
}
