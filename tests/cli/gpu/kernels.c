// Usage: kernels N [DEPTH]
// Runs one of the kernels that the GPU recipes are judged by, chosen by -DNAME=x -DWITH_x, and
// prints a checksum. All call their sizes n and depth, so that a script can evaluate predicted
// traffic.
#include "../../programs/exact_data.h"

#ifndef REAL
#define REAL float
#endif
typedef REAL Real;

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

#define KERNEL(name) void name(int n, int depth, const Real *a, const Real *b, Real *c, Real *d)

#ifdef WITH_product
KERNEL(product)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            Real sum = 0;
            for (int k = 0; k < depth; k++)
                sum += a[i * depth + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}
#endif

#ifdef WITH_axpy
KERNEL(axpy)
{
    for (int i = 0; i < n * n; i++)
        c[i] += 2 * a[i];
}
#endif

#ifdef WITH_transpose
KERNEL(transpose)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[j * n + i] = a[i * n + j];
}
#endif

#ifdef WITH_stencil
KERNEL(stencil)
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            Real sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += a[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
            c[y * n + x] = sum;
        }
}
#endif

#ifdef WITH_masked
KERNEL(masked)
{
    for (int y = 0; y < n - 2; y++)
        for (int x = 0; x < n - 2; x++) {
            Real sum = 0;
            for (int v = 0; v < 3; v++)
                for (int u = 0; u < 3; u++)
                    sum += b[3 * v + u] * a[(y + v) * n + x + u];
            c[y * n + x] = sum;
        }
}
#endif

#ifdef WITH_steps
KERNEL(steps)
{
    Real *next = (Real *)b;
    for (int step = 0; step < depth; step++) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                next[y * n + x] = (c[(y - 1) * n + x] + c[(y + 1) * n + x] + c[y * n + x - 1] +
                                   c[y * n + x + 1]) /
                                  4;
        Real *old = c;
        c = next;
        next = old;
    }
}
#endif

#ifdef WITH_running
KERNEL(running)
{
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++)
            c[i * n + j] = a[i * n + j] - c[i * n + j - 1];
}
#endif

#ifdef WITH_table
KERNEL(table)
{
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            c[i * n + j] = a[i * n + j] + fmaxf(c[(i - 1) * n + j], c[i * n + j - 1]);
}
#endif

#ifdef WITH_wrapped
KERNEL(wrapped)
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            c[y * n + x] = a[(y + 1) % n * n + x] + a[(y + n - 1) % n * n + x] +
                           a[y * n + (x + 1) % n] + a[y * n + (x + n - 1) % n];
}
#endif

#ifdef WITH_fields
KERNEL(fields)
{
    const struct {
        Real x, y, z, w;
    } *points = (const void *)a;
    for (int i = 0; i < n * n / 4; i++)
        c[0] += points[i].x * points[i].y - points[i].z * points[i].w;
}
#endif

#ifdef WITH_total
KERNEL(total)
{
    for (int i = 0; i < n * n; i++)
        c[0] += a[i];
}
#endif

#ifdef WITH_rows
KERNEL(rows)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i] += a[i * n + j] * b[j];
}
#endif

#ifdef WITH_columns
KERNEL(columns)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[j] += a[i * n + j] * b[i];
}
#endif

#ifdef WITH_both_ways
KERNEL(both_ways)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[j] += a[i * n + j] * b[i];
            d[i] += a[i * n + j] * b[n + j];
        }
}
#endif

#ifdef WITH_histogram
KERNEL(histogram)
{
    for (int i = 0; i < n * n; i++)
        c[(int)a[i] + 4] += 1;
}
#endif

#ifdef WITH_rescale
KERNEL(rescale)
{
    for (int i = 0; i < depth; i++)
        for (int step = 0; step < 3; step++) {
            Real largest = 0;
            for (int j = 0; j < n; j++)
                largest = c[i * n + j] > largest ? c[i * n + j] : largest;
            for (int j = 0; j < n; j++)
                c[i * n + j] = largest - c[i * n + j] + a[i * n + j];
        }
}
#endif

#ifdef WITH_corners
KERNEL(corners)
{
    Real *across = malloc(sizeof(Real) * n * n), *down = malloc(sizeof(Real) * n * n);
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            across[y * n + x] =
                a[y * n + clamp(x + 1, 0, n - 1)] - a[y * n + clamp(x - 1, 0, n - 1)];
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            down[y * n + x] = a[clamp(y + 1, 0, n - 1) * n + x] - a[clamp(y - 1, 0, n - 1) * n + x];
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            Real xx = 0, yy = 0, xy = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    int at = clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1);
                    xx += across[at] * across[at];
                    yy += down[at] * down[at];
                    xy += across[at] * down[at];
                }
            c[y * n + x] = xx * yy - xy * xy;
        }
    free(across);
    free(down);
}
#endif

int main(int count, char **arguments)
{
    int n = atoi(arguments[1]), depth = count > 2 ? atoi(arguments[2]) : 1;
    int size = n * (depth > n ? depth : n);
    void *(*fill)(int) = sizeof(Real) == sizeof(float) ? floats : doubles;
    Real *a = fill(size), *b = fill(size), *c = fill(size), *d = fill(n);
    void (*volatile kernel)(int, int, const Real *, const Real *, Real *, Real *) = NAME;
    kernel(n, depth, a, b, c, d);
    (sizeof(Real) == sizeof(float) ? print_floats : print_doubles)("c", c, size);
    (sizeof(Real) == sizeof(float) ? print_floats : print_doubles)("d", d, n);
    return 0;
}
