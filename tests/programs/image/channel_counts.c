// Filters whose number of channels is known only at run time, and chroma that pairs of pixels share.
// disable: channel-versions
#include "../exact_data.h"

typedef struct {
    int width, height, channels;
    uint8_t *pixels;
} Image;

static void smooth(const Image *in, uint8_t *out)
{
    int w = in->width, h = in->height;
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++)
            for (int c = 0; c < in->channels; c++) {
                int left = x > 0 ? x - 1 : 0;
                out[(y * w + x) * in->channels + c] = (in->pixels[(y * w + x) * in->channels + c] +
                                                       in->pixels[(y * w + left) * in->channels + c]) / 2;
            }
}

static void pairs(int n, const uint8_t *in, uint8_t *out)
{
    for (unsigned i = 0; i < (unsigned)n; i++) /* accelerated */
        out[i] = in[i & ~1u] - in[i | 1] + 3 * in[i ^ 3];
}

int main(void)
{
    enum { W = 38, H = 10, MOST = 5 };
    static uint8_t pixels[W * H * MOST], out[W * H * MOST];
    for (int i = 0; i < W * H * MOST; i++)
        pixels[i] = next_random() >> 8;
    for (int channels = 0; channels <= MOST; channels++) {
        smooth(&(Image){W, H, channels, pixels}, out);
        pairs(W * H * channels / 4, pixels, out);
        unsigned hash = 0;
        for (int i = 0; i < W * H * MOST; i++)
            hash = hash * 31 + out[i];
        printf("%u\n", hash);
    }
    return 0;
}
