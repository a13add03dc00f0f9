// What C means by narrow types, bools, maths calls and names that device languages reserve.
// targets: opencl cuda
#include "../exact_data.h"

DEFINE_DATA(long, longs, -50, 101)

#include <math.h>
#include <stdbool.h>

static void mix(int n, const signed char *half, const float *global, bool *local, int *float4,
                long *exp, bool kernel)
{
    for (int min = 0; min < n; min++) { /* accelerated */
        unsigned char uchar = (unsigned char)(half[min] * 3);
        local[min] = (bool)(global[min] / 4);
        float4[min] = (half[min] >> 2) + (uchar << 9) + half[min] / 7 + half[min] % 5 + local[min] +
                      abs(half[min]) / -2 + (kernel ? 1 : 0);
        exp[min] = lrintf(global[min] * 0.5f) + lround(global[min] * 0.5) +
                   (long)floor(global[min] / 3.0) + (isnan(global[min] / global[min]) != 0);
    }
}

// With a fused multiply-add, some products would fall into the next bin.
static void quantise(int n, const float *x, float scale, float offset, int *bin)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float place = x[i] * scale + offset;
        bin[i] = (int)place;
    }
}

int main(void)
{
    int n = 500;
    bool *flags = calloc(n, 1);
    int *numbers = ints(n);
    long *rounded = longs(n);
    mix(n, (signed char *)bytes(n), floats(n), flags, numbers, rounded, true);
    print_bytes("flags", (uint8_t *)flags, n);
    print_ints("numbers", numbers, n);
    print_longs("rounded", rounded, n);
    float *x = floats(n);
    for (int i = 0; i < n; i++)
        x[i] = (float)(i + 40) / 10 + (float)(next_random() >> 24);
    quantise(n, x, 10, -40, numbers);
    print_ints("bins", numbers, n);
    return 0;
}
