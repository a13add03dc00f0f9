// Stencils that take several time steps in one pass, at sizes around a tile and any number of steps.
// disable: gpu-time-tile
// limit: launches <= 224
// targets: cpu cuda
#include "../exact_data.h"

static void swapped(int steps, int rows, int columns, float *now, float *next)
{
    for (int step = 0; step < steps; step++) { /* accelerated */
        for (int y = 1; y < rows - 1; y++)
            for (int x = 1; x < columns - 1; x++)
                next[y * columns + x] =
                    0.2f * (now[y * columns + x] + now[(y - 1) * columns + x] +
                            now[(y + 1) * columns + x] + now[y * columns + x - 1] +
                            now[y * columns + x + 1]);
        float *old = now;
        now = next;
        next = old;
    }
}

// Integers show any value that is out of place. The window is lopsided, and the border clamped.
static void copied_back(int steps, int rows, int columns, unsigned a[rows][columns],
                        unsigned b[rows][columns], const unsigned weight[rows][columns])
{
    for (int step = 0; step < steps; step++) { /* accelerated */
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < columns; x++)
                b[y][x] = a[y > 1 ? y - 2 : 0][x] * 3 + a[y][x < columns - 1 ? x + 1 : x] +
                          weight[y][x] + step;
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < columns; x++)
                a[y][x] = b[y][x];
    }
}

// Three fields, updated in place, with a source and with borders that have loops of their own.
static void fields(int steps, int n, unsigned e[n][n], unsigned f[n][n], unsigned h[n][n],
                   const unsigned *source)
{
    for (int step = 0; step < steps; step++) { /* accelerated */
        for (int x = 0; x < n; x++) {
            e[0][x] = source[step];
            f[n - 1][x] += 1;
        }
        for (int y = 1; y < n; y++)
            for (int x = 0; x < n; x++)
                e[y][x] -= 5 * (h[y][x] - h[y - 1][x]);
        for (int y = 0; y < n; y++)
            for (int x = 1; x < n; x++)
                f[y][x] -= 3 * (h[y][x] - h[y][x - 1]);
        for (int y = 0; y < n - 1; y++)
            for (int x = 0; x < n - 1; x++)
                h[y][x] -= 7 * (f[y][x + 1] - f[y][x] + e[y + 1][x] - e[y][x]);
    }
}

static void line(int steps, int n, unsigned *a, unsigned *b)
{
    for (int step = 3; step < steps + 3; step++) { /* accelerated */
        for (int i = 0; i < n - 2; i++)
            b[i + 1] = a[i] + 3 * a[i + 1] + a[i + 2] / (a[i] % 3 + 1);
        for (int i = 1; i < n - 1; i++)
            a[i] = b[i - 1] ^ (b[i + 1] + step);
    }
}

enum {
    SIDE = 101,
    COUNT = SIDE * SIDE
};

static unsigned grids[3][COUNT];

static void report(void)
{
    unsigned hash = 0;
    for (int grid = 0; grid < 3; grid++)
        for (int i = 0; i < COUNT; i++) {
            hash = hash * 31 + grids[grid][i];
            grids[grid][i] = next_random();
        }
    printf("%u\n", hash);
}

// What a tile computes near its edge must not become a subscript.
static void automaton(int steps, int n, int *cells, int *next)
{
    for (int step = 0; step < steps; step++) { /* accelerated */
        for (int i = 1; i < n - 1; i++) {
            int rule[8] = {0, 1, 1, 1, 1, 0, 0, 0};
            next[i] = rule[4 * cells[i - 1] + 2 * cells[i] + cells[i + 1]];
        }
        for (int i = 1; i < n - 1; i++)
            cells[i] = next[i];
    }
    print_ints("cells", cells, n);
}

int main(void)
{
    static float now[COUNT], next[COUNT];
    static const int STEPS[] = {21, 14, 2}, ROWS[] = {SIDE, 13, 40};
    void *a = grids[0], *b = grids[1], *c = grids[2];
    report();
    for (int trial = 0; trial < 3; trial++) {
        int steps = STEPS[trial], rows = ROWS[trial];
        for (int i = 0; i < COUNT; i++) {
            now[i] = (float)(next_random() % 100);
            next[i] = (float)(next_random() % 100);
        }
        swapped(steps, rows, SIDE, now, next);
        for (int i = 0; i < rows * SIDE; i += 37)
            printf("%.3f %.3f\n", now[i], next[i]);
        copied_back(steps, rows, SIDE - trial, a, b, c);
        report();
        unsigned source[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4, 6};
        fields(steps, rows, a, b, c, source);
        report();
        line(3 * steps, rows * 50, a, b);
        report();
    }
    static int cells[4500] = {[2000] = 1};
    automaton(5, 4500, cells, ints(4500));
    return 0;
}
