// Forward gotos, loops that fold an index back, and stores that wrap round a periodic grid.
#include "../exact_data.h"

static void search(int n, int m, const int *a, int *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int j = 0, k = 0;
        if (a[i] == 1)
            goto found;
        for (j = 0; j < m; j++)
            for (k = 0; k < j; k++)
                if (a[j] + a[k] == 2 * a[i] + 1)
                    goto found;
        if (a[i] > 2)
            continue;
        j = -1;
    found:
        for (int l = 0; l < 3; l++) {
            if (a[l] > a[i])
                goto next;
            k += 100;
        }
        out[i] = 10 * j + k;
    next:;
    }
}

static void again(int n, int *a)
{
    for (int i = 0; i < n; i++) { /* original */
    retry:
        a[i] -= 3;
        if (a[i] > 0)
            goto retry;
    }
}

static void enter(int n, int *a)
{
    int i = 5;
    if (n % 2)
        goto inside;
    for (i = 0; i < n; i++) { /* original */
        if (a[i] < -1)
            goto inside;
        a[i] *= 2;
    inside:
        a[i]++;
    }
}

static int mirror(int at, int length)
{
    while (at < 0 || at >= length)
        at = at < 0 ? -at - 1 : 2 * length - at - 1;
    return at;
}

static void filter(int n, int radius, const int *a, int *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        out[i] = 0;
        for (int k = -radius; k <= radius; k++)
            out[i] += k * a[mirror(i + k, n)];
    }
}

static void push(int w, int h, const int *a, int *out)
{
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++)
            out[(y - 1 + h) % h * w + (x + 1 + w) % w] = a[y * w + x];
}

// The counter runs on from the border through the interior to the other border.
static void walk(int w, int h, int r, const int *a, int *out)
{
    for (int y = 0; y < h; y++) { /* accelerated */
        int at = y * w, total = 0;
        for (int x = 0; x < w - r; x++, at++)
            out[at] = total += a[at];
        for (int x = w - r; x < w; x++)
            out[at++] = --total;
    }
}

// Two iterations meet in each element.
static void overlap(int n, const int *a, int *out)
{
    for (int i = 0; i < n; i++) /* original */
        out[(2 * i + 1) % n] = a[i];
}

int main(void)
{
    enum { W = 13, H = 9, N = W * H };
    int *a = ints(N), *out = ints(N);
    search(N, 6, a, out);
    print_ints("search", out, N);
    for (int n = 1; n <= N; n *= 3) {
        filter(n, 4, a, out);
        push(n % W, H, out, a);
    }
    walk(W, H, 3, a, out);
    print_ints("walk", out, N);
    overlap(N / 2, a, out);
    again(N, a);
    enter(N, a);
    print_ints("a", a, N);
    print_ints("out", out, N);
    return 0;
}
