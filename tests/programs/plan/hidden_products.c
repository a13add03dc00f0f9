// Contractions inside a search and inside complex arithmetic, and sweeps backwards along each axis.
// targets: cpu standin
#include "../exact_data.h"

typedef struct {
    int re, im;
} Complex;

static void nearest(int n, int centres, int d, const float *x, const float *c, int *label)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float best = 1e30f, handicap[3] = {0, 0, 0};
        handicap[i % 3] = 5;
        for (int k = 0; k < centres; k++) {
            float sum = 0;
            for (int j = 0; j < d; j++)
                sum += (x[i * d + j] - c[k * d + j]) * (x[i * d + j] - c[k * d + j]);
            if (sum + handicap[k % 3] < best) {
                best = sum + handicap[k % 3];
                label[i] = k;
            }
        }
    }
}

static void multiply(int n, const Complex *a, const Complex *b, Complex *c)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            int re = 0, im = 0;
            for (int k = 0; k < n; k++) {
                re += a[i * n + k].re * b[k * n + j].re - a[i * n + k].im * b[k * n + j].im;
                im += a[i * n + k].re * b[k * n + j].im + a[i * n + k].im * b[k * n + j].re;
            }
            c[i * n + j] = (Complex){re, im};
        }
}

static void sweep_back(int n, unsigned *u)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int k = 0; k < n; k++) {
            for (int j = 1; j < n; j++)
                u[(i * n + j) * n + k] += u[(i * n + j - 1) * n + k];
            for (int j = n - 2; j >= 0; j--)
                u[(i * n + j) * n + k] -= 3 * u[(i * n + j + 1) * n + k];
        }
}

int main(void)
{
    const int sizes[][2] = {{3, 5}, {2049, 19}};
    for (int index = 0; index < COUNT(sizes); index++) {
        int points = sizes[index][0], n = sizes[index][1], *label = ints(points);
        float *x = floats(3 * points), *centres = floats(3 * n);
        nearest(points, n, 3, x, centres, label);
        print_ints("labels", label, points);
        Complex *a = ints(2 * n * n), *b = ints(2 * n * n), *c = ints(2 * n * n);
        multiply(n, a, b, c);
        print_ints("product", c, 2 * n * n);
        unsigned *u = ints(n * n * n);
        sweep_back(n, u);
        print_ints("swept", u, n * n * n);
    }
    return 0;
}
