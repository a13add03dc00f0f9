// repeat SIZE STEPS: prints the seconds that the steps of a stencil take, one call for each.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) static void step(int n, const float *from, float *to)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            to[i * n + j] = 0.25f * (from[(i - 1) * n + j] + from[(i + 1) * n + j] +
                                     from[i * n + j - 1] + from[i * n + j + 1]);
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    int n = atoi(words[1]), steps = atoi(words[2]);
    float *now = calloc((size_t)n * n, sizeof *now), *next = calloc((size_t)n * n, sizeof *next);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
#pragma heddle resident(now[n * n], next[n * n])
    for (int t = 0; t < steps; t++) {
        step(n, now, next);
        // An exit keeps the time loop out of the region.
        if (next == NULL)
            break;
        float *old = now;
        now = next;
        next = old;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.9f\n",
           (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec));
    free(now);
    free(next);
    return 0;
}
