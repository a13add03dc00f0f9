// Each mix of producers and consumers that share an input becomes one kernel, as does a sum or a
// product with its neighbours. Ten patterns run on each of two sizes; a GPU ends the larger sum with a
// launch of its own.
// limit: launches <= 21
// limits hold on the CPU
// targets: cpu cuda
#include "../exact_data.h"

#define EACH_PIXEL for (int y = 0; y < h; y++) for (int x = 0; x < w; x++)
#define POINT(image) (image[y * w + x] * image[y * w + x] % 23)
#define STENCIL(image)                                                                             \
    (image[(y > 0 ? y - 1 : 0) * w + x] - 2 * image[y * w + (x < w - 1 ? x + 1 : x)] +             \
     image[y * w + x] % 7)

static void points_to_stencil(int w, int h, const int *in, int *out)
{
    int a[w * h], b[w * h];
    EACH_PIXEL a[y * w + x] = POINT(in); /* accelerated */
    EACH_PIXEL b[y * w + x] = POINT(in) / 3; /* accelerated */
    EACH_PIXEL out[y * w + x] = STENCIL(a) * STENCIL(b); /* accelerated */
}

static void points_to_point(int w, int h, const int *in, int *out)
{
    int a[w * h], b[w * h];
    EACH_PIXEL a[y * w + x] = POINT(in); /* accelerated */
    EACH_PIXEL b[y * w + x] = POINT(in) / 3; /* accelerated */
    EACH_PIXEL out[y * w + x] = POINT(a) - POINT(b); /* accelerated */
}

static void mixed_to_stencil(int w, int h, const int *in, int *out)
{
    int a[w * h], b[w * h];
    EACH_PIXEL a[y * w + x] = POINT(in); /* accelerated */
    EACH_PIXEL b[y * w + x] = STENCIL(in); /* accelerated */
    EACH_PIXEL out[y * w + x] = STENCIL(a) * STENCIL(b); /* accelerated */
}

static void mixed_to_point(int w, int h, const int *in, int *out)
{
    int a[w * h], b[w * h];
    EACH_PIXEL a[y * w + x] = POINT(in); /* accelerated */
    EACH_PIXEL b[y * w + x] = STENCIL(in); /* accelerated */
    EACH_PIXEL out[y * w + x] = POINT(a) - POINT(b); /* accelerated */
}

static void stencils_to_stencil(int w, int h, const int *in, int *out)
{
    int a[w * h], b[w * h];
    EACH_PIXEL a[y * w + x] = STENCIL(in); /* accelerated */
    EACH_PIXEL b[y * w + x] = STENCIL(in) / 3; /* accelerated */
    EACH_PIXEL out[y * w + x] = STENCIL(a) * STENCIL(b); /* accelerated */
}

static void stencils_to_point(int w, int h, const int *in, int *out)
{
    int a[w * h], b[w * h];
    EACH_PIXEL a[y * w + x] = STENCIL(in); /* accelerated */
    EACH_PIXEL b[y * w + x] = STENCIL(in) / 3; /* accelerated */
    EACH_PIXEL out[y * w + x] = POINT(a) - POINT(b); /* accelerated */
}

static void stencil_to_point(int w, int h, const int *in, int *out)
{
    int a[w * h];
    EACH_PIXEL a[y * w + x] = STENCIL(in); /* accelerated */
    EACH_PIXEL out[y * w + x] = POINT(a); /* accelerated */
}

static void siblings(int w, int h, const int *in, int *first, int *second)
{
    EACH_PIXEL first[y * w + x] = STENCIL(in); /* accelerated */
    EACH_PIXEL second[y * w + x] = POINT(in); /* accelerated */
}

static int stencil_to_sum(int w, int h, const int *in)
{
    int a[w * h], sum = 0;
    EACH_PIXEL a[y * w + x] = STENCIL(in); /* accelerated */
    EACH_PIXEL sum += POINT(a); /* accelerated */
    return sum;
}

static void around_a_product(int w, int h, const int *in, const int *weights, int *out)
{
    int a[w * h], product[w * h];
    EACH_PIXEL a[y * w + x] = in[y * w + x] + 1; /* accelerated */
    EACH_PIXEL { /* accelerated */
        int sum = 0;
        for (int k = 0; k < w; k++)
            sum += a[y * w + k] * weights[k * w + x];
        product[y * w + x] = sum;
    }
    EACH_PIXEL out[y * w + x] = product[y * w + x] > 0 ? product[y * w + x] : 0; /* accelerated */
}

static void run(int w, int h)
{
    static void (*const PATTERNS[])(int, int, const int *, int *) = {
        points_to_stencil,   points_to_point,   mixed_to_stencil, mixed_to_point,
        stencils_to_stencil, stencils_to_point, stencil_to_point};
    int *in = ints(w * h), *out = ints(w * h), *other = ints(w * h);
    for (int index = 0; index < COUNT(PATTERNS); index++) {
        PATTERNS[index](w, h, in, out);
        print_ints("pattern", out, w * h);
    }
    siblings(w, h, in, out, other);
    print_ints("first", out, w * h);
    print_ints("second", other, w * h);
    printf("%d\n", stencil_to_sum(w, h, in));
    around_a_product(w, h, in, ints(w * w), out);
    print_ints("product", out, w * h);
}

int main(void)
{
    run(1, 1);
    run(66, 33);
    return 0;
}
