// Iterations that share a scratch line whose used part grows, or may be empty.
// disable: expand
// targets: cpu standin
// limit: launches <= 30
#include "../exact_data.h"

static void attend(int n, int d, const unsigned *q, const unsigned *v, unsigned *out, unsigned *s)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        unsigned total = 0;
        for (int j = 0; j <= i; j++) {
            s[j] = q[i * d] ^ v[j * d];
            total += s[j];
        }
        for (int c = 0; c < d; c++) {
            unsigned sum = 0;
            for (int j = 0; j <= i; j++)
                sum += s[j] * v[j * d + c];
            out[i * d + c] = sum ^ total;
        }
    }
}

static void price(int options, int steps, const unsigned *start, unsigned *out, unsigned *v)
{
    for (int option = 0; option < options; option++) { /* accelerated */
        for (int i = 0; i <= steps; i++)
            v[i] = start[option] + i * i;
        for (int t = steps - 1; t >= 0; t--)
            for (int i = 0; i <= t; i++)
                v[i] = 3 * v[i + 1] + v[i];
        out[option] = v[0];
    }
}

// The last pass does not overwrite what the first left.
static void shrink(int n, const unsigned *a, unsigned *out, unsigned *s)
{
    for (int i = 0; i < n; i++) {
        for (int j = i; j < n; j++)
            s[j] = a[i] * a[j];
        out[i] = s[i] + s[n - 1];
    }
}

int main(void)
{
    const int sizes[] = {1, 19, 257};
    for (int index = 0; index < COUNT(sizes); index++) {
        int n = sizes[index], d = 5;
        unsigned *q = ints(n * d), *v = ints(n * d), *out = ints(n * d), *s = ints(n + 20);
        attend(n, d, q, v, out, s);
        print_ints("attended", out, n * d);
        print_ints("scores", s, n + 20);
        price(n, index == 0 ? -1 : 18, q, out, s);
        print_ints("prices", out, n);
        print_ints("lattice", s, n + 20);
        if (n < 100)
            shrink(n, q, out, s);
        print_ints("shrunk", s, n);
    }
    return 0;
}
