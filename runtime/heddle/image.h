/* Border modes and sampling for images, as plain inline C that any compiler accepts. An image is
 * `height` rows of `width` floats, each row `pitch` floats after the one before. Pixel (x, y) has
 * its centre at the coordinates (x, y). */
#ifndef HEDDLE_IMAGE_H
#define HEDDLE_IMAGE_H

#include <math.h>

/* What lies outside a row that holds `a b c`. */
typedef enum {
    HEDDLE_BORDER_CLAMP,  /* a a | a b c | c c */
    HEDDLE_BORDER_MIRROR, /* b a | a b c | c b */
    HEDDLE_BORDER_REPEAT, /* b c | a b c | a b */
    HEDDLE_BORDER_ZERO    /* 0 0 | a b c | 0 0 */
} HeddleBorder;

/* Each of these three brings any position into 0 to length - 1. */
static inline int heddle_clamp(int position, int length)
{
    return position < 0 ? 0 : position > length - 1 ? length - 1 : position;
}

static inline int heddle_repeat(int position, int length)
{
    return (position % length + length) % length;
}

static inline int heddle_mirror(int position, int length)
{
    int folded = heddle_repeat(position, 2 * length);
    return folded < length ? folded : 2 * length - 1 - folded;
}

static inline float heddle_pixel_or(const float *image, int width, int height, int pitch, int x,
                                    int y, float outside)
{
    return x >= 0 && x < width && y >= 0 && y < height ? image[(long)y * pitch + x] : outside;
}

static inline float heddle_pixel(const float *image, int width, int height, int pitch, int x, int y,
                                 HeddleBorder border)
{
    if (border == HEDDLE_BORDER_CLAMP)
        return image[(long)heddle_clamp(y, height) * pitch + heddle_clamp(x, width)];
    if (border == HEDDLE_BORDER_MIRROR)
        return image[(long)heddle_mirror(y, height) * pitch + heddle_mirror(x, width)];
    if (border == HEDDLE_BORDER_REPEAT)
        return image[(long)heddle_repeat(y, height) * pitch + heddle_repeat(x, width)];
    return heddle_pixel_or(image, width, height, pitch, x, y, 0);
}

static inline float heddle_sample_nearest(const float *image, int width, int height, int pitch,
                                          float x, float y, HeddleBorder border)
{
    int column = (int)floorf(x + 0.5f), row = (int)floorf(y + 0.5f);
    return heddle_pixel(image, width, height, pitch, column, row, border);
}

/* The weight of a pixel at a distance below `radius`: linear for 1, Catmull-Rom for 2, and Lanczos
 * for 3. */
static inline float heddle_sample_weight(int radius, float distance)
{
    float t = fabsf(distance), angle = 3.14159265f * t;
    if (radius == 1)
        return 1 - t;
    if (radius == 2)
        return t < 1 ? (1.5f * t - 2.5f) * t * t + 1 : ((2.5f - 0.5f * t) * t - 4) * t + 2;
    return t < 1e-4f ? 1 : 3 * sinf(angle) * sinf(angle / 3) / (angle * angle);
}

static inline float heddle_sample_window(const float *image, int width, int height, int pitch,
                                         float x, float y, HeddleBorder border, int radius)
{
    int left = (int)floorf(x), top = (int)floorf(y);
    float sum = 0, weights = 0;
    for (int down = 1 - radius; down <= radius; down++) {
        float row_weight = heddle_sample_weight(radius, y - (float)(top + down));
        for (int across = 1 - radius; across <= radius; across++) {
            float weight = row_weight * heddle_sample_weight(radius, x - (float)(left + across));
            sum += weight *
                   heddle_pixel(image, width, height, pitch, left + across, top + down, border);
            weights += weight;
        }
    }
    return sum / weights;
}

static inline float heddle_sample_bilinear(const float *image, int width, int height, int pitch,
                                           float x, float y, HeddleBorder border)
{
    return heddle_sample_window(image, width, height, pitch, x, y, border, 1);
}

static inline float heddle_sample_bicubic(const float *image, int width, int height, int pitch,
                                          float x, float y, HeddleBorder border)
{
    return heddle_sample_window(image, width, height, pitch, x, y, border, 2);
}

static inline float heddle_sample_lanczos(const float *image, int width, int height, int pitch,
                                          float x, float y, HeddleBorder border)
{
    return heddle_sample_window(image, width, height, pitch, x, y, border, 3);
}

#endif
