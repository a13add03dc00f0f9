// Pipelines whose borders have loops of their own. The marked ones run as one kernel, at each of
// five sizes.
// limit: launches <= 20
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

// One loop copies all four sides, so it does not matter which of them a corner comes from.
static void copied_frame(int n, const float *in, float *out)
{
    float t[n][n];
    for (int y = 1; y < n - 1; y++) /* accelerated */
        for (int x = 1; x < n - 1; x++)
            t[y][x] = in[(y - 1) * n + x] + in[(y + 1) * n + x];
    for (int i = 0; i < n; i++) {
        t[0][i] = in[i];
        t[n - 1][i] = in[(n - 1) * n + i];
        t[i][0] = in[i * n];
        t[i][n - 1] = in[i * n + n - 1];
    }
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            out[y * n + x] = t[y - 1][x + 1] + 2 * t[y + 1][x - 1];
}

// The top row is the last to reach its right corner, though it comes first in the text.
static void painted_frame(int n, const float *in, float *out)
{
    float t[n][n];
    for (int y = 1; y < n; y++)
        for (int x = 0; x < n - 1; x++)
            t[y][x] = in[(y - 1) * n + x] + in[y * n + x + 1];
    for (int i = 0; i < n; i++) {
        t[0][i] = 100;
        t[i][n - 1] = 200;
    }
    for (int y = 1; y < n; y++)
        for (int x = 0; x < n - 1; x++)
            out[y * n + x] = t[y - 1][x + 1] + t[y][x];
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
        int n = w < h ? w : h;
        copied_frame(n, in, out);
        print_floats("copied_frame", out, n * n);
        painted_frame(n, in, out);
        print_floats("painted_frame", out, n * n);
    }
    return 0;
}
