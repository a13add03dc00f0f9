// Stencils with each kind of border, on images smaller than a window and around a tile's edges.
// targets: oclgrind cuda
#include "../exact_data.h"

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

static void clamped(int w, int h, const uint8_t *in, int *out)
{
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum +=
                        (dy * 5 + dx) * in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
            out[y * w + x] = sum;
        }
}

static void wrapped(int w, int h, const float in[h][w], float out[h][w])
{
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++)
            out[y][x] = in[(y + h - 1) % h][x] + 2 * in[(y + 1) % h][x] + 5 * in[y][x] +
                        3 * in[y][(x + w - 1) % w] + (x + 1 < w ? in[y][x + 1] : 0);
}

static void inner(int w, int h, const double in[h][w], double out[h][w])
{
    for (int y = 1; y < h - 1; y++) /* accelerated */
        for (int x = 1; x < w - 1; x++)
            out[y][x] = in[y - 1][x] - in[y + 1][x] + 2 * in[y][x - 1] + 3 * in[y][x + 1];
}

int main(void)
{
    static const int SHAPES[][2] = {{1, 1}, {3, 20}, {63, 33}, {65, 31}, {200, 67}, {133, 66}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int w = SHAPES[size][0], h = SHAPES[size][1], *sums = ints(w * h);
        clamped(w, h, bytes(w * h), sums);
        print_ints("clamped", sums, w * h);
        float *around = floats(w * h);
        wrapped(w, h, floats(w * h), (void *)around);
        print_floats("wrapped", around, w * h);
        double *middle = doubles(w * h);
        inner(w, h, doubles(w * h), (void *)middle);
        print_doubles("inner", middle, w * h);
    }
    return 0;
}
