// Maps at every alignment, around the ends of vectors and blocks, and in awkward shapes.
// targets: oclgrind cuda
#include "../exact_data.h"

static void scale_add(int from, int n, const float *x, float *y)
{
    for (int i = from; i < n; i++) /* accelerated */
        y[i] += 3 * x[i];
}

static void grey(int n, const uint8_t *rgb, uint8_t *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

static void triangle(int n, int pitch, const double *a, double *b)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = i; j < n; j++)
            b[i * pitch + j] = a[i * pitch + j] + i - j;
}

static void four_axes(int p, int q, int r, int s, const int a[p][q][r][s], short b[p][q][r][s])
{
    for (int i = 0; i < p; i++) /* accelerated */
        for (int j = 1; j < q; j++)
            for (int k = 0; k < r; k++)
                for (int l = 0; l < s; l++)
                    b[i][j][k][l] = (short)(a[i][j][k][l] * (i + 2 * j) - k * l);
}

int main(void)
{
    static const int LENGTHS[] = {1, 3, 4, 5, 1023, 1024, 1025, 2053};
    for (int size = 0; size < COUNT(LENGTHS); size++) {
        int n = LENGTHS[size], shift = size % 3;
        float *x = floats(n + shift), *y = floats(n);
        scale_add(size % 2 * 3, n, x + shift, y);
        print_floats("scale_add", y, n);
        uint8_t *rgb = bytes(3 * n), *out = bytes(n);
        grey(n, rgb, out);
        print_bytes("grey", out, n);
    }
    for (int pitch = 69; pitch <= 70; pitch++) {
        double *a = doubles(67 * pitch), *b = doubles(67 * pitch);
        triangle(67, pitch, a, b);
        print_doubles("triangle", b, 67 * pitch);
    }
    static const int SHAPES[][4] = {{5, 7, 3, 2}, {1, 2, 1, 1100}, {2, 3, 4, 36}, {300, 2, 1, 1}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        const int *shape = SHAPES[size];
        int count = shape[0] * shape[1] * shape[2] * shape[3];
        short *b = shorts(count);
        four_axes(shape[0], shape[1], shape[2], shape[3], ints(count), (void *)b);
        print_shorts("four_axes", b, count);
    }
    return 0;
}
