// The median of each 3 by 3 window. With the window's columns sorted, it is the middle one of the
// largest low, the middle middle and the smallest high.
#include "filter.h"

const int CHANNELS = 1;

static uint8_t smaller(uint8_t a, uint8_t b)
{
    return a < b ? a : b;
}

static uint8_t larger(uint8_t a, uint8_t b)
{
    return a > b ? a : b;
}

static uint8_t middle(uint8_t a, uint8_t b, uint8_t c)
{
    return larger(smaller(a, b), smaller(larger(a, b), c));
}

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    uint8_t *lows = malloc((size_t)width * height);
    uint8_t *middles = malloc((size_t)width * height);
    uint8_t *highs = malloc((size_t)width * height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            uint8_t above = in[near(width, height, x, y - 1)];
            uint8_t here = in[y * width + x];
            uint8_t below = in[near(width, height, x, y + 1)];
            lows[y * width + x] = smaller(above, smaller(here, below));
            middles[y * width + x] = middle(above, here, below);
            highs[y * width + x] = larger(above, larger(here, below));
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int left = near(width, height, x - 1, y), right = near(width, height, x + 1, y);
            int here = y * width + x;
            out[here] = middle(larger(lows[left], larger(lows[here], lows[right])),
                               middle(middles[left], middles[here], middles[right]),
                               smaller(highs[left], smaller(highs[here], highs[right])));
        }
    free(lows);
    free(middles);
    free(highs);
}
