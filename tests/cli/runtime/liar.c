// Promises that are false, for HEDDLE_CHECK to find. The argument picks one.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT = 20000
};

static void shift(int n, int distance, int *a)
{
#pragma heddle independent
    for (int i = distance; i < n; i++)
        a[i] = a[i - distance] + 1;
}

static float total(int n, const float *x)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    return sum;
}

static void halve(int n, float *x)
{
    for (int i = 0; i < n; i++)
        x[i] *= 0.5f;
}

int main(int count, char **words)
{
    int *a = calloc(COUNT, sizeof *a);
    float *x = malloc(COUNT * sizeof *x);
    unsigned seed = count;
    for (int i = 0; i < COUNT; i++) {
        seed = seed * 1664525u + 1013904223u;
        x[i] = (seed >> 8) * 1e-7f - 0.8f;
    }
    shift(COUNT, strcmp(words[1], "independent") == 0, a);
    int pokes = strcmp(words[1], "resident") == 0;
#pragma heddle resident(x[COUNT])
    for (int t = 0; t < 3; t++) {
        halve(COUNT, x);
        if (pokes)
            sscanf("7", "%f", &x[5]);
    }
    printf("%d %.9g\n", a[COUNT - 1], total(COUNT, x));
    free(a);
    free(x);
    return 0;
}
