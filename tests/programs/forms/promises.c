// What the user promises, and signed arithmetic that is meant to wrap.
// flags: -fwrapv
#include "../exact_data.h"

static void __pencil_assume(int condition)
{
    (void)condition;
}

static void follow(int n, int count, const int *next, int *out)
{
#pragma heddle extent(next, count)
    __pencil_assume(n >= 0);
    for (int i = 0; i < n; i++) { /* accelerated */
        int at = i;
        while (next[at] > at)
            at = next[at];
        out[i] = at;
    }
}

static void permute(int n, const int *order, const int *in, int *out)
{
#pragma pencil independent
    for (int i = 0; i < n; i++) /* accelerated */
        out[order[i]] = in[i] - out[order[i]];
}

static void mix(int n, int seed, int *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        a[i] = (a[i] * 1103515245 + i * 40503 * 65599) / 7;
    for (int i = 0; i < n; i++)
        a[i] += seed + i < seed;
}

static void mix_long(int n, long seed, int *a)
{
    for (int i = 0; i < n; i++)
        a[i] += seed + i < seed;
    print_ints("a", a, n);
    for (int i = 0; i < n; i++) /* accelerated */
        a[i] += seed + a[i] + 1 < seed + a[i] || (seed + i) * 4 / 4 == a[i];
}

static void run(int n)
{
    int *next = ints(n), *order = ints(n), *a = ints(n), *b = ints(n);
    for (int i = 0; i < n; i++) {
        next[i] = (i * i + 5) % n;
        order[i] = (7 * i + 3) % n;
    }
    follow(n, n, next, a);
    permute(n, order, a, b);
    mix(n, 0, b);
    mix(n, INT32_MAX - 9, b);
    mix_long(n, INT64_MAX - 9, b);
    print_ints("b", b, n);
}

int main(void)
{
    run(101);
    run(1);
    run(0);
    return 0;
}
