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

static void print_middle(const float *x)
{
    printf("%g\n", x[COUNT / 2]);
}

// Levinson's recursion on a matrix that is nearly singular, so that roundings grow at each step.
static double solve(int n)
{
    double *r = malloc(3 * n * sizeof *r), *y = r + n, *z = y + n, beta = 1, alpha = -(n + 1);
    for (int i = 0; i < n; i++)
        r[i] = n + 1 - i;
    y[0] = alpha;
    fflush(stdout);
    for (int k = 1; k < n; k++) {
        double sum = 0;
        for (int i = 0; i < k; i++)
            sum += r[k - i - 1] * y[i];
        beta *= 1 - alpha * alpha;
        alpha = -(r[k] + sum) / beta;
        for (int i = 0; i < k; i++)
            z[i] = y[i] + alpha * y[k - i - 1];
        for (int i = 0; i < k; i++)
            y[i] = z[i];
        y[k] = alpha;
    }
    double first = y[0];
    free(r);
    return first;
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
    int pokes = strcmp(words[1], "resident") == 0, looks = strcmp(words[1], "reader") == 0;
    void (*volatile peek)(const float *) = print_middle;
#pragma heddle resident(x[COUNT])
    for (int t = 0; t < 3; t++) {
        halve(COUNT, x);
        if (pokes)
            sscanf("7", "%f", &x[5]);
        if (looks)
            peek(x);
    }
    printf("%d %.9g\n", a[COUNT - 1], total(COUNT, x));
    printf("%.9g\n", solve(400));
    free(a);
    free(x);
    return 0;
}
