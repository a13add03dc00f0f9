// What each image example defines. main.c reads a PNG file, calls the filter and writes the result.
#ifndef FILTER_H
#define FILTER_H

#include <stdint.h>
#include <stdlib.h>

// Of each pixel, interleaved: 1 for grey, or 3 for red, green and blue.
extern const int CHANNELS;

void filter(int width, int height, const uint8_t *in, uint8_t *out);

static inline int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

// The index of the pixel nearest to (x, y) in the image.
static inline int near(int width, int height, int x, int y)
{
    return clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1);
}

static inline uint8_t to_byte(float value)
{
    return value < 0 ? 0 : value > 255 ? 255 : (uint8_t)(value + 0.5f);
}

#endif
