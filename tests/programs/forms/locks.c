// Updates under `omp atomic` and `omp critical`, and fmax into memory.
// flags: -fopenmp
#include "../exact_data.h"

#include <math.h>
#include <omp.h>

static void tally(int n, const int *bin, const float *weight, int *counts, float *top)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) { /* accelerated */
#pragma omp atomic
        counts[bin[i]]++;
#pragma omp critical(tops)
        if (weight[i] > top[bin[i]])
            top[bin[i]] = weight[i];
    }
}

static float sum_of_parts(int n, const float *a)
{
    float total = 1;
#pragma omp parallel
    {
        float mine = 0;
#pragma omp for nowait
        for (int i = 0; i < n; i++) /* accelerated */
            mine += a[i];
#pragma omp atomic update
        total += mine;
    }
    return total;
}

static int count_threads(int n, float *a)
{
    int count = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp for
        for (int i = 0; i < n; i++) /* remark: runs once for each thread */
            a[i] += 1;
#pragma omp atomic
        count++;
    }
    return count;
}

static int list_large(int n, const int *a, int *list)
{
    int count = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++) /* original */
        if (a[i] > 3) {
#pragma omp critical
            list[count++] = 1;
        }
    return count;
}

// The lock is against the threads of the caller.
static void orphan(int n, const int *bin, int *counts)
{
    for (int i = 0; i < n; i++) { /* original */
#pragma omp atomic
        counts[bin[i]]++;
    }
}

static void nested(int n, const int *bin, int *counts)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) { /* original */
#pragma omp atomic
        counts[bin[i]]++;
    }
}

static void largest(int n, const int *bin, const float *a, float *top)
{
    for (int i = 0; i < n; i++) /* accelerated */
        top[bin[i]] = fmaxf(top[bin[i]], a[i]);
}

static void bounds(int n, const float *points, float *least)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int axis = 0; axis < 3; axis++)
            least[axis] = fmin(points[3 * i + axis], least[axis]);
}

int main(void)
{
    enum { N = 999, BINS = 7 };
    float *a = floats(N), *top = floats(BINS);
    int *bin = ints(N), *counts = ints(BINS), *list = ints(N);
    for (int i = 0; i < N; i++)
        bin[i] = i * i % BINS;
    tally(N, bin, a, counts, top);
    printf("%.2f %d\n", sum_of_parts(N, a), list_large(N, bin, list));
    printf("%d\n", count_threads(N, a));
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() >= 0) {
        orphan(N, bin, counts);
        nested(N, bin, counts);
    }
    print_ints("counts", counts, BINS);
    a[0] = a[N - 1] = NAN;
    for (int has_nan = 0; has_nan < 2; has_nan++) {
        top[1] = top[3] = has_nan ? NAN : -50;
        largest(N, bin, a, top);
        printf("%f %f %f\n", top[0], top[1], top[3]);
        top[1] = has_nan ? NAN : 50;
        bounds(N / 3, a, top);
        printf("%f %f %f\n", top[0], top[1], top[2]);
    }
    return 0;
}
