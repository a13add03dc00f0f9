// Recurrences over intervals, by rows and by lengths, with up to four tiles along a side. Sums wrap,
// so a split that is missed or taken twice shows.
// targets: cpu
#include "../exact_data.h"

static void by_lengths(int n, const unsigned *p, unsigned *m)
{
    for (int length = 2; length < n; length++) /* accelerated */
        for (int i = 1; i + length <= n; i++) {
            int j = i + length - 1;
            for (int k = i; k < j; k++) {
                unsigned split = m[i * n + k] * m[(k + 1) * n + j] + p[i - 1] * p[k] * p[j];
                m[i * n + j] += split;
            }
            m[i * n + j] |= 1;
        }
}

static void with_roots(int n, const unsigned *weight, uint64_t t[n + 1][n + 1])
{
    for (int i = n - 1; i >= 1; i--) /* accelerated */
        for (int j = i; j < n; j++) {
            uint64_t total = weight[j];
            for (int root = i; root <= j; root++)
                total += t[i][root - 1] ^ t[root + 1][j];
            t[i][j] = (total + t[i + 1][j - 1]) >> 12;
        }
}

static void with_neighbours(int n, unsigned t[n][n])
{
    for (int i = n - 1; i >= 0; i--) /* accelerated */
        for (int j = i + 2; j < n; j++) {
            if (i % 3 != 0)
                t[i][j] += 3 * t[i + 1][j - 1];
            for (int k = i + 1; k < j; k++)
                t[i][j] += t[i][k] ^ t[k][j];
        }
}

int main(void)
{
    const int sizes[] = {0, 1, 3, 97, 193, 301};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index], wide = 2 * (n + 1) * (n + 1);
        unsigned *p = ints(n), *m = ints(n * n), *t = memset(ints(wide), 1, wide * sizeof *t);
        by_lengths(n, p, m);
        print_ints("lengths", m, n * n);
        with_neighbours(n, (void *)m);
        print_ints("neighbours", m, n * n);
        with_roots(n, p, (void *)t);
        print_ints("roots", t, wide);
    }
    return 0;
}
