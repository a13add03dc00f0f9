// repeat SIZE STEPS: prints the seconds that the steps of a stencil take, one call for each.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) static void step(long n, const float *from, float *to)
{
    for (long i = 1; i < n - 1; i++)
        for (long j = 1; j < n - 1; j++)
            to[i * n + j] = 0.25f * (from[(i - 1) * n + j] + from[(i + 1) * n + j] +
                                     from[i * n + j - 1] + from[i * n + j + 1]);
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    long n = atol(words[1]), steps = atol(words[2]);
    float *now = calloc(n * n, sizeof *now), *next = calloc(n * n, sizeof *next);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
#pragma heddle resident(now[n * n], next[n * n])
    for (long t = 0; t < steps; t++) {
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
