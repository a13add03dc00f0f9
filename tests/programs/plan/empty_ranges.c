// Loops between loaded 64-bit bounds, some of which lie at the ends of their type.
// Idle lanes would step past LONG_MAX, and UBSan cannot know that their values are dropped.
// flags: --disable=cpu-vectorise-outer
// targets: cpu standin
#include "../exact_data.h"

#include <limits.h>

enum { ROWS = 120, LENGTH = 90 };

static void over_numbers(int rows, const long *firsts, const long *ends, const int *in, int *out)
{
    for (int row = 0; row < rows; row++) { /* accelerated */
        long sum = 0, k;
        for (k = firsts[row]; k < ends[row]; k++)
            sum += k >= 0 && k < LENGTH ? in[k] : k & 7;
        for (k = firsts[row]; k < ends[row]; k++)
            sum += k & 255;
        sum += k % 1000;
        for (k = firsts[row]; k < ends[row]; k += 3)
            sum += k & 15;
        for (k = ends[row]; k > firsts[row]; k--)
            sum += k & 63;
        out[row] = (int)sum;
    }
    print_ints("numbers", out, rows);
}

static void over_elements(int rows, const long *firsts, const long *ends, const int *in, int *out)
{
    for (int row = 0; row < rows; row++) { /* accelerated */
        int sum = 0;
        for (long k = firsts[row]; k < ends[row]; k++)
            sum += in[k];
        out[row] = sum;
    }
    print_ints("plain", out, rows);
    for (int row = 0; row < rows; row++) { /* accelerated */
        long sum = 0, k;
        for (k = firsts[row]; k <= ends[row]; k += 2)
            sum += in[k];
        sum += k % 1000;
        for (k = ends[row]; k >= firsts[row]; k--)
            sum = sum / 2 + in[k];
        out[row] = (int)sum;
    }
    print_ints("inclusive", out, rows);
}

static void up_to_limits(int rows, const long *limits, const int *in, int *out)
{
    for (int row = 0; row < rows; row++) { /* accelerated */
        int sum = 0;
        for (long k = 0; k < LENGTH && k <= limits[row]; k++)
            sum += in[k];
        for (long k = LENGTH - 1; k >= 0 && k >= limits[row]; k--)
            sum += 2 * in[k];
        out[row] = sum;
    }
    print_ints("limits", out, rows);
}

static void to_fixed_end(int rows, const int *gaps, long end, int *out)
{
    static long firsts[ROWS];
    for (int row = 0; row < rows; row++)
        firsts[row] = end - abs(gaps[row]);
    for (int row = 0; row < rows; row++)
        for (long k = firsts[row]; k < end; k++)
            out[row] += k & 255;
    print_ints("variable end", out, rows);
    for (int row = 0; row < rows; row++) /* accelerated */
        for (unsigned long k = firsts[row]; k < LONG_MAX - 5UL; k++)
            out[row] += k & 255;
    print_ints("constant end", out, rows);
}

static void without_sign(int rows, const size_t *firsts, const size_t *lasts, const int *in,
                         int *out)
{
    for (int row = 0; row < rows; row++) { /* accelerated */
        int sum = 0;
        for (size_t k = firsts[row]; k <= lasts[row]; k++)
            sum += in[k];
        out[row] = sum;
    }
    print_ints("unsigned", out, rows);
}

int main(void)
{
    static const long RANGES[][2] = {
        {5, 80},
        {LONG_MAX, LONG_MIN},
        {LONG_MAX, -7},
        {3, LONG_MIN},
        {LONG_MAX, LONG_MAX - 1},
        {LONG_MIN + 1, LONG_MIN},
        {LONG_MAX - 50, LONG_MAX - 3}, // These two hold numbers, but no elements
        {LONG_MIN, LONG_MIN + 40},
    };
    static long firsts[ROWS], ends[ROWS];
    static size_t starts[ROWS], lasts[ROWS];
    for (int kinds = COUNT(RANGES); kinds >= COUNT(RANGES) - 2; kinds -= 2) {
        for (int row = 0; row < ROWS; row++) {
            firsts[row] = RANGES[row % kinds][0];
            ends[row] = RANGES[row % kinds][1];
            starts[row] = row % 2 ? (size_t)-1 : 2;
            lasts[row] = row % 2 ? (size_t)-2 : 70;
        }
        over_numbers(ROWS, firsts, ends, ints(LENGTH), ints(ROWS));
    }
    over_elements(ROWS, firsts, ends, ints(LENGTH), ints(ROWS));
    up_to_limits(ROWS, firsts, ints(LENGTH), ints(ROWS));
    up_to_limits(ROWS, ends, ints(LENGTH), ints(ROWS));
    volatile long far = LONG_MAX - 5;
    to_fixed_end(ROWS, ints(ROWS), far, ints(ROWS));
    without_sign(ROWS, starts, lasts, ints(LENGTH), ints(ROWS));
    return 0;
}
