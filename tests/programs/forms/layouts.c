// Ways to lay out and reach an array. A poor guess at its dimensions would fail the guard.
// strict
#include "../exact_data.h"

static void padded(int width, int height, float *a)
{
    for (int y = 1; y <= height; y++) { /* accelerated */
        for (int x = 1; x <= width; x++)
            a[y * (width + 2) + x] += y;
        a[y * (width + 2)] = a[y * (width + 2) + width];
        a[(y + 1) * (width + 2) - 1] = a[y * (width + 2) + 1];
    }
}

static void mirrored(int n, float *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n / 2; j++) {
            float kept = a[i * n + j];
            a[i * n + j] = a[i * n + n - 1 - j];
            a[i * n + n - 1 - j] = kept + a[i * n + i] * 0;
        }
}

static void constant_rows(int rows, int cols, float *a)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 1; j < cols; j++)
            a[i * 128 + j] += a[i * 128 + j - 1];
}

static void pitched(int width, int height, size_t pitch, void *image)
{
    for (int y = 0; y < height; y++) { /* accelerated */
        float *row = (float *)((char *)image + y * pitch);
        for (int x = 0; x < width; x++)
            row[x] += x;
    }
}

static void heads(int tokens, int channels, int count, const float *in, float *out)
{
    int row = 3 * channels, size = channels / count;
    for (int t = 0; t < tokens; t++) /* accelerated */
        for (int h = 0; h < count; h++) {
            float *query = out + t * row + h * size, *key = query + channels;
            for (int i = 0; i < size; i++) {
                query[i] += in[t * channels + h * size + i];
                key[i] -= query[i];
                key[channels + i] = 1;
            }
        }
}

static void chosen_rows(int rows, int cols, int flag, const float *a, const float *b, float *out)
{
    const float *in = flag ? a : b;
    for (int y = 0; y < rows; y++) { /* accelerated */
        const float *row = (flag > 1 ? b : in) + y * cols, *above = y > 0 ? row - cols : row;
        for (int x = 0; x < cols; x++)
            out[y * cols + x] = row[x] - 2 * above[x];
    }
}

static void two_views(int rows, int cols, int count, float *a)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < cols; j++)
            a[i * cols + j] += i;
    for (int i = 0; i < count; i++) /* accelerated */
        a[i] *= 2;
    for (int j = 0; j < cols; j++) /* accelerated */
        for (int i = 0; i < rows; i++)
            a[j * rows + i] -= j;
}

static void changed_length(int rows, int cols, float a[][cols])
{
    cols--;
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < cols; j++)
            a[i][j] += a[i][cols];
}

static void scratch(int n, int length, const float *in, float *out)
{
    float sums[16];
    for (int i = 0; i < n; i++) { /* accelerated */
        for (int k = 0; k < length; k++)
            sums[k] = in[i] * k;
        out[i] = 0;
        for (int k = 0; k < length; k++)
            out[i] += sums[length - 1 - k] * k;
    }
}

static void carried(int n, const float *in, float *out)
{
    float recent[2];
    for (int i = 0; i < n; i++) { /* original */
        recent[i % 2] = in[i];
        out[i] = i > 0 ? recent[0] - recent[1] : 0;
    }
}

static void other_name(int n, const float *in, float *out)
{
    float *first = malloc(n * sizeof *first), *second = first;
    for (int i = 0; i < n; i++)
        first[i] = 2 * in[i];
    for (int i = 0; i < n; i++)
        out[i] += second[i];
    free(first);
}

static void hashed(unsigned n, const float *in, float *out)
{
    for (unsigned i = 0; i < n; i++) /* accelerated */
        out[i] = in[i * 2654435761u % n] + in[(i + n - 1) % n] + in[(uint8_t)(i * 77) % n];
}

struct grid {
    int count;
    float gain;
    int cells[100];
};

static void own_fields(struct grid *grid, int *cells)
{
    for (int i = 0; i < grid->count; i++) /* accelerated */
        grid->cells[i] += grid->gain * i;
    for (int i = 0; i < grid->count; i++)
        cells[i] = 20;
}

static void absent(int n, const float *gain, const int *wanted, float *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        a[i] += wanted[i] > 100 ? gain[3] : 1;
}

static void run(int n)
{
    int count = 128 * n + 20;
    float *a = floats(count), *b = floats(count), *c = floats(count);
    padded(n, 8, a);
    mirrored(n, a);
    constant_rows(n, 100, a);
    pitched(n, 9, 4 * n + 12, a);
    heads(n, 12, 3, b, a);
    print_floats("a", a, count);
    for (int flag = 0; flag < 3; flag++) {
        chosen_rows(9, n, flag, a, b, c);
        print_floats("chosen", c, count);
    }
    two_views(9, n, 9 * n, b);
    changed_length(9, n + 1, (void *)b);
    scratch(n, 11, b, c);
    print_floats("scratch", c, count);
    carried(n, b, c);
    other_name(n, b, c);
    hashed(n, c, b);
    absent(n, floats(0), ints(n), b);
    print_floats("b", b, count);
    struct grid grid = {n, 2, {0}};
    own_fields(&grid, ints(n));
    own_fields(&grid, &grid.count);
    print_ints("grid", grid.cells, 100);
}

int main(void)
{
    run(45);
    run(1);
    run(0);
    return 0;
}
