// Allocations and declarations between nests. No temporary should be copied from the device.
// limit: bytes_from_device <= 12000
#include "../exact_data.h"

static int stages(int n, const float *in, float *out)
{
    float *first = malloc(n * sizeof *first);
    for (int i = 0; i < n; i++) /* accelerated */
        first[i] = 2 * in[i];
    const int half = n / 2;
    float *second = calloc(half + 1, sizeof *second), *third = malloc(half * sizeof *third);
    if (!second || !third)
        abort();
    for (int i = 0; i < half; i++) /* accelerated */
        second[i + 1] = first[2 * i] + first[2 * i + 1];
    free(first);
    for (int i = 0; i < half; i++) /* accelerated */
        third[i] = second[i] - second[i + 1];
    free(second);
    for (int i = 0; i < half; i++) /* accelerated */
        out[i] = third[half - 1 - i];
    free(third);
    return half;
}

static void assigned_late(int n, float *a)
{
    float *copy = NULL;
    int i;
    for (i = 0; i < n; i++) /* accelerated */
        a[i] += 1;
    copy = malloc(n * sizeof *copy);
    for (i = 0; i < n; i++) /* accelerated */
        copy[i] = a[i];
    for (i = 0; i < n; i++) /* accelerated */
        a[i] -= 2 * copy[n - 1 - i];
    free(copy);
}

static float *handed_back(int n, float *a)
{
    for (int i = 0; i < n; i++)
        a[i] += 1;
    float *result = malloc(n * sizeof *result);
    for (int i = 0; i < n; i++)
        result[i] = a[i] * i;
    return result;
}

int main(void)
{
    const int sizes[] = {1001, 2};
    for (int k = 0; k < COUNT(sizes); k++) {
        int n = sizes[k];
        float *a = floats(n), *b = floats(n);
        printf("%d\n", stages(n, a, b));
        assigned_late(n, b);
        print_floats("b", b, n);
        float *result = handed_back(n, b);
        print_floats("result", result, n);
        free(result);
    }
    return 0;
}
