// repeat SIZE STEPS: prints the mean seconds of a step of a stencil, one call for each. The first
// steps upload the grid, so they are not timed, and it is never fetched.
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

enum {
    UNTIMED_STEPS = 8
};

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    long n = atol(words[1]), steps = atol(words[2]);
    float *now = calloc(n * n, sizeof *now), *next = calloc(n * n, sizeof *next);
    double start = 0;
#pragma heddle resident(now[n * n], next[n * n])
    for (long t = 0;; t++) {
        if (t == UNTIMED_STEPS)
            start = seconds();
        if (t == UNTIMED_STEPS + steps) {
            printf("%.12f\n", (seconds() - start) / (double)steps);
            fflush(stdout);
            _Exit(0);
        }
        step(n, now, next);
        float *old = now;
        now = next;
        next = old;
    }
}
