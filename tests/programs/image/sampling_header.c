// The border modes and samplers of heddle/image.h, in a rotation. The program also checks them
// against what they must give: the documented borders, and a ramp that interpolation keeps.
#include "../../../runtime/heddle/image.h"

#include <assert.h>
#include <stdio.h>

enum { WIDTH = 37, HEIGHT = 21, PITCH = 40 };

static float image[HEIGHT * PITCH], turned[3][HEIGHT * WIDTH];

static void turn(int w, int h, const float *in, float *linear, float *cubic, float *lanczos)
{
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++) {
            float u = 0.875f * x - 0.5f * y, v = 0.5f * x + 0.875f * y - 6;
            linear[y * w + x] = heddle_sample_bilinear(in, w, h, PITCH, u, v, HEDDLE_BORDER_CLAMP);
            cubic[y * w + x] = heddle_sample_bicubic(in, w, h, PITCH, u, v, HEDDLE_BORDER_MIRROR);
            lanczos[y * w + x] = heddle_sample_lanczos(in, w, h, PITCH, u, v, HEDDLE_BORDER_REPEAT);
        }
}

int main(void)
{
    static const float row[] = {1, 2, 3};
    static const float bordered[][7] = {
        {1, 1, 1, 2, 3, 3, 3}, {2, 1, 1, 2, 3, 3, 2}, {2, 3, 1, 2, 3, 1, 2}, {0, 0, 1, 2, 3, 0, 0}};
    for (int mode = HEDDLE_BORDER_CLAMP; mode <= HEDDLE_BORDER_ZERO; mode++)
        for (int x = -2; x < 5; x++)
            assert(heddle_pixel(row, 3, 1, 3, x, 0, mode) == bordered[mode][x + 2]);

    for (int i = 0; i < HEIGHT * PITCH; i++)
        image[i] = i % PITCH + 2 * (i / PITCH);
    assert(heddle_sample_nearest(image, WIDTH, HEIGHT, PITCH, 9.4f, 7.6f, 0) == 25);
    assert(heddle_sample_bilinear(image, WIDTH, HEIGHT, PITCH, 9.25f, 7.5f, 0) == 24.25f);
    assert(heddle_sample_bicubic(image, WIDTH, HEIGHT, PITCH, 9.25f, 7.5f, 0) == 24.25f);
    assert(fabsf(heddle_sample_lanczos(image, WIDTH, HEIGHT, PITCH, 9, 7.5f, 0) - 24) < 1e-4f);

    turn(WIDTH, HEIGHT, image, turned[0], turned[1], turned[2]);
    for (int i = 0; i < HEIGHT * WIDTH; i++)
        printf("%.5f %.5f %.5f\n", turned[0][i], turned[1][i], turned[2][i]);
    return 0;
}
