// A 5 by 5 Gaussian blur, as a pass along the rows and a pass down the columns.
#include "filter.h"

const int CHANNELS = 1;

static const int WEIGHTS[5] = {1, 4, 6, 4, 1};

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    uint16_t *across = malloc(sizeof *across * width * height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int d = -2; d <= 2; d++)
                sum += WEIGHTS[d + 2] * in[near(width, height, x + d, y)];
            across[y * width + x] = sum;
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int d = -2; d <= 2; d++)
                sum += WEIGHTS[d + 2] * across[near(width, height, x, y + d)];
            out[y * width + x] = (sum + 128) >> 8;
        }
    free(across);
}
