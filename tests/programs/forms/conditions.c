// Assertions, flags that stop reading, and tests of a nest's own results.
// strict
#include "../exact_data.h"

#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    int width, height;
    float *pixels;
} Picture;

static float pixel(Picture picture, int x, int y)
{
    assert(picture.pixels != NULL && x >= 0 && x < picture.width);
    if (y * picture.width + x >= picture.width * picture.height) {
        printf("row %d is outside\n", y);
        abort();
    }
    return picture.pixels[y * picture.width + x];
}

static void crop(Picture from, Picture to, int top)
{
    for (int y = 0; y < to.height; y++) /* accelerated */
        for (int x = 0; x < to.width; x++)
            to.pixels[y * to.width + x] = pixel(from, x + 1, y + top);
}

static void crop_too_far(Picture from, Picture to, int top)
{
    for (int y = 0; y < to.height; y++) /* original */
        for (int x = 0; x < to.width; x++)
            to.pixels[y * to.width + x] = pixel(from, x + 1, y + top);
}

static void invert(int n, float *a)
{
    for (int i = 0; i < n; i++) { /* remark: its data decides whether line */
        assert(a[i] < 100);
        a[i] = -a[i];
    }
}

static int are_equal(int n, const int *a, const int *b, int ok)
{
    for (int i = 0; i < n; i++) /* accelerated */
        ok = ok && a[i] == b[i] && a[i] < 1000;
    return ok;
}

static _Bool has_large(int n, const int *a)
{
    _Bool found = 0;
    for (int i = 0; i < n; i++) /* accelerated */
        found = found || a[i] > 48;
    return found;
}

static void row_maxima(int n, int m, const float *a, float *maxima)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float best = a[i * m];
        for (int j = 1; j < m; j++)
            best = fmaxf(best, a[i * m + j]);
        maxima[i] = best;
    }
}

static float least(int n, const float *a, const int *start)
{
    float best;
    for (int i = 0; i < 64; i++)
        best = a[start[0]];
    for (int i = 0; i < n; i++) /* accelerated */
        best = fmin(a[i], best);
    return best;
}

#define MAX(a, b) ((a) > (b) ? (a) : (b))

static float relax(int n, const float *now, float *next)
{
    float change = 0;
    for (int i = 1; i < n - 1; i++) { /* accelerated */
        next[i] = now[i - 1] + now[i + 1];
        change = MAX(change, fabs(next[i] - now[i]));
    }
    return change;
}

// This could not run a second time.
static float relax_in_place(int n, float *a)
{
    float change = 0;
    for (int i = 0; i < n; i++) { /* remark: each iteration needs the 'change' */
        change = MAX(change, a[i]);
        a[i] += 1;
    }
    return change;
}

static void classify(int n, const float *x, int *classes, int *counts, float *sums)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        classes[i] = (int)x[i] + 4;
        sums[classes[i]] += i;
    }
    fflush(stdout);
#pragma omp parallel for
    for (int i = 0; i < n; i++) { /* accelerated */
#pragma omp atomic
        counts[classes[i]] += 2;
    }
}

static void knapsack(int n, int room, const uint8_t *weight, const int *value, int *best)
{
    for (int i = 1; i <= n; i++)
        for (int c = 0; c <= room; c++) { /* accelerated */
            int at = i * (room + 1) + c, above = at - (room + 1), w = weight[i - 1] - 9;
            best[at] = best[above];
            if (w >= 0 && w <= c && best[above - w] + value[i - 1] > best[at])
                best[at] = best[above - w] + value[i - 1];
        }
}

static void replace(int *volume, const int *rows, const int *columns)
{
    for (int i = 0; i < *rows; i++) /* accelerated */
        for (int j = 0; j < *columns; j++)
            if (volume[i * *columns + j] < 0)
                volume[i * *columns + j] = j;
}

static float *diffuse(int steps, int n, float *now, float *next)
{
    int t = 0;
    do { /* accelerated */
        for (int i = 1; i < n - 1; i++)
            next[i] = now[i - 1] - now[i + 1];
        float *old = now;
        now = next;
        next = old;
    } while (++t < steps);
    return now;
}

static sigjmp_buf stopped;

static void on_abort(int number)
{
    siglongjmp(stopped, number);
}

static void try_assertions(void)
{
    Picture from = {40, 30, floats(1200)}, to = {39, 20, floats(780)};
    crop(from, to, 10);
    invert(780, to.pixels);
    print_floats("crop", to.pixels, 780);
    signal(SIGABRT, on_abort);
    if (!sigsetjmp(stopped, 1))
        crop_too_far(from, to, 11);
    print_floats("until the stop", to.pixels, 780);
}

static void try_flags(int n)
{
    int *a = ints(n), *b = ints(n);
    printf("%d %d %d\n", are_equal(n, a, a, 1), are_equal(n, a, a, 7), are_equal(n, a, a, 0));
    // The source stops reading long before the end of these.
    printf("%d %d\n", are_equal(n ? 100000 : 0, a, b, 1), has_large(n, a));
}

static void try_extremes(int n, int m)
{
    float *a = floats(n * m), *maxima = floats(n);
    for (int j = 0; j < m; j++)
        a[j] = a[m + j] = NAN;
    a[2 * m - 1] = -INFINITY;
    a[2 * m] = a[3 * m + m / 2] = NAN;
    row_maxima(n, m, a, maxima);
    print_floats("maxima", maxima, n);
    printf("%d %.1f\n", isnan(least(m, a, &(int){0})) != 0, least(m, a + 2 * m, &(int){n}));
}

static void try_restarts(int n)
{
    float *now = floats(n), *next = floats(n), *sums = floats(9);
    int *counts = ints(9);
    classify(n, now, ints(n), counts, sums);
    print_ints("counts", counts, 9);
    print_floats("sums", sums, 9);
    now[3] = 1000;
    printf("%.1f\n", relax(n, now, next));
    now[n / 2] = NAN;
    printf("%.1f\n", relax(n, now, next));
    print_floats("next", next, n);
    printf("%.1f\n", relax_in_place(n, now));
}

int main(void)
{
    try_restarts(301);
    try_assertions();
    try_flags(333);
    try_flags(0);
    try_extremes(9, 67);
    int *best = ints(21 * 301), *volume = ints(33 * 17);
    knapsack(20, 300, bytes(20), ints(20), best);
    print_ints("knapsack", best, 21 * 301);
    replace(volume, &(int){33}, &(int){17});
    print_ints("volume", volume, 33 * 17);
    for (int steps = 0; steps < 4; steps++)
        print_floats("diffused", diffuse(steps, 50, floats(50), floats(50)), 50);
    return 0;
}
