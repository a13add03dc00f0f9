// Every way to count: directions, steps, types, tests, pointers, and counters read afterwards.
// strict
#include "../exact_data.h"

static int smaller(int a, int b)
{
    if (a < b)
        return a;
    return b;
}

static void walk(const float *from, const float *end, float *to)
{
    while (from != end) /* accelerated */
        *to++ = 2 * *from++;
}

static float *count_down(int n, const float *from, float *to)
{
    while (n--) /* accelerated */
        *to++ += *from++;
    return to;
}

static void rows_by_pointer(int rows, int cols, float *row)
{
    for (int y = rows; y > 0; --y, row += cols) /* accelerated */
        for (float *at = row; at < row + cols; at++)
            *at += y;
}

static int test_last(int n, int *a)
{
    int i = 0;
    do { /* accelerated */
        a[i] += i;
    } while (++i < n);
    return i;
}

static void blocks(int n, int *a)
{
    for (int start = 0; start < n; start += 16) /* accelerated */
        for (int i = start; i < smaller(start + 16, n); i++)
            a[i] += start;
}

static void two_tests(int n, int m, int *a)
{
    int i, j;
    for (i = 0, j = n - 1; i < m && i < j; i++, j--) { /* accelerated */
        int kept = a[i];
        a[i] = a[j];
        a[j] = kept;
    }
    printf("%d %d\n", i, j);
}

static void narrow(unsigned char first, unsigned char last, int *a)
{
    for (unsigned char i = first; i != last; i++) /* accelerated */
        a[i] += i;
}

static void down_past_zero(size_t n, int *a)
{
    for (size_t i = n - 1; i < n; i--) /* accelerated */
        a[i] += (int)i;
    for (unsigned i = n - 1; i != -1u; --i) /* accelerated */
        a[i] *= 3;
}

static void strided(long n, long step, int *a)
{
    long i;
    for (i = n - 1; i >= 0; i -= step) /* accelerated */
        a[i] ^= 5;
    printf("%ld\n", i);
}

static void triangle(int n, int *a)
{
    int i = -1, j = -2, k = -3;
    for (i = 0; i < n; i++) /* accelerated */
        for (j = i + 1; j < n; j++)
            for (k = i; k < j; k += 2)
                a[i * n + j] += k;
    printf("%d %d %d\n", i, j, k);
}

static void own_bound(int *a)
{
    for (int i = 0; i < a[0]; i++) /* remark: number of iterations is not known */
        a[i] -= 7;
}

static void until_marked(int n, const int *mark, int *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int k = 0; k != mark[i] && k < 20; k++)
            a[i] += k;
}

static void by_hash(size_t n, int *a)
{
    for (size_t i = 0; i < n; i++) /* accelerated */
        if ((int64_t)(i * 0x2545F4914F6CDD1Du) < 0)
            a[i] = -a[i];
}

static void three_grids(int steps, int n, int *old, int *now, int *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) /* accelerated */
            next[i] = (now[i - 1] + now[i + 1] - old[i] + t) % 100;
        int *spare = old;
        old = now;
        now = next;
        next = spare;
    }
    for (int i = 0; i < n; i++) /* accelerated */
        old[i] += now[i];
    print_ints("now", now, n);
    print_ints("old", old, n);
}

static void in_turn(int steps, int n, int grid[2][80], int *even, int *odd)
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++) /* accelerated */
            grid[(t + 1) % 2][i] = grid[t & 1][i - 1] - grid[t % 2][i + 1] + t;
    print_ints("grid", grid, 160);
    for (int t = 1; t <= steps; t++) {
        int *from = t % 2 ? odd : even, *to = t % 2 ? even : odd;
        for (int i = 1; i < n; i++) /* accelerated */
            to[i] += from[i - 1];
    }
    print_ints("even", even, n);
}

static void run(int n)
{
    float *x = floats(n), *y = floats(n), *grid = floats(7 * n);
    int *a = ints(n + 1), *table = ints(256), *square = ints(n * n);
    walk(x, x + n, y);
    printf("%d\n", (int)(count_down(n, x, y) - y));
    print_floats("walk", y, n);
    rows_by_pointer(7, n, grid);
    print_floats("rows", grid, 7 * n);
    printf("%d\n", test_last(n, a));
    blocks(n, a);
    two_tests(n, n / 3 + 1, a);
    down_past_zero(n, a);
    strided(n, 3, a);
    until_marked(n, ints(n), a);
    by_hash(n, a);
    print_ints("a", a, n + 1);
    a[0] = n;
    own_bound(a);
    print_ints("own", a, n + 1);
    narrow(3, 200, table);
    narrow(250, 9, table);
    print_ints("narrow", table, 256);
    triangle(n, square);
    print_ints("triangle", square, n * n);
    for (int steps = 0; steps < 5; steps++) {
        three_grids(steps, n, ints(n), ints(n), ints(n));
        in_turn(steps, n, ints(160), ints(n), ints(n));
    }
}

int main(void)
{
    run(67);
    run(1);
    run(0);
    return 0;
}
