// Whole `omp parallel` blocks.
// flags: -fopenmp
#include "../exact_data.h"

#include <omp.h>

static void sweep(int n, const float *now, float *next)
{
#pragma omp for schedule(static)
    for (int i = 1; i < n - 1; i++) /* accelerated */
        next[i] = now[i - 1] - now[i + 1];
}

static void relax(int steps, int n, float *a, float *b)
{
#pragma omp parallel firstprivate(a, b)
    for (int t = 0; t < steps; t++) {
        sweep(n, a, b);
        float *old = a;
        a = b;
        b = old;
    }
    a[0] += 1;
}

static float normalise(int n, int m, float *a, const int *order, float *out)
{
    float sum = 0, mean;
    int i = -7, j = -8;
#pragma omp parallel private(j)
    {
#pragma omp for reduction(+ : sum)
        for (i = 0; i < n; i++) /* accelerated */
            for (j = 0; j < m; j++)
                sum += a[i * m + j];
#pragma omp single
        mean = sum / 4;
#pragma omp for nowait
        for (i = 0; i < n; i++) /* accelerated */
            out[order[i]] = a[i] - mean;
#pragma omp barrier
    }
    return mean + i + j;
}

static void with_scratch(int n, int m, const float *a, float *out)
{
#pragma omp parallel
    {
        float *row = malloc(m * sizeof *row);
#pragma omp for
        for (int i = 0; i < n; i++) { /* accelerated */
            for (int j = 0; j < m; j++)
                row[j] = a[i * m + j] + i;
            for (int j = 0; j < m; j++)
                out[i * m + j] = row[j] - row[m - 1 - j];
        }
        free(row);
    }
}

static int count_threads(int n, float *a)
{
    int count = 0;
#pragma omp parallel num_threads(3) reduction(+ : count)
    {
        count++;
#pragma omp for
        for (int i = 0; i < n; i++) /* remark: every thread uses its part of 'count' */
            a[i] += 1;
    }
    return count;
}

// Each thread of the caller's team takes a share of this, so it is no region by itself.
static void orphan(int n, float *a)
{
#pragma omp for
    for (int i = 0; i < n; i++) /* original */
        a[i] += i;
}

// Only a clause reads `size`.
static int size_team(int n, int *order)
{
    int size = 1, count = 0;
    for (int i = 0; i < n; i++) { /* accelerated */
        order[i] %= 3;
        size = order[i] > size ? order[i] : size;
    }
#pragma omp parallel num_threads(size)
    if (omp_get_thread_num() == 0)
        count = omp_get_num_threads();
    return count;
}

int main(void)
{
    enum {
        N = 67,
        M = 35
    };
    float *a = floats(N * M), *b = floats(N * M);
    int *order = ints(N);
    for (int i = 0; i < N; i++)
        order[i] = i * 5 % N;
    relax(3, N * M, a, b);
    print_floats("a", a, N * M);
    printf("%.2f\n", normalise(N, M, a, order, b));
    print_floats("b", b, N * M);
    with_scratch(N, M, a, b);
    print_floats("b", b, N * M);
    printf("%d\n", count_threads(N, a));
    printf("%d\n", size_team(N, order));
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() >= 0)
        orphan(N, a);
    print_floats("a", a, N * M);
    return 0;
}
