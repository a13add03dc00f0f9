// Contractions with triangular bounds. What the source never reads is NaN, and what it reads holds
// infinities, so a term that is masked by a zero shows.
// targets: cpu
#include "../exact_data.h"

static void double_rank_update(int n, int depth, double a[n][depth], double b[n][depth],
                               double c[n][n])
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < depth; k++)
                c[i][j] += a[i][k] * b[j][k] + b[i][k] * a[j][k];
}

static void lower_times_full(int n, float lower[n][n], float b[n][n], float c[n][n])
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            c[i][j] = 1;
            for (int k = 0; k <= i; k++)
                c[i][j] += lower[i][k] * b[k][j];
        }
}

static void lower_times_lower(int n, double a[n][n], double b[n][n], double c[n][n])
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j <= i; j++)
            for (int k = j; k <= i; k++)
                c[i][j] += a[i][k] * b[k][j];
}

static void mirrored(int n, int depth, double data[depth][n], double c[n][n])
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = i; j < n; j++) {
            c[i][j] = 0;
            for (int k = 0; k < depth; k++)
                c[i][j] += data[k][i] * data[k][j];
            c[i][j] /= 4;
            c[j][i] = c[i][j];
        }
}

int main(void)
{
    static const int SIZES[] = {0, 1, 7, 24, 25, 49, 130, 401};
    for (int size = 0; size < COUNT(SIZES); size++) {
        int n = SIZES[size], depth = n % 50 + 140 * (size % 2);
        void *c = doubles(n * n);
        double_rank_update(n, depth, doubles(n * depth), doubles(n * depth), c);
        print_doubles("double rank", c, n * n);
        mirrored(n, depth, doubles(n * depth), c);
        print_doubles("mirrored", c, n * n);

        float *lower = floats(n * n), *full = floats(n * n);
        double *left = doubles(n * n), *right = doubles(n * n);
        for (int place = 0; place < n * n; place++)
            if (place % n > place / n)
                lower[place] = left[place] = right[place] = NAN;
            else if (next_random() % (8 * n) == 0)
                full[place] = right[place] = INFINITY;
        lower_times_lower(n, (void *)left, (void *)right, c);
        print_doubles("lower by lower", c, n * n);
        c = floats(n * n);
        lower_times_full(n, (void *)lower, (void *)full, c);
        print_floats("lower by full", c, n * n);
    }
    return 0;
}
