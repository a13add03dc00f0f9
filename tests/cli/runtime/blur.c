// Stencils over a made-up picture, for --approximate. Usage: blur WIDTH HEIGHT
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int clamp(int value, int size)
{
    return value < 0 ? 0 : value >= size ? size - 1 : value;
}

static void box(int width, int height, const float *in, float *out)
{
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            float sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    sum += in[(y + dy) * width + x + dx];
            out[y * width + x] = sum / 9;
        }
}

static void gaussian(int width, int height, const uint8_t *in, uint8_t *out)
{
    static const int WEIGHTS[5] = {1, 4, 6, 4, 1};
    uint16_t *across = malloc(sizeof *across * width * height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int d = -2; d <= 2; d++)
                sum += WEIGHTS[d + 2] * in[y * width + clamp(x + d, width)];
            across[y * width + x] = sum;
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int d = -2; d <= 2; d++)
                sum += WEIGHTS[d + 2] * across[clamp(y + d, height) * width + x];
            out[y * width + x] = (sum + 128) >> 8;
        }
    free(across);
}

static double variation(int count, const float *in)
{
    double total = 0;
    for (int i = 3; i < count; i++)
        total += fabsf(in[i] - in[i - 1]);
    return total;
}

static void brighten(int count, const float *plain, float *out)
{
    for (int i = 0; i < count; i++)
        out[i] = 2 * plain[i];
}

int main(int argc, char **argv)
{
    int width = atoi(argv[argc - 2]), height = atoi(argv[argc - 1]), count = width * height;
    float *picture = calloc(count, sizeof *picture), *blurred = calloc(count, sizeof *blurred);
    uint8_t *bytes = calloc(count, 1), *blurred_bytes = calloc(count, 1);
#pragma heddle off
    for (int i = 0; i < count; i++) {
        picture[i] = 128 + 100 * sinf(i / width * 0.4f + i % width * 0.1f);
        bytes[i] = (uint8_t)picture[i];
    }
    box(width, height, picture, blurred);
    gaussian(width, height, bytes, blurred_bytes);
#pragma heddle off
    for (int i = 0; i < count; i++)
        printf("%.2f %d\n", blurred[i], blurred_bytes[i]);
    printf("%.0f\n", variation(count, picture));
    brighten(count, picture, blurred);
    free(picture);
    free(blurred);
    free(bytes);
    free(blurred_bytes);
    return 0;
}
