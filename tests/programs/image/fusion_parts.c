// Pipelines whose borders have loops of their own. Each runs as one kernel, at each of five sizes.
// limit: launches <= 15
// limits hold on the CPU
// disable: join-borders
#include "../exact_data.h"

#include <string.h>

static void soften(int w, int h, const float *in, float *out)
{
    float *across = malloc(w * h * sizeof *across), *down = malloc(w * h * sizeof *down);
    for (int y = 0; y < h; y++) { /* accelerated */
        across[y * w] = in[y * w] + 1;
        for (int x = 1; x < w - 1; x++)
            across[y * w + x] = in[y * w + x - 1] + 2 * in[y * w + x] - in[y * w + x + 1];
        across[y * w + w - 1] = in[y * w + w - 1] - 1;
    }
    for (int y = 1; y < h - 1; y++) /* accelerated */
        for (int x = 0; x < w; x++)
            down[y * w + x] = across[(y - 1) * w + x] - across[(y + 1) * w + x];
    for (int x = 0; x < w; x++) {
        down[(h - 1) * w + x] = across[(h - 1) * w + x];
        down[x] = -across[x];
    }
    for (int i = 0; i < w * h; i++)
        out[i] = in[i] + down[i];
    free(across);
    free(down);
}

static void copy_first(int w, int h, const float *in, float *out)
{
    float *blur = malloc(w * h * sizeof *blur);
    memcpy(blur, in, w * h * sizeof *blur);
    for (int y = 2; y < h - 2; y++) /* accelerated */
        for (int x = 2; x < w - 2; x++)
            blur[y * w + x] = in[(y - 2) * w + x] + in[(y + 2) * w + x + 2] - in[y * w + x - 2];
    memset(out, 0, w * h * sizeof *out);
    for (int y = 1; y < h - 1; y++) /* accelerated */
        for (int x = 1; x < w - 1; x++)
            if (blur[y * w + x] > blur[(y - 1) * w + x + 1])
                out[y * w + x] = blur[(y + 1) * w + x - 1];
    free(blur);
}

// The corners of the output are never written.
static void sides(int w, int h, const float *in, float *out)
{
    float rows[h][w];
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++)
            rows[y][x] = in[y * w + x] * in[y * w + (x ? x - 1 : 0)] + in[(y ? y - 1 : 0) * w + x];
    for (int y = 1; y < h - 1; y++) {
        out[y * w] = rows[y][0];
        for (int x = 0; x < w - 2; x++)
            out[y * w + x + 1] = rows[y - 1][x] + rows[y + 1][x + 2] + rows[y][x + 1];
    }
    for (int x = 1; x < w - 1; x++)
        out[x] = rows[0][x];
}

int main(void)
{
    const int sizes[][2] = {{131, 67}, {1, 1}, {2, 5}, {5, 2}, {70, 3}};
    for (int size = 0; size < 5; size++) {
        int w = sizes[size][0], h = sizes[size][1];
        float *in = floats(w * h), *out = floats(w * h);
        soften(w, h, in, out);
        print_floats("soften", out, w * h);
        sides(w, h, in, out);
        print_floats("sides", out, w * h);
        copy_first(w, h, in, out);
        print_floats("copy_first", out, w * h);
    }
    return 0;
}
