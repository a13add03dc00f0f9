// Subscripts that the inspector can bound from the ends of their loops, and some that it cannot.
#include "../exact_data.h"

static int clamp(int value, int count)
{
    return value < 0 ? 0 : value >= count ? count - 1 : value;
}

static void resize(int width, int height, float scale, const float *in, float *out)
{
    for (int y = 0; y < height; y++) /* accelerated */
        for (int x = 0; x < width; x++) {
            int row = (int)(y * fabsf(scale)), column = (int)floorf(x * scale + 0.25f);
            out[y * width + x] = in[row * width + clamp(column + 1, width)];
        }
}

static void embed(int n, int length, const uint8_t *tokens, const float *table, float *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int c = 0; c < length; c++)
            out[i * length + c] = table[(int)(tokens[i] * 0.5f) * length + c];
}

// These reach farthest in the middle.
static void bend(int n, float scale, const float *in, float *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = in[(int)(i * scale * (n - 1 - i))];
    fflush(stdout);
    for (int i = 0; i < n; i++) { /* accelerated */
        int at = (int)(i * scale * 8);
        out[i] += in[at > 50 ? 0 : at];
    }
}

// Every fourth double: the stores are shuffled into place and masked.
static void quarter(int n, double *a)
{
    for (int i = 0; i < n; i += 4) /* accelerated */
        a[i] = 3 * a[i] + i;
}

// The last loop is a serial kernel, which gcc 12 once took for one that stores nothing.
static void fold_down(int steps, int n, int m, float *a)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) /* accelerated */
            a[i] = a[i] + t;
        for (int j = 0; j < m; j++)
            a[j] = (a[j] + a[4 * j + 2]) * 0.5f;
    }
}

int main(void)
{
    enum { W = 61, H = 17 };
    float *in = floats(W * H), *out = floats(W * H);
    const float scales[] = {0.375f, -0.5f, 1};
    for (int k = 0; k < COUNT(scales); k++) {
        resize(W, H, scales[k], in, out);
        print_floats("resized", out, W * H);
    }
    embed(W, 7, bytes(W), floats(128 * 7), out);
    bend(W, 0.25f, in, out + 7 * W);
    print_floats("gathered", out, W * H);
    fold_down(2, W * H, W, out);
    print_floats("folded", out, W * H);
    double *a = doubles(W * H);
    quarter(W * H, a);
    print_doubles("quarter", a, W * H);
    return 0;
}
