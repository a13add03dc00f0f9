// A chain of point operations: white balance, more saturation, and an S-shaped tone curve.
#include "filter.h"

const int CHANNELS = 3;

static const float GAINS[3] = {1.08f, 1.0f, 0.92f};
static const float SATURATION = 1.25f;

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    int pixels = width * height;
    float *balanced = malloc(sizeof *balanced * pixels * 3);
    float *vivid = malloc(sizeof *vivid * pixels * 3);
    for (int i = 0; i < pixels; i++)
        for (int c = 0; c < 3; c++)
            balanced[i * 3 + c] = GAINS[c] / 255 * in[i * 3 + c];
    for (int i = 0; i < pixels; i++) {
        float grey =
            0.299f * balanced[i * 3] + 0.587f * balanced[i * 3 + 1] + 0.114f * balanced[i * 3 + 2];
        for (int c = 0; c < 3; c++)
            vivid[i * 3 + c] = grey + SATURATION * (balanced[i * 3 + c] - grey);
    }
    for (int i = 0; i < pixels; i++)
        for (int c = 0; c < 3; c++) {
            float level = vivid[i * 3 + c];
            level = level < 0 ? 0 : level > 1 ? 1 : level;
            out[i * 3 + c] = to_byte(255 * level * level * (3 - 2 * level));
        }
    free(balanced);
    free(vivid);
}
