// Shortest paths that test for missing edges, in and before the inner loop. Adding one would
// overflow. The diagonal is not negative, but other weights are.
// targets: cpu standin
// limit: launches <= 120
#include "../exact_data.h"

#include <limits.h>

static void tests_both(int n, int *d)
{
    for (int k = 0; k < n; k++) /* accelerated */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (d[i * n + k] != INT_MAX && d[k * n + j] != INT_MAX &&
                    d[i * n + k] + d[k * n + j] < d[i * n + j])
                    d[i * n + j] = d[i * n + k] + d[k * n + j];
}

static void skips_rows(int n, float *d)
{
    for (int k = 0; k < n; k++) /* accelerated */
        for (int i = 0; i < n; i++) {
            if (d[i * n + k] >= 1000)
                continue;
            for (int j = 0; j < n; j++) {
                float path = d[i * n + k] + d[k * n + j];
                if (path < d[i * n + j])
                    d[i * n + j] = path;
            }
        }
}

int main(void)
{
    const int sizes[] = {2, 67};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index], *whole = ints(n * n), *height = ints(n);
        float *real = floats(n * n);
        for (int at = 0; at < n * n; at++) {
            int weight = abs(whole[at]) + height[at / n] - height[at % n];
            whole[at] = next_random() % 32 > 0 ? INT_MAX : weight;
            real[at] = whole[at] == INT_MAX ? 1000 : weight;
        }
        tests_both(n, whole);
        print_ints("whole", whole, n * n);
        skips_rows(n, real);
        print_floats("real", real, n * n);
    }
    return 0;
}
