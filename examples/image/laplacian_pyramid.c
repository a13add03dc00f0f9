// Boosts fine detail: splits the image into bands of halving size, and adds them up again with the
// finer ones made stronger.
#include "filter.h"

const int CHANNELS = 1;

enum {
    LEVELS = 4
};
static const float TAPS[4] = {0.125f, 0.375f, 0.375f, 0.125f};
static const float GAINS[LEVELS - 1] = {2.0f, 1.5f, 1.2f};

static int half(int length)
{
    return (length + 1) / 2;
}

static void shrink(int width, int height, const float *fine, float *coarse)
{
    for (int y = 0; y < half(height); y++)
        for (int x = 0; x < half(width); x++) {
            float sum = 0;
            for (int v = 0; v < 4; v++)
                for (int u = 0; u < 4; u++)
                    sum +=
                        TAPS[v] * TAPS[u] * fine[near(width, height, 2 * x + u - 1, 2 * y + v - 1)];
            coarse[y * half(width) + x] = sum;
        }
}

// Pixel (x, y) of a coarse image that is stretched to twice its size.
static float stretched(int width, int height, const float *coarse, int x, int y)
{
    float sum = 0;
    for (int v = 0; v < 2; v++)
        for (int u = 0; u < 2; u++) {
            float weight = (x % 2 == u ? 0.25f : 0.75f) * (y % 2 == v ? 0.25f : 0.75f);
            sum += weight * coarse[near(width, height, (x + 1) / 2 + u - 1, (y + 1) / 2 + v - 1)];
        }
    return sum;
}

static void boost(int level, int width, int height, const float *image, float *result)
{
    if (level == LEVELS - 1) {
        for (int i = 0; i < width * height; i++)
            result[i] = image[i];
        return;
    }
    int small_width = half(width), small_height = half(height);
    float *small = malloc(sizeof *small * small_width * small_height);
    float *boosted = malloc(sizeof *boosted * small_width * small_height);
    shrink(width, height, image, small);
    boost(level + 1, small_width, small_height, small, boosted);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float band = image[y * width + x] - stretched(small_width, small_height, small, x, y);
            result[y * width + x] =
                stretched(small_width, small_height, boosted, x, y) + GAINS[level] * band;
        }
    free(small);
    free(boosted);
}

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    float *image = malloc(sizeof *image * width * height);
    float *result = malloc(sizeof *result * width * height);
    for (int i = 0; i < width * height; i++)
        image[i] = in[i];
    boost(0, width, height, image, result);
    for (int i = 0; i < width * height; i++)
        out[i] = to_byte(result[i]);
    free(image);
    free(result);
}
