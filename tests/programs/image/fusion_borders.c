// Stages fuse into one kernel whatever lies past the border: the image's other side, its mirror
// image, or what calloc or an earlier loop left. Six patterns run on each of three sizes,
// but three have nothing to do on the smallest.
// limit: launches <= 15
// limits hold on the CPU
#include "../exact_data.h"

#define EACH_PIXEL for (int y = 0; y < h; y++) for (int x = 0; x < w; x++)
#define EACH_INNER_PIXEL for (int y = 1; y < h - 1; y++) for (int x = 1; x < w - 1; x++)

static int repeat(int v, int n)
{
    return (v % n + n) % n;
}

static int mirror(int v, int n)
{
    v = repeat(v, 2 * n);
    return v < n ? v : 2 * n - 1 - v;
}

static void wrapped(int w, int h, const int *in, int *out)
{
    int across[w * h];
    EACH_PIXEL /* accelerated */
        across[y * w + x] = in[y * w + (x + w - 1) % w] + 3 * in[y * w + (x + 1) % w];
    EACH_PIXEL /* accelerated */
        out[y * w + x] = across[repeat(y - 2, h) * w + (x + 1 < w ? x + 1 : 0)] -
                         2 * across[(y == h - 1 ? 0 : y + 1) * w + (x > 0 ? x - 1 : 0)];
}

static void mirrored(int w, int h, const int *in, int *out)
{
    int across[w * h];
    EACH_PIXEL /* accelerated */
        across[y * w + x] = in[y * w + mirror(x - 2, w)] + 3 * in[y * w + x];
    EACH_PIXEL /* accelerated */
        out[y * w + x] = across[mirror(y - 2, h) * w + x] - 2 * across[y * w + mirror(x + 3, w)];
}

static void zeroed(int w, int h, const int *in, int *out)
{
    int *edges = calloc(w * h, sizeof *edges);
    EACH_INNER_PIXEL /* accelerated */
        if (in[y * w + x] > -20)
            edges[y * w + x] += in[(y - 1) * w + x] - in[y * w + x + 1];
    EACH_INNER_PIXEL /* accelerated */
        out[y * w + x] = edges[(y - 1) * w + x - 1] + 2 * edges[(y + 1) * w + x + 1];
    free(edges);
}

static void filled(int w, int h, const int *in, int *out)
{
    int edges[w * h];
    for (int i = 0; i < w * h; i++)
        edges[i] = 7;
    EACH_INNER_PIXEL /* accelerated */
        edges[y * w + x] = in[(y - 1) * w + x] - in[y * w + x + 1];
    for (int y = 0; y < h - 1; y++) /* accelerated */
        for (int x = 1; x < w; x++)
            out[y * w + x] = edges[y * w + x - 1] + 2 * edges[(y + 1) * w + x];
}

// Its values fit 16-bit lanes only by what the first stage can store.
static void cleared(int w, int h, const uint8_t *in, uint8_t *out)
{
    int16_t *sums = malloc(sizeof *sums * w * h);
    memset(sums, 0, sizeof *sums * w * h);
    EACH_INNER_PIXEL /* accelerated */
        sums[y * w + x] = 31 * in[y * w + x - 1] - 32 * in[y * w + x + 1];
    EACH_INNER_PIXEL /* accelerated */
        out[y * w + x] = (sums[(y - 1) * w + x] + 3 * sums[(y + 1) * w + x - 1]) / 5;
    free(sums);
}

// The first pass sums in place.
static void any_radius(int w, int h, int radius, const int *mask, const int *in, int *out)
{
    int across[w * h];
    EACH_PIXEL { /* accelerated */
        across[y * w + x] = 0;
        for (int d = -radius; d <= radius; d++)
            if (x + d >= 0 && x + d < w)
                across[y * w + x] += mask[d + radius] * in[y * w + x + d];
    }
    EACH_PIXEL { /* accelerated */
        int sum = 0;
        for (int v = y - radius; v <= y + radius; v++)
            sum += across[(v < 0 ? 0 : v >= h ? h - 1 : v) * w + x];
        out[y * w + x] = sum;
    }
}

static void run(int w, int h, int radius)
{
    int *in = ints(w * h), *out = ints(w * h);
    wrapped(w, h, in, out);
    print_ints("wrapped", out, w * h);
    mirrored(w, h, in, out);
    print_ints("mirrored", out, w * h);
    zeroed(w, h, in, out);
    print_ints("zeroed", out, w * h);
    filled(w, h, in, out);
    print_ints("filled", out, w * h);
    uint8_t *pixels = bytes(w * h);
    cleared(w, h, bytes(w * h), pixels);
    print_bytes("cleared", pixels, w * h);
    any_radius(w, h, radius, ints(2 * radius + 1), in, out);
    print_ints("any radius", out, w * h);
}

int main(void)
{
    run(1, 1, 2);
    run(67, 35, 4);
    run(1030, 3, 0);
    return 0;
}
