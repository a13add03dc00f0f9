// Harris's corner response: gradients, their products, sums over a 3 by 3 window, and a score.
#include "filter.h"

const int CHANNELS = 1;

static const float SENSITIVITY = 0.04f, GAIN = 1e-5f;

static float window_sum(int width, int height, const float *image, int x, int y)
{
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += image[near(width, height, x + dx, y + dy)];
    return sum;
}

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    size_t bytes = sizeof(float) * width * height;
    float *across = malloc(bytes), *down = malloc(bytes);
    float *xx = malloc(bytes), *xy = malloc(bytes), *yy = malloc(bytes);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int along_x = 0, along_y = 0;
            for (int d = -1; d <= 1; d++) {
                along_x += (2 - abs(d)) * (in[near(width, height, x + 1, y + d)] -
                                           in[near(width, height, x - 1, y + d)]);
                along_y += (2 - abs(d)) * (in[near(width, height, x + d, y + 1)] -
                                           in[near(width, height, x + d, y - 1)]);
            }
            across[y * width + x] = 0.125f * along_x;
            down[y * width + x] = 0.125f * along_y;
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int i = y * width + x;
            xx[i] = across[i] * across[i];
            xy[i] = across[i] * down[i];
            yy[i] = down[i] * down[i];
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float a = window_sum(width, height, xx, x, y);
            float b = window_sum(width, height, xy, x, y);
            float c = window_sum(width, height, yy, x, y);
            out[y * width + x] = to_byte(GAIN * (a * c - b * b - SENSITIVITY * (a + c) * (a + c)));
        }
    free(across);
    free(down);
    free(xx);
    free(xy);
    free(yy);
}
