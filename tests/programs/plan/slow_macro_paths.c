// Path problems written with MIN and MAX macros. On floats those take a NaN and start again after
// it, so every element must get its terms in the source's order.
// strict
// targets: cpu standin
// limit: launches <= 120
#include "../exact_data.h"

#include <math.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void shortest(int n, float *d)
{
    for (int k = 0; k < n; k++) /* accelerated */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                d[i * n + j] = MIN(d[i * n + j], d[i * n + k] + d[k * n + j]);
}

static void widest(int n, int *w)
{
    for (int k = 0; k < n; k++) /* accelerated */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                w[i * n + j] = MAX(w[i * n + j], MIN(w[i * n + k], w[k * n + j]));
}

static void likeliest(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] = MAX(c[i * n + j], a[i * n + k] + b[k * n + j]);
}

static void largest(int n, const float *a, float *top)
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                top[i] = MAX(top[i], a[k * n + j] - a[i * n + j]);
}

static void largest_in_bins(int n, const float *a, const uint8_t *bins, float *top)
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                top[bins[i * n + j]] = MAX(top[bins[i * n + j]], a[k * n + j]);
}

static float *weights(int n, int nans)
{
    float *d = floats(n * n);
    for (int at = 0; at < n * n; at++)
        d[at] = next_random() % 4 ? INFINITY : (float)(next_random() % 100);
    while (nans-- > 0)
        d[next_random() % (n * n)] = NAN;
    return d;
}

int main(void)
{
    const int sizes[] = {1, 5, 75, 75};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index], nans = index % 2 * n / 4;
        float *d = weights(n, nans), *c = floats(n * n), *top = floats(n);
        shortest(n, d);
        print_floats("shortest", d, n * n);
        int *w = ints(n * n);
        widest(n, w);
        print_ints("widest", w, n * n);
        d = floats(n * n);
        for (int at = 0; at < 4 * nans; at++)
            d[next_random() % (n * n)] = NAN;
        likeliest(n, d, floats(n * n), c);
        print_floats("likeliest", c, n * n);
        largest(n, d, top);
        print_floats("largest", top, n);
        top = floats(256);
        largest_in_bins(n, d, bytes(n * n), top);
        print_floats("bins", top, 256);
    }
    return 0;
}
