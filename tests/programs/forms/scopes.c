// What stands between and around nests: declarations, jumps, promises and private variables.
// flags: -fopenmp
#include "../exact_data.h"

static float centre(int n, float *a)
{
    float sum = 0;
    for (int i = 0; i < n; i++) /* accelerated */
        sum += a[i];
    float shift = sum > 0 ? 1 : -1;
    for (int i = 0; i < n; i++) /* accelerated */
        a[i] -= shift;
    float squares = 0, unused[3];
    for (int i = 0; i < n; i++) /* accelerated */
        squares += a[i] * a[i];
    return squares + sizeof unused;
}

static int again(int n, int *a)
{
    int i, last = 0, rounds = 0;
top:
    printf("%d\n", last);
    for (i = 0; i < n; i++) { /* accelerated */
        last = a[i] + rounds;
        a[i] = last / 2;
    }
    if (++rounds < 3)
        goto top;
    return rounds;
}

static int through_pointer(int n, int *a)
{
    int total = 0, *alias = &total;
    for (int i = 0; i < n; i++) /* accelerated */
        total += a[i];
    return *alias;
}

static void threads(int n, const int *in, int *out)
{
    int i = -1, kept = -2, pair[2] = {-3, -4};
#pragma omp parallel for private(kept, pair)
    for (i = 0; i < n; i++) { /* accelerated */
        kept = in[i];
        pair[kept & 1] = kept;
        out[i] = pair[kept & 1] * 2;
    }
    printf("%d %d %d\n", i, kept, pair[0]);
}

static void promised(int n, const int *order, int *a)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) /* accelerated */
        a[order[i]] = a[order[i]] / 3 + i;
#pragma heddle off
    for (int i = 0; i < n; i++) /* remark: heddle off */
        a[i]++;
}

static void few(int *a)
{
    for (int i = 0; i < 4; i++) /* remark: fewer than */
        a[i]++;
}

static void run(int n)
{
    float *x = floats(n);
    int *a = ints(n + 4), *b = ints(n), *order = ints(n);
    printf("%.1f\n", centre(n, x));
    printf("%d\n", again(n, a));
    printf("%d\n", through_pointer(n, a));
    threads(n, a, b);
    for (int i = 0; i < n; i++)
        order[i] = (7 * i + 3) % n;
    promised(n, order, b);
    few(a);
    print_ints("a", a, n + 4);
    print_ints("b", b, n);
}

int main(void)
{
    run(101);
    run(1);
    run(0);
    return 0;
}
