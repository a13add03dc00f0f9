// Calls inside nests: struct values, out-parameters, early returns, switches and library functions.
// strict
#include "../exact_data.h"

typedef struct {
    float x, y, z;
} Vector;

typedef struct {
    Vector place, speed;
    int hits;
} Body;

static Vector scaled(Vector v, float by)
{
    Vector result = {v.x * by, v.y * by, v.z * by};
    return result;
}

static Vector plus(Vector a, Vector b)
{
    return (Vector){a.x + b.x, a.y + b.y, a.z + b.z};
}

static void move(int n, Body *bodies, Vector wind)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        Body *body = &bodies[i];
        body->place = plus(body->place, scaled(plus(body->speed, wind), 0.5f));
        body->hits += body->place.z < 0;
    }
}

static void coordinates(int at, int width, int *x, int *y)
{
    *x = at % width;
    *y = at / width;
}

static void flip(int width, int height, const int *in, int *out)
{
    int x, y;
    for (int at = 0; at < width * height; at++) { /* accelerated */
        coordinates(at, width, &x, &y);
        out[x * height + y] = in[at];
    }
}

static int first_above(const int *row, int n, int limit)
{
    for (int i = 0; i < n; i++) {
        if (row[i] % 2)
            continue;
        if (row[i] > limit)
            return i;
    }
    return -1;
}

static int activate(int value, int kind)
{
    switch (kind) {
    case 0:
        return value > 0 ? value : 0;
    case 1:
        value *= 2;
        // fall through
    case 2:
        if (value < 0)
            break;
        value += 100;
        break;
    default:
        value = abs(value);
    }
    return value - 1;
}

static void search(int rows, int n, const int *in, int *out)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        out[i] = activate(first_above(in + i * n, n, 30) - 2, i % 5);
}

static int weight(int i)
{
    static const int WEIGHTS[4] = {3, -1, 4};
    return WEIGHTS[i];
}

static int bump(int *counter)
{
    return ++*counter;
}

static void effects(int n, const int *in, int *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int calls = 0;
        int value = in[i] > 0 && bump(&calls) ? weight(in[i] & 3) : (bump(&calls), bump(&calls));
        out[i] = 10 * value + calls;
    }
}

static void clear_and_copy(int steps, int rows, int cols, float *a, float *b)
{
    for (int t = 0; t < steps; t++) {
        memset(b, 0, rows * cols * sizeof *b);
        for (int i = 1; i < rows; i++) /* accelerated */
            for (int j = 0; j < cols; j++)
                b[i * cols + j] = fabsf(a[(i - 1) * cols + j]) - isnan(a[i * cols + j]) + t;
        memcpy(a, b, sizeof(float) * rows * cols);
    }
}

static void smooth(int rows, int cols, float *a)
{
    float *across = malloc(rows * cols * sizeof *across);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            across[i * cols + j] = a[i * cols + j] + (j > 0 ? a[i * cols + j - 1] : 0);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            a[i * cols + j] = across[i * cols + j] - (i > 0 ? across[(i - 1) * cols + j] : 0);
    free(across);
}

static void smooth_often(int times, int rows, int cols, float *a)
{
    for (int t = 0; t < times; t++)
        smooth(rows, cols, a);
}

static int factorial(int n)
{
    return n < 2 ? 1 : n * factorial(n - 1);
}

static int gain = 3;

static int amplified(int value)
{
    return gain * value;
}

static void hidden(int n, int gain, int *a)
{
    for (int i = 0; i < n; i++) /* remark: cannot be reached */
        a[i] = amplified(a[i]) + gain;
    for (int i = 0; i < n; i++) /* remark: recursive */
        a[i] += factorial(i % 5);
}

static void run(int n)
{
    Body *bodies = floats(7 * n);
    for (int i = 0; i < n; i++)
        bodies[i].hits = i;
    move(n, bodies, (Vector){1, -2, 3});
    for (int i = 0; i < n; i++)
        printf("%.2f %.2f %.2f %d\n", bodies[i].place.x, bodies[i].place.z, bodies[i].speed.y,
               bodies[i].hits);
    int *in = ints(9 * n), *out = ints(9 * n);
    flip(9, n, in, out);
    print_ints("flip", out, 9 * n);
    search(n, 9, in, out);
    print_ints("search", out, n);
    effects(n, in, out);
    hidden(n, 7, out);
    print_ints("effects", out, n);
    float *a = floats(11 * n), *b = floats(11 * n);
    clear_and_copy(3, 11, n, a, b);
    smooth_often(2, 11, n, a);
    print_floats("grid", a, 11 * n);
}

int main(void)
{
    run(53);
    run(1);
    run(0);
    return 0;
}
