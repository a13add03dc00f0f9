// Values that stand for "none": a limit of LONG_MAX, and candidates of a search that never win.
// targets: cpu standin
#include "../exact_data.h"

#include <limits.h>

enum { ROWS = 9, COLUMNS = 700 };

static void in_band(int n, long width, int a[n][n])
{
    for (long i = 0; i < n; i++) /* accelerated */
        for (long j = 0; j < n; j++)
            if (i - j <= width && j - i <= width)
                a[i][j]++;
    print_ints("band", a, n * n);
}

static void up_to_last(int rows, int columns, const long *lasts, long other, int a[rows][columns])
{
    for (int row = 0; row < rows; row++) { /* accelerated */
        long last = lasts[row];
        for (long i = 0; i < columns; i++)
            if (i <= last)
                a[row][i]++;
        for (int i = 0; i < columns; i++)
            if (i <= (row % 2 ? other : row))
                a[row][i] += 2;
    }
    print_ints("rows", a, rows * columns);
}

static void heaviest(int rows, int columns, const int weights[rows][columns], const int *labels,
                     int *found)
{
    for (int row = 0; row < rows; row++) { /* accelerated */
        int best = 0, label = -1;
        for (int i = 0; i < columns; i++)
            if (weights[row][i] > best) {
                best = weights[row][i];
                label = labels[i];
            }
        found[row] = label;
    }
    print_ints("labels", found, rows);
    for (int row = 0; row < rows; row++) { /* accelerated */
        int best = 0, share = -1;
        for (int i = 0; i < columns; i++)
            if (weights[row][i] > best) {
                best = weights[row][i];
                share = 1000 / weights[row][i];
            }
        found[row] = share;
    }
    print_ints("shares", found, rows);
}

int main(void)
{
    static const long LASTS[ROWS] = {3, LONG_MAX, -1, LONG_MIN, 650};
    static const int ZEROS[ROWS][COLUMNS];
    const long limits[] = {5, LONG_MAX, LONG_MAX - 1};
    for (int trial = 0; trial < COUNT(limits); trial++) {
        in_band(40, limits[trial], ints(40 * 40));
        up_to_last(ROWS, COLUMNS, LASTS, limits[trial], ints(ROWS * COLUMNS));
    }
    heaviest(ROWS, COLUMNS, ints(ROWS * COLUMNS), ints(COLUMNS), ints(ROWS));
    heaviest(ROWS, COLUMNS, ZEROS, NULL, ints(ROWS));
    return 0;
}
