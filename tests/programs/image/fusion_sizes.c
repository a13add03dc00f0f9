// Stages fuse into one kernel where they differ in size or in channels. Four patterns run on each
// of three sizes.
// limit: launches <= 12
// limits hold on the CPU
#include "../exact_data.h"

#define EACH(h, w) for (int y = 0; y < (h); y++) for (int x = 0; x < (w); x++)

static int clamp(int v, int n)
{
    return v < 0 ? 0 : v >= n ? n - 1 : v;
}

static void shrink(int w, int h, const int *fine, int *coarse)
{
    EACH((h + 1) / 2, (w + 1) / 2) /* accelerated */
        coarse[y * ((w + 1) / 2) + x] = fine[clamp(2 * y - 1, h) * w + 2 * x] +
                                        2 * fine[2 * y * w + clamp(2 * x + 1, w)];
}

// It calls itself for the next level, and the last level ends that.
static void sharpen(int levels, int w, int h, const int *in, int *out)
{
    if (levels == 0) {
        for (int i = 0; i < w * h; i++)
            out[i] = in[i] / 3;
        return;
    }
    int cw = (w + 1) / 2, ch = (h + 1) / 2;
    int *small = malloc(cw * ch * sizeof *small), *sharp = malloc(cw * ch * sizeof *sharp);
    shrink(w, h, in, small);
    sharpen(levels - 1, cw, ch, small, sharp);
    EACH(h, w) /* accelerated */
        out[y * w + x] = in[y * w + x] - small[y / 2 * cw + x / 2] +
                         sharp[clamp((y + 1) / 2, ch) * cw + clamp(x / 2 + (x & 1 ? 1 : -1), cw)];
    free(small);
    free(sharp);
}

static void pyramid(int w, int h, const uint8_t *in, uint8_t *out)
{
    int image[w * h], result[w * h];
    for (int i = 0; i < w * h; i++) /* accelerated */
        image[i] = in[i];
    sharpen(2, w, h, image, result);
    for (int i = 0; i < w * h; i++) /* accelerated */
        out[i] = result[i];
}

static void stretch_to_stencil(int w, int h, const uint8_t *in, uint8_t *out)
{
    int16_t edges[w * h];
    EACH(h, w) /* accelerated */
        edges[y * w + x] = in[y * w + clamp(x + 1, w)] - in[clamp(y - 1, h) * w + x];
    EACH(h, 3 * w) /* accelerated */
        out[y * 3 * w + x] = edges[y * w + x / 3] * (x % 3) + edges[clamp(y + 1, h) * w + x / 3];
}

static void channels_to_flat(int w, int h, const uint8_t *in, uint8_t *out)
{
    uint8_t blurred[3 * w * h];
    EACH(h, w) /* accelerated */
        for (int c = 0; c < 3; c++)
            blurred[3 * (y * w + x) + c] =
                (in[3 * (clamp(y - 1, h) * w + x) + c] + in[3 * (y * w + clamp(x + 1, w)) + c]) / 2;
    for (int i = 0; i < 3 * w * h; i++) /* accelerated */
        out[i] = clamp(2 * in[i] - blurred[i], 256);
}

static void mixed_channels(int w, int h, const uint8_t *in, uint8_t *out)
{
    float scaled[3 * w * h], mixed[3 * w * h];
    for (int i = 0; i < w * h; i++) /* accelerated */
        for (int c = 0; c < 3; c++)
            scaled[3 * i + c] = 0.37f * (c + 1) * in[3 * i + c];
    for (int i = 0; i < w * h; i++) { /* accelerated */
        float grey = 0.3f * scaled[3 * i] + 0.6f * scaled[3 * i + 1] + 0.1f * scaled[3 * i + 2];
        for (int c = 0; c < 3; c++)
            mixed[3 * i + c] = grey + 2.1f * (scaled[3 * i + c] - grey);
    }
    for (int i = 0; i < w * h; i++) /* accelerated */
        for (int c = 0; c < 3; c++) {
            float value = mixed[3 * i + 2 - c];
            out[3 * i + c] = value < 0 ? 0 : value > 255 ? 255 : (uint8_t)(value + 0.5f);
        }
}

static void run(int w, int h)
{
    uint8_t *grey = bytes(w * h), *colours = bytes(3 * w * h), *out = bytes(3 * w * h);
    pyramid(w, h, grey, out);
    print_bytes("pyramid", out, 3 * w * h);
    stretch_to_stencil(w, h, grey, out);
    print_bytes("stretched", out, 3 * w * h);
    channels_to_flat(w, h, colours, out);
    print_bytes("flat", out, 3 * w * h);
    mixed_channels(w, h, colours, out);
    print_bytes("mixed", out, 3 * w * h);
}

int main(void)
{
    run(1, 1);
    run(67, 37);
    run(2051, 3);
    return 0;
}
