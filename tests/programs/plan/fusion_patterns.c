// Each pattern of producers and consumers becomes one kernel, and keeps the source's borders even
// in images smaller than the window. Seven patterns run on each of three sizes.
// limit: launches <= 21
// limits hold on the CPU
// disable: fuse-tiles
#include "../exact_data.h"

#define EACH_PIXEL for (int y = 0; y < h; y++) for (int x = 0; x < w; x++)

static int clamp(int v, int n)
{
    return v < 0 ? 0 : v >= n ? n - 1 : v;
}

static int mirror(int v, int n)
{
    return v < 0 ? -v - 1 : v >= n ? 2 * n - 1 - v : v;
}

static int cross(const int *image, int w, int h, int x, int y)
{
    return image[clamp(y - 1, h) * w + x] + 2 * image[y * w + clamp(x + 2, w)] -
           3 * image[mirror(y + 1, h) * w + mirror(x - 1, w)];
}

static void point_to_stencil(int w, int h, const int *in, int *out)
{
    int squared[w * h];
    EACH_PIXEL /* accelerated */
        squared[y * w + x] = in[y * w + x] * in[y * w + x] % 97;
    EACH_PIXEL /* accelerated */
        out[y * w + x] = cross(squared, w, h, x, y);
}

static void stencil_chain(int w, int h, const int *in, int *out)
{
    int first[w * h], second[w * h];
    EACH_PIXEL /* accelerated */
        first[y * w + x] = cross(in, w, h, x, y);
    EACH_PIXEL /* accelerated */
        second[y * w + x] = cross(first, w, h, x, y);
    EACH_PIXEL /* accelerated */
        out[y * w + x] = cross(second, w, h, x, y);
}

static void diamond(int w, int h, const int *in, int *out)
{
    int blurred[w * h], doubled[w * h];
    EACH_PIXEL /* accelerated */
        blurred[y * w + x] = cross(in, w, h, x, y);
    EACH_PIXEL /* accelerated */
        doubled[y * w + x] = 2 * in[y * w + x] + 1;
    EACH_PIXEL /* accelerated */
        out[y * w + x] = cross(blurred, w, h, x, y) - cross(doubled, w, h, x, y) + in[y * w + x];
}

// The caller sees the intermediate image too.
static void two_outputs(int w, int h, const int *in, int *middle, int *out)
{
    EACH_PIXEL /* accelerated */
        middle[y * w + x] = cross(in, w, h, x, y);
    EACH_PIXEL /* accelerated */
        out[y * w + x] = cross(middle, w, h, x, y);
}

static void point_to_shrink(int w, int h, const int *in, int *out)
{
    int scaled[w * h];
    EACH_PIXEL /* accelerated */
        scaled[y * w + x] = 3 * in[y * w + x];
    for (int y = 0; 2 * y < h; y++) /* accelerated */
        for (int x = 0; 2 * x < w; x++)
            out[y * w + x] = scaled[2 * y * w + 2 * x];
}

static void interleaved(int w, int h, const int *in, int *out)
{
    int across[3 * w * h];
    EACH_PIXEL /* accelerated */
        for (int c = 0; c < 3; c++)
            across[(y * w + x) * 3 + c] =
                in[(y * w + clamp(x - 1, w)) * 3 + c] + 2 * in[(y * w + clamp(x + 1, w)) * 3 + c] +
                in[(y * w + x) * 3 + c];
    EACH_PIXEL /* accelerated */
        for (int c = 0; c < 3; c++)
            out[(y * w + x) * 3 + c] = across[(clamp(y - 1, h) * w + clamp(x + 1, w)) * 3 + c] +
                                       3 * across[(clamp(y + 1, h) * w + clamp(x - 1, w)) * 3 + c] -
                                       across[(y * w + x) * 3 + 2 - c];
}

// The data picks the branch that fills the temporary, and the output is summed in place.
static void branches_to_sum(int w, int h, const int *in, int *out)
{
    int marked[w * h];
    EACH_PIXEL { /* accelerated */
        if (in[y * w + x] > 20)
            marked[y * w + x] = in[y * w + x] / 3;
        else if (in[y * w + x] < -20)
            marked[y * w + x] = 7;
        else
            marked[y * w + x] = 0;
    }
    EACH_PIXEL /* accelerated */
        for (int d = -2; d <= 2; d++)
            out[y * w + x] += marked[clamp(y + d, h) * w + clamp(x - d, w)];
}

static void run(int w, int h)
{
    int *in = ints(w * h), *middle = ints(w * h), *out = ints(w * h);
    point_to_stencil(w, h, in, out);
    print_ints("point to stencil", out, w * h);
    stencil_chain(w, h, in, out);
    print_ints("chain", out, w * h);
    diamond(w, h, in, out);
    print_ints("diamond", out, w * h);
    two_outputs(w, h, in, middle, out);
    print_ints("middle", middle, w * h);
    print_ints("two outputs", out, w * h);
    point_to_shrink(w, h, in, out);
    print_ints("shrunk", out, w * h);
    branches_to_sum(w, h, in, out);
    print_ints("branches", out, w * h);
    int *colours = ints(3 * w * h);
    interleaved(w, h, ints(3 * w * h), colours);
    print_ints("interleaved", colours, 3 * w * h);
}

int main(void)
{
    run(1, 1);
    run(65, 33);
    run(515, 3);
    return 0;
}
