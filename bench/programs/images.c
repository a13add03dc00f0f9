// Filters on 8-bit images, with clamped borders.
// case: blur-bytes -DKERNEL=blur
// case: sobel-bytes -DKERNEL=sobel
// case: blur-rgb -DKERNEL=blur_rgb
// case: histogram -DKERNEL=histogram
// case: escape-times -DKERNEL=escape_times
#include "bench.h"

#include <stdlib.h>

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

#define PIXEL(y, x) in[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)]

void blur(int width, int height, const uint8_t *in, uint8_t *out, int *counts)
{
    static const int WEIGHTS[5] = {1, 4, 6, 4, 1};
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += WEIGHTS[dy + 2] * WEIGHTS[dx + 2] * PIXEL(y + dy, x + dx);
            out[y * width + x] = (sum + 128) >> 8;
        }
}

void sobel(int width, int height, const uint8_t *in, uint8_t *out, int *counts)
{
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            const uint8_t *centre = &in[y * width + x], *up = centre - width,
                          *down = centre + width;
            int across = up[1] - up[-1] + 2 * (centre[1] - centre[-1]) + down[1] - down[-1];
            int along = down[-1] - up[-1] + 2 * (down[0] - up[0]) + down[1] - up[1];
            out[y * width + x] = clamp(abs(across) + abs(along), 0, 255);
        }
}

void blur_rgb(int bytes_in_row, int height, const uint8_t *in, uint8_t *out, int *counts)
{
    int width = bytes_in_row / 3;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int c = 0; c < 3; c++) {
                int sum = 0;
                for (int dy = -1; dy <= 1; dy++)
                    for (int dx = -1; dx <= 1; dx++)
                        sum += in[3 * (clamp(y + dy, 0, height - 1) * width +
                                       clamp(x + dx, 0, width - 1)) +
                                  c];
                out[3 * (y * width + x) + c] = (sum + 4) / 9;
            }
}

void histogram(int width, int height, const uint8_t *in, uint8_t *out, int *counts)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            counts[in[y * width + x]]++;
}

// In fixed point, so that every compiler counts the same.
void escape_times(int width, int height, const uint8_t *in, uint8_t *out, int *counts)
{
    enum {
        ONE = 4096
    };
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int re = 0, im = 0, steps = 0;
            while (steps < 24 && re * re + im * im <= 4 * ONE * ONE) {
                int next = (re * re - im * im) / ONE + 3 * x - 2 * ONE;
                im = 2 * re * im / ONE + 3 * y - ONE;
                re = next;
                steps++;
            }
            out[y * width + x] = steps;
        }
}

int main(void)
{
    int width = bench_size(4032), height = bench_size(3024);
    uint8_t *in = bench_bytes(width * height), *out = bench_bytes(width * height);
    int *counts = bench_ints(256, 1);
    while (bench_repeat())
        KERNEL(width, height, in, out, counts);
    return 0;
}
