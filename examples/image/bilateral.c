// A 5 by 5 bilateral filter: a blur that gives little weight to pixels of another brightness.
#include "filter.h"

#include <math.h>

const int CHANNELS = 1;

static const float SPACE_SIGMA = 2, RANGE_SIGMA = 25;

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    float by_distance = -0.5f / (SPACE_SIGMA * SPACE_SIGMA);
    float by_difference = -0.5f / (RANGE_SIGMA * RANGE_SIGMA);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0, weights = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++) {
                    float value = in[near(width, height, x + dx, y + dy)];
                    float difference = value - in[y * width + x];
                    float weight = expf(by_distance * (dx * dx + dy * dy) +
                                        by_difference * difference * difference);
                    sum += weight * value;
                    weights += weight;
                }
            out[y * width + x] = to_byte(sum / weights);
        }
}
