// Packed triangles, by running counters and by formulas.
// strict
// limit: launches <= 16
#include "../exact_data.h"

static int distances(int n, int length, const float *points, float *out)
{
    int k = 0;
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = i + 1; j < n; j++) {
            float sum = 0;
            for (int c = 0; c < length; c++)
                sum += fabsf(points[i * length + c] - points[j * length + c]);
            out[k++] = sum;
        }
    return k;
}

static const float *multiply(size_t n, const float *packed, const float *x, float *y)
{
    for (size_t i = 0; i < n; i++) { /* accelerated */
        y[i] = 0;
        for (size_t j = 0; j <= i; j++)
            y[i] += *packed++ * x[j];
    }
    return packed;
}

static void add_products(int n, const float *x, float *packed)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = i; j < n; j++)
            packed[i * n - i * (i + 1) / 2 + j] += x[i] * x[j];
}

// Each row runs into the next, so they must keep their order.
static void overlapping(int n, float *packed)
{
    for (int i = 0; i < n - 1; i++)
        for (int j = 0; j <= i + 1; j++)
            packed[i * (i + 1) / 2 + j] = 2 * packed[i * (i + 1) / 2 + j] + i;
}

// The first rows would have negative lengths.
static int late_start(int n, float *packed)
{
    int k = 0;
    for (int i = 0; i < n; i++)
        for (int j = 3; j < i; j++)
            packed[k++] += i - j;
    return k;
}

int main(void)
{
    const int sizes[] = {67, 1, 0};
    for (int size = 0; size < COUNT(sizes); size++) {
        int n = sizes[size], count = n * (n + 1) / 2;
        float *packed = floats(count), *x = floats(n), *y = floats(n);
        printf("%d\n", distances(n, 5, floats(5 * n), packed));
        add_products(n, x, packed);
        printf("%d\n", (int)(multiply(n, packed, x, y) - packed));
        print_floats("y", y, n);
        overlapping(n, packed);
        printf("%d\n", late_start(n, packed));
        print_floats("packed", packed, count);
    }
    return 0;
}
