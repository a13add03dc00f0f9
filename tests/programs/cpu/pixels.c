// What images ask of vector lanes: interleaved fields, bytes, saturation, periods, tables and
// windows that are sorted or cut off.
// targets: cpu
// strict
// disable: cpu-phases,tabulate,registers,cpu-gather,cpu-shuffle,cpu-narrow
#include "../exact_data.h"

typedef struct {
    uint8_t red, green, blue, alpha;
} Colour;

static void swap_in_place(int n, uint8_t *pixels)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        uint8_t red = pixels[3 * i];
        pixels[3 * i] = pixels[3 * i + 2];
        pixels[3 * i + 1] += pixels[3 * i] / 2;
        pixels[3 * i + 2] = red;
    }
}

// Green and alpha are never touched, nor is anything past the last blue.
static void some_fields(int n, const float *gains, Colour *colours)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float value = colours[i].red * gains[2 * i] + 0.25f;
        colours[i].red = value < 0 ? 0 : value > 255 ? 255 : (uint8_t)(value + 0.5f);
        if (value > 100)
            colours[i].blue = 255 - colours[i].blue;
    }
}

static void complex_product(int n, const double *a, double *b)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        double real = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
        b[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
        b[2 * i] = real;
    }
}

static void every_fourth(int n, const double *in, double *out)
{
    for (int i = 0; i < n; i += 4) /* accelerated */
        out[i] = 0.5 * in[i];
}

static void in_bytes(int n, const uint8_t *a, const int8_t *b, uint8_t *out)
{
    for (int i = 1; i < n; i++) { /* accelerated */
        int darker = a[i - 1] <= a[i] ? a[i - 1] : a[i];
        out[i] = b[i] < -5 ? darker - b[i] : darker ^ 0x5a;
    }
}

// C rounds towards zero, also where the counter is negative.
static void periods(int n, const int16_t *in, int16_t *out)
{
    for (int x = -n / 2; x < n / 2; x++) /* accelerated */
        out[x] = in[(x - 1) / 2] * (x % 2) + in[x >> 2] * (x & 3);
}

static void gamma_in_place(int n, float gamma, uint8_t *pixels)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float level = pixels[i] / 255.0f;
        pixels[i] /= 2;
        pixels[i] = (int)(127 * powf(level, gamma)) + (int)(127 * powf(pixels[i] / 255.0f, gamma));
    }
}

static void optional_mask(int n, int has_mask, const uint8_t *mask, float *levels)
{
    for (int i = 0; i < n; i++) /* accelerated */
        levels[i] *= has_mask ? powf(mask[i] / 255.0f, 2.2f) : 0.5f;
}

static void weights_of_differences(int n, const uint8_t *in, int *out)
{
    for (int i = 2; i < n - 2; i++) { /* accelerated */
        float sum = 0;
        for (int d = -2; d <= 2; d++) {
            float difference = in[i + d] - in[i];
            sum += in[i + d] > 9 ? expf(-0.3f * d * d - 1e-4f * difference * difference) : 0;
        }
        out[i] = 1e6f * sum;
    }
}

// The products are rounded by themselves, though another kernel makes integers of them.
static void rounded_later(int n, const uint8_t *in, float *levels, int *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        levels[i] = 0.1f * in[i] - 12.7f;
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = 1e7f * levels[n - 1 - i];
}

static void insertion_median(int n, const uint8_t *in, uint8_t *out)
{
    for (int i = 2; i < n - 2; i++) { /* accelerated */
        uint8_t window[5];
        for (int k = 0; k < 5; k++) {
            int value = in[i + k - 2], j = k;
            for (; j > 0; j--) {
                if (window[j - 1] <= value)
                    break;
                window[j] = window[j - 1];
            }
            window[j] = value;
        }
        out[i] = window[2] - window[4];
    }
}

static void swapped_median(int n, const float *in, float *out)
{
    for (int i = 1; i < n - 2; i++) { /* accelerated */
        float window[4] = {in[i - 1], in[i], in[i + 1], in[i + 2]};
        for (int a = 0; a < 4; a++)
            for (int b = a + 1; b < 4; b++)
                if (window[b] < window[a]) {
                    float held = window[a];
                    window[a] = window[b];
                    window[b] = held;
                }
        out[i] = window[1] + 2 * window[2];
    }
}

// The window is cut off at the ends.
static void dilate(int n, const uint8_t *in, uint8_t *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int most = 0;
        for (int d = -3; d <= 2; d++) {
            if (i + d < 0 || i + d >= n)
                continue;
            if (in[i + d] > most)
                most = in[i + d];
        }
        out[i] = most;
    }
}

static void run(int n)
{
    uint8_t *pixels = bytes(3 * n), *out = bytes(n);
    swap_in_place(n, pixels);
    print_bytes("swapped", pixels, 3 * n);
    Colour *colours = bytes(4 * n - 1);
    some_fields(n, floats(2 * n - 1), colours);
    print_bytes("fields", colours, 4 * n - 1);
    double *numbers = doubles(2 * n);
    complex_product(n, doubles(2 * n), numbers);
    print_doubles("complex", numbers, 2 * n);
    every_fourth(2 * n, doubles(2 * n), numbers);
    print_doubles("every fourth", numbers, 2 * n);
    in_bytes(n, bytes(n), bytes(n), out);
    print_bytes("bytes", out, n);
    int16_t *wave = shorts(n);
    periods(n, (int16_t *)shorts(n) + n / 2, wave + n / 2);
    print_shorts("periods", wave, n);
    gamma_in_place(n, 2.2f, out);
    print_bytes("gamma", out, n);
    int *sums = ints(n);
    weights_of_differences(n, bytes(n), sums);
    print_ints("weights", sums, n);
    rounded_later(n, bytes(n), floats(n), sums);
    print_ints("rounded", sums, n);
    insertion_median(n, bytes(n), out);
    print_bytes("inserted", out, n);
    float *levels = floats(n), *medians = floats(n);
    optional_mask(n, 0, NULL, levels);
    levels[n / 2] = NAN;
    swapped_median(n, levels, medians);
    print_floats("swapped", medians, n);
    dilate(n, bytes(n), out);
    print_bytes("dilated", out, n);
}

int main(void)
{
    static const int SIZES[] = {5, 16, 33, 64, 131, 1031};
    for (int index = 0; index < COUNT(SIZES); index++)
        run(SIZES[index]);
    return 0;
}
