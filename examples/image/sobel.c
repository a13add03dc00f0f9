// Sobel edges: two gradients, and the sum of their magnitudes.
#include "filter.h"

const int CHANNELS = 1;

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    int16_t *across = malloc(sizeof *across * width * height);
    int16_t *down = malloc(sizeof *down * width * height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int d = -1; d <= 1; d++)
                sum += (2 - abs(d)) * (in[near(width, height, x + 1, y + d)] -
                                       in[near(width, height, x - 1, y + d)]);
            across[y * width + x] = sum;
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int d = -1; d <= 1; d++)
                sum += (2 - abs(d)) * (in[near(width, height, x + d, y + 1)] -
                                       in[near(width, height, x + d, y - 1)]);
            down[y * width + x] = sum;
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            out[y * width + x] =
                clamp(abs(across[y * width + x]) + abs(down[y * width + x]), 0, 255);
    free(across);
    free(down);
}
