// Solvers whose steps are too small for a launch each, and recurrences that share a scratch line.
// disable: one-kernel
// targets: cpu standin
// limit: launches <= 24
#include "../exact_data.h"

static void recursion(int n, const unsigned *r, unsigned *y, unsigned *z)
{
    unsigned factor = 1;
    for (int k = 1; k < n; k++) { /* accelerated */
        unsigned sum = 0;
        for (int i = 0; i < k; i++)
            sum += r[k - i - 1] * y[i];
        factor = (factor ^ sum) + r[k];
        for (int i = 0; i < k; i++)
            z[i] = y[i] + factor * y[k - i - 1];
        for (int i = 0; i < k; i++)
            y[i] = z[i];
        y[k] = factor;
    }
}

static void substitute(int n, const unsigned *l, const unsigned *b, unsigned *x)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        unsigned rest = b[i];
        for (int j = 0; j < i; j++)
            rest -= l[i * n + j] * x[j];
        x[i] = rest ^ l[i * n + i];
    }
}

static void sweep_lines(int lines, int n, unsigned x[lines][n], unsigned *c, unsigned *d)
{
    for (int line = 0; line < lines; line++) { /* accelerated */
        c[0] = line;
        d[0] = x[line][0];
        for (int i = 1; i < n; i++) {
            c[i] = 3 * c[i - 1] + 1;
            d[i] = (x[line][i] + d[i - 1]) ^ c[i - 1];
        }
        for (int i = n - 2; i >= 0; i--)
            x[line][i] = d[i] - c[i] * x[line][i + 1];
    }
}

int main(void)
{
    const int sizes[] = {1, 2, 67};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index];
        unsigned *a = ints(n * n), *r = ints(n), *y = ints(n), *z = ints(n);
        recursion(n, r, y, z);
        print_ints("recursion", y, n);
        substitute(n, a, y, z);
        print_ints("solution", z, n);
        sweep_lines(n, n, (void *)a, y, z);
        print_ints("lines", a, n * n);
        print_ints("scratch", z, n);
    }
    return 0;
}
