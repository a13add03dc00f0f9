// Loops that work in place and read only what later iterations overwrite.
// disable: lockstep
#include "../exact_data.h"

static void differences(int n, unsigned *v)
{
    for (int i = 0; i < n - 1; i++) /* accelerated */
        v[i] = v[i + 1] - 3 * v[i];
}

static void fold_lattice(int n, unsigned *v)
{
    for (int t = n - 1; t > 0; t--) /* accelerated */
        for (int i = 0; i < t; i++)
            v[i] = 5 * v[i + 1] + v[i];
}

static void filter_backwards(int n, int taps, const unsigned *c, unsigned *v)
{
    for (int i = n - 1; i >= taps; i--) { /* accelerated */
        unsigned sum = 0;
        for (int k = 0; k < taps; k++)
            sum += c[k] * v[i - k];
        v[i] = sum;
    }
}

static void slopes(int rows, int columns, unsigned *u)
{
    for (int y = 0; y < rows - 1; y++) /* accelerated */
        for (int x = 0; x < columns - 1; x++)
            u[y * columns + x] += u[(y + 1) * columns + x] ^ u[y * columns + x + 1];
}

static void pack(int room, int weight, unsigned value, unsigned *best)
{
    for (int c = room; c >= weight; c--) /* accelerated */
        if (best[c - weight] % 1000 + value > best[c] % 2000)
            best[c] = best[c - weight] + value;
}

static void add_shifted(int n, int offset, unsigned *v)
{
    for (int i = 0; i < n; i++) /* accelerated */
        v[i] += 7 * v[i + offset];
}

static void runs_ahead_of_store(int n, unsigned *v, unsigned *w)
{
    for (int i = 0; i < n - 1; i++) {
        v[i] = 3 * v[i] + 1;
        w[i] = v[i + 1] + v[i];
    }
}

int main(void)
{
    const int sizes[] = {2, 17, 131};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index];
        unsigned *v = ints(3 * n), *c = ints(n), *u = ints(n * n);
        differences(n, v);
        fold_lattice(n, v);
        filter_backwards(2 * n, n / 4 + 1, c, v);
        slopes(n, n, u);
        print_ints("slopes", u, n * n);
        for (int weight = 0; weight < n; weight += 1 + weight)
            pack(3 * n - 1, weight, 700, v);
        print_ints("packed", v, 3 * n);
        // The small negative offsets make true recurrences, which the guard must turn away.
        const int offsets[] = {0, 1, n, -n, -1, 1 - n};
        for (int place = 0; place < COUNT(offsets); place++) {
            add_shifted(n, offsets[place], v + n);
            print_ints("shifted", v, 3 * n);
        }
        runs_ahead_of_store(n, v, c);
        print_ints("early store", c, n);
    }
    return 0;
}
