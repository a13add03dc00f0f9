// A pipeline inside a loop over planes: one kernel for each large plane, and two for all small ones.
// limit: launches <= 4
// limits hold on the CPU
#include "../exact_data.h"

// Each plane goes through all the stages, and lands upside down.
static void planes(int count, int w, int h, const float *in, float *out)
{
    float *across = malloc(w * h * sizeof *across);
    for (int plane = 0; plane < count; plane++) { /* accelerated */
        const float *from = in + plane * w * h;
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++)
                across[y * w + x] = from[y * w + x - (x > 0)] - from[y * w + x + (x < w - 1)];
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++)
                out[(plane * h + h - 1 - y) * w + x] =
                    across[(y - (y > 0)) * w + x] + across[y * w + x] * across[(y + (y < h - 1)) * w + x];
    }
    free(across);
}

int main(void)
{
    enum { W = 263, H = 197 };
    float *in = floats(2 * W * H), *out = floats(2 * W * H);
    planes(2, W, H, in, out);
    print_floats("large", out, 2 * W * H);
    planes(30, 5, 3, in, out);
    print_floats("small", out, 30 * 5 * 3);
    return 0;
}
