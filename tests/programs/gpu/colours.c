// Sweeps in place that take every second or third point, several steps in one pass.
// limit: launches <= 60
// targets: cpu cuda
#include "../exact_data.h"

static void checkerboard(int steps, int m, int n, unsigned *u, const unsigned *source)
{
    for (int step = 0; step < steps; step++) /* accelerated */
        for (int colour = 0; colour < 2; colour++)
            for (int y = 1; y < m - 1; y++)
                for (int x = 1 + (y + colour) % 2; x < n - 1; x += 2)
                    u[y * n + x] += u[y * n + x - 1] + 3 * u[y * n + x + 1] + u[(y - 1) * n + x] -
                                    u[(y + 1) * n + x] + x;
}

static void thirds(int steps, int n, unsigned *u)
{
    for (int step = 0; step < steps; step++) { /* accelerated */
        for (int x = 1; x < n - 1; x += 3)
            u[x] += 5 * u[x - 1] + u[x + 1];
        for (int x = 3; x < n; x += 3)
            u[x] ^= u[x - 2] + step;
    }
}

// Data decides which points change.
static void walls(int steps, int m, int n, unsigned a[m][n], unsigned b[m][n])
{
    for (int step = 0; step < steps; step++) { /* accelerated */
        for (int y = 1; y < m - 1; y++)
            for (int x = 1; x < n - 1; x++)
                if (a[y][x] % 3 != 0)
                    b[y][x] = a[y - 1][x] + a[y][x + 1];
        for (int y = 1; y < m - 1; y++)
            for (int x = 1; x < n - 1; x++)
                a[y][x] += b[y][x] + 1;
    }
}

int main(void)
{
    static const int SHAPES[][2] = {{13, 48}, {50, 49}, {181, 67}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int m = SHAPES[size][0], n = SHAPES[size][1];
        unsigned *u = ints(m * n), *v = ints(m * n);
        checkerboard(5 + size, m, n, u, v);
        print_ints("checkerboard", u, m * n);
        thirds(6, m * n, u);
        print_ints("thirds", u, m * n);
        walls(5, m, n, (void *)u, (void *)v);
        print_ints("open", u, m * n);
        print_ints("walls", v, m * n);
    }
    return 0;
}
