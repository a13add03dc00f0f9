// Searches for the first and the last extreme in long arrays, with ties, NaNs and steady climbs.
// targets: cpu
#include "../exact_data.h"

static void search(int n, const float *x)
{
    float most = -INFINITY, least = INFINITY;
    int first = -1, last = -1;
    for (int i = 0; i < n; i++) /* accelerated */
        if (x[i] > most) {
            most = x[i];
            first = i;
        }
    for (int i = 0; i < n; i++) /* accelerated */
        if (fabsf(x[i]) <= least) {
            least = fabsf(x[i]);
            last = i;
        }
    printf("%g first at %d, %g last at %d\n", most, first, least, last);
}

int main(void)
{
    const int sizes[] = {31, 1024, 1057, 90001};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index];
        float *x = floats(n);
        search(n, x);
        x[0] = x[n / 2] = NAN;
        x[n - 1] = x[2 * n / 3] = 5;
        search(n, x);
        for (int i = 0; i < n; i++)
            x[i] = (float)(i / 700 - 100);
        search(n, x);
        for (int i = 0; i < n; i++)
            x[i] = -INFINITY;
        search(n, x);
    }
    return 0;
}
