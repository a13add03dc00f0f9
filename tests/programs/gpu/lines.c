// Recurrences along rows, whose pieces pass through shared memory, at sizes around those pieces.
// disable: gpu-stage
#include "../exact_data.h"

static void there_and_back(int rows, int n, unsigned in[rows][n], unsigned out[rows][n],
                           unsigned factor[rows][n], unsigned *last)
{
    for (int y = 0; y < rows; y++) { /* accelerated */
        unsigned carried = in[y][0];
        factor[y][0] = 1;
        for (int x = 1; x < n; x++) {
            carried = 3 * carried + in[y][x] - in[y][x - 1];
            factor[y][x] = 5 * factor[y][x - 1] ^ carried;
            out[y][x] += carried;
        }
        last[y] = carried + factor[y][n - 1];
        for (int x = n - 2; x >= 0; x--)
            out[y][x] -= factor[y][x] * out[y][x + 1];
    }
}

// One array lies across the lines, one has a halo of lines, and one is not always stored to.
static void crossed(int n, unsigned in[n][n], unsigned across[n][n], unsigned marks[n][n])
{
    for (int y = 1; y < n - 1; y++) { /* accelerated */
        unsigned carried = 0;
        for (int x = 0; x < n; x++) {
            carried = 7 * carried + in[y - 1][x] + 2 * in[y + 1][x];
            across[x][y] = carried;
            if (carried % 3 == 0)
                marks[y][x] = carried;
        }
    }
}

static void planes(int count, int n, unsigned values[count][n][n])
{
    for (int z = 0; z < count; z++) /* accelerated */
        for (int y = z; y < n; y++)
            for (int x = z + 2; x < n; x++)
                values[z][y][x] = 3 * values[z][y][x] + (values[z][y][x - 1] ^ values[z][y][x - 2]);
}

static void filter(int n, unsigned in[n][n], unsigned out[n][n])
{
    for (int y = 0; y < n; y++) { /* accelerated */
        unsigned last = 0;
        for (int x = 0; x < n; x++)
            out[y][x] = last = 5 * last + in[y][x];
    }
}

int main(void)
{
    static const int SIZES[] = {17, 33, 70};
    for (int trial = 0; trial < 3; trial++) {
        int n = SIZES[trial], rows = SIZES[2 - trial], size = 3 * 70 * 70;
        void *a = ints(size), *b = ints(size), *c = ints(size), *last = ints(rows);
        there_and_back(rows, n, a, b, c, last);
        crossed(n, b, a, c);
        planes(3, n, b);
        filter(n, b, c);
        filter(n, b, b);
        print_ints("a", a, size);
        print_ints("b", b, size);
        print_ints("c", c, size);
        print_ints("last", last, rows);
    }
    return 0;
}
