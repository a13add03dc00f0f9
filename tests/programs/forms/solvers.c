// Functions as arguments, scratch arrays of run-time length, and subscripts that tests keep in range.
// strict
#include "../exact_data.h"

static float twice(float x)
{
    return 2 * x;
}

static float square(float x)
{
    return x * x;
}

static void apply(float (*f)(float), int n, float *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        a[i] = (*f)(a[i]) - f(1);
}

static float with_either(float (*f)(float), float x)
{
    if (x < 0)
        f = square;
    return f(x);
}

static void choose(int n, float *a)
{
    for (int i = 0; i < n; i++) /* original */
        a[i] = with_either(twice, a[i]);
}

static void trees(int n, int steps, const float *a, float *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float *values = malloc((steps + 1) * sizeof *values);
        for (int j = 0; j <= steps; j++)
            values[j] = a[i] * j;
        for (int t = steps; t > 0; t--)
            for (int j = 0; j < t; j++)
                values[j] = values[j + 1] - values[j] / 2;
        out[i] = values[0];
        free(values);
    }
}

static void neighbours(int n, int most, const float *a, int *list, int *counts)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int count = 0;
        for (int j = 0; j < n; j++)
            if (a[j] > a[i] && count < most)
                list[i * most + count++] = j;
        counts[i] = count;
    }
}

static void histogram(int n, int bins, const float *a, int *counts)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int bin = a[i] * 3;
        if (bin < 0)
            bin = 0;
        else if (bin >= bins)
            bin = bins - 1;
        counts[bin]++;
    }
}

int main(void)
{
    enum { N = 67, MOST = 9 };
    float *a = floats(N), *out = floats(N);
    int *list = ints(N * MOST), *counts = ints(N);
    neighbours(N, MOST, a, list, counts);
    histogram(N, 5, a, counts);
    print_ints("list", list, N * MOST);
    print_ints("counts", counts, N);
    trees(N, 5, a, out);
    print_floats("out", out, N);
    apply(twice, N, a);
    print_floats("a", a, N);
    apply(&square, N, a);
    choose(N, a);
    print_floats("a", a, N);
    return 0;
}
