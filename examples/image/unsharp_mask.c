// Sharpens a colour image by adding back how far its brightness differs from a blurred copy.
#include "filter.h"

const int CHANNELS = 3;

static const float WEIGHTS[7] = {0.0366f, 0.1113f, 0.2167f, 0.2708f, 0.2167f, 0.1113f, 0.0366f};
static const float AMOUNT = 1.5f;

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    float *grey = malloc(sizeof *grey * width * height);
    float *across = malloc(sizeof *across * width * height);
    float *blurred = malloc(sizeof *blurred * width * height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const uint8_t *pixel = &in[(y * width + x) * 3];
            grey[y * width + x] = 0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2];
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int d = -3; d <= 3; d++)
                sum += WEIGHTS[d + 3] * grey[near(width, height, x + d, y)];
            across[y * width + x] = sum;
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int d = -3; d <= 3; d++)
                sum += WEIGHTS[d + 3] * across[near(width, height, x, y + d)];
            blurred[y * width + x] = sum;
        }
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int i = y * width + x;
            for (int c = 0; c < 3; c++)
                out[i * 3 + c] = to_byte(in[i * 3 + c] + AMOUNT * (grey[i] - blurred[i]));
        }
    free(grey);
    free(across);
    free(blurred);
}
