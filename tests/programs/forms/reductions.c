// Sums, extremes and flags in the ways that people spell them.
// strict
#include "../exact_data.h"

#define MAX(a, b) ((a) > (b) ? (a) : (b))

static int larger(int a, int b)
{
    return a >= b ? a : b;
}

static void sums(int n, const int *a, const uint8_t *b)
{
    int chain = 1, taken = 2, branches = 3, bits = 0;
    uint8_t checksum = 4;
    unsigned product = 1;
    long wide = 5;
    for (int i = 0; i < n; i++) { /* accelerated */
        chain = a[i] + chain - b[i];
        taken = a[i] > 0 ? taken + a[i] : taken;
        if (a[i] % 2)
            branches += 2;
        else
            branches--;
        bits ^= (int)((unsigned)a[i] << (i % 8));
        checksum += b[i];
        product *= b[i] | 1;
        wide -= a[i];
    }
    printf("%d %d %d %d %d %u %ld\n", chain, taken, branches, bits, checksum, product, wide);
}

static void extremes(int n, const int *a, const uint8_t *b, const float *c)
{
    int by_macro = -1000, by_helper = -1000;
    uint8_t darkest = 255;
    float by_library = -INFINITY;
    for (int i = 0; i < n; i++) { /* accelerated */
        by_macro = MAX(by_macro, a[i]);
        by_helper = larger(by_helper, -a[i]);
        if (i % 3 == 0 && b[i] < darkest)
            darkest = b[i];
        by_library = fmaxf(by_library, c[i]);
    }
    printf("%d %d %d %.1f\n", by_macro, by_helper, darkest, by_library);
}

static void range(int n, const int *a, int *lowest, int *highest)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        if (a[i] < *lowest)
            *lowest = a[i];
        *highest = larger(*highest, a[i]);
    }
}

static int best_place(int n, const float *a)
{
    int best = 0;
    for (int i = 1; i < n; i++) /* accelerated */
        if (a[i] > a[best])
            best = i;
    return best;
}

static void best_cell(int rows, int cols, const int *a)
{
    int best = -1000, row = -1, column = -1;
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < cols; j++) {
            int score = a[i * cols + j] / 4;
            if (score >= best) {
                row = i;
                best = score;
                column = j;
            }
        }
    printf("%d %d %d\n", best, row, column);
}

static int changed;

static int flags(int n, int limit, int *a)
{
    int is_fine = 7;
    for (int i = 0; i < n; i++) /* accelerated */
        if (a[i] > limit) {
            a[i] = limit;
            is_fine = 0;
            changed = 1;
        }
    return is_fine;
}

static void truths(int n, const int *a)
{
    _Bool has_large = 0, are_small = 1;
    int total = 0;
    for (int i = 0; i < n; i++) { /* accelerated */
        has_large |= a[i] > 40;
        are_small = a[i] < 60 && are_small;
        int next = total + a[i];
        total = next;
    }
    printf("%d %d %d\n", has_large, are_small, total);
}

static float whole_maximum(int n, const float *a)
{
    float best = a[0];
    for (int i = 1; i < n; i++)
        best = fmaxf(best, a[i]);
    return best;
}

static int running(int n, int *a)
{
    int total = 0;
    for (int i = 0; i < n; i++) /* original */
        a[i] = total += a[i];
    return total;
}

static void run(int n)
{
    int *a = ints(5 * n), lowest = 0, highest = 0;
    uint8_t *b = bytes(n);
    float *c = floats(n + 1);
    sums(n, a, b);
    truths(n, a);
    printf("%d\n", best_place(n, c));
    c[n / 2] = NAN;
    extremes(n, a, b, c);
    printf("%d\n", best_place(n, c));
    c[0] = NAN;
    printf("%.1f %d\n", whole_maximum(n + 1, c), best_place(n, c));
    range(n, a, &lowest, &highest);
    printf("%d %d\n", lowest, highest);
    range(n, a, &lowest, &lowest);
    best_cell(5, n, a);
    for (int limit = 60; limit > 0; limit -= 30) {
        int is_fine = flags(n, limit, a);
        printf("%d %d\n", is_fine, changed);
    }
    printf("%d %d\n", running(n, a), lowest);
    print_ints("a", a, n);
}

int main(void)
{
    run(301);
    run(1);
    run(0);
    return 0;
}
