// Histogram equalisation: spreads the grey levels so that each is about as common as the others.
#include "filter.h"

const int CHANNELS = 1;

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    int pixels = width * height;
    int counts[256] = {0};
    uint8_t levels[256];
    for (int i = 0; i < pixels; i++)
        counts[in[i]]++;
    int64_t darker = 0;
    for (int level = 0; level < 256; level++) {
        darker += counts[level];
        levels[level] = darker * 255 / pixels;
    }
    for (int i = 0; i < pixels; i++)
        out[i] = levels[in[i]];
}
