// The stages of a pipeline are functions, and the arrays between them are temporaries.
// limit: launches <= 1
#include "../exact_data.h"

static void brighten(int width, int height, const float *in, float *out)
{
    for (int y = 0; y < height; y++) /* accelerated */
        for (int x = 0; x < width; x++)
            out[y * width + x] = 2 * in[y * width + x] + y;
}

static void square(int count, const float *in, float *out)
{
    for (int i = 0; i < count; i++) /* accelerated */
        out[i] = in[i] * in[i];
}

static void develop(int width, int height, const float *in, float *out)
{
    int count = width * height;
    float *bright = malloc(count * sizeof *bright);
    brighten(width, height, in, bright);
    square(count, bright, out);
    free(bright);
}

int main(void)
{
    float *out = floats(61 * 47);
    develop(61, 47, floats(61 * 47), out);
    print_floats("out", out, 61 * 47);
    return 0;
}
