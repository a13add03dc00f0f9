// Loops whose lanes disagree: on conditions, on when to stop, and on where they load and store.
// targets: cpu
#include "../exact_data.h"

// `rare` is NULL where no element is 4, and no lane may divide by a zero.
static void guarded_work(int n, const int *a, const float *b, const float *rare, float *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float value = b[i];
        if (a[i] != 0 && 100 / a[i] > 3)
            value += i;
        else if (b[i] < 0)
            continue;
        out[i] = b[i] == 4 ? rare[0] : fabsf(value) + floorf(b[i] / 4) + sqrtf(value * value);
    }
}

static void steps_to_one(int n, const int *start, int *steps)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int value = abs(start[i]) + 1, count = 0;
        while (value != 1) {
            if (value % 2 == 0) {
                value /= 2;
            } else {
                if (value > 500)
                    break;
                value = 3 * value + 1;
            }
            count++;
        }
        steps[i] = count * 10000 + value;
    }
}

static void own_array(int n, const double *x, const uint8_t *picks, const double *table,
                      double *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        double powers[20];
        powers[0] = 1;
        for (int k = 1; k < 20; k++)
            powers[k] = x[i] > 0 ? powers[k - 1] * x[i] : powers[k - 1] + k;
        out[n - 1 - i] = powers[19] + powers[picks[i] % 20] + table[picks[i]];
    }
}

static void narrow_types(int n, const uint8_t *a, const int16_t *b, uint8_t *low, int16_t *high)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int mixed = a[i] * 3 - (b[i] >> 6);
        low[i] = mixed < 0 ? 0 : mixed > 255 ? 255 : mixed;
        high[i] = (a[i] * a[i] + 4) / 9 - (b[i] < a[i]) + (int)(0.5f * a[i]);
    }
}

// The choice looks like a lower limit on the count, but it also guards a load.
static void weigh(int n, const int *counts, const int *places, const int *table, int *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = counts[i] <= 0 ? 0 : counts[i] * table[places[i]];
}

// Each offset is the same in all lanes, and is loaded only if some lane needs it.
static void chosen_offset(int n, const uint8_t *a, const uint8_t *offsets, uint8_t *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = a[i] > 99 ? a[i] + offsets[1] : offsets[0];
}

static void interleaved(int n, const float *pairs, float *swapped)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        swapped[2 * i] = pairs[2 * i + 1] * 2;
        swapped[2 * i + 1] = pairs[2 * i] - 1;
    }
}

// The results are compared to a thousandth, since vector functions round differently.
static void library_calls(int n, const double *x, double *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = x[i] > 0 ? log(x[i]) * pow(x[i], 1.5) : sinf((float)x[i]) + exp(x[i]);
}

int main(void)
{
    static const int SIZES[] = {0, 1, 7, 8, 15, 17, 64, 97, 1031};
    for (int size = 0; size < COUNT(SIZES); size++) {
        int n = SIZES[size];
        float *b = floats(n);
        for (int i = 0; i < n && size % 2; i++)
            b[i] = b[i] == 4 ? 3 : b[i];
        void *out = floats(n), *other = shorts(n);
        guarded_work(n, ints(n), b, size % 2 ? NULL : floats(1), out);
        print_floats("guarded", out, n);
        out = ints(n);
        steps_to_one(n, ints(n), out);
        print_ints("steps", out, n);
        out = doubles(n);
        own_array(n, doubles(n), bytes(n), doubles(256), out);
        print_doubles("own array", out, n);
        library_calls(n, doubles(n), out);
        for (int i = 0; i < n; i += 5)
            printf("%.3f\n", ((double *)out)[i]);
        out = bytes(n);
        narrow_types(n, bytes(n), shorts(n), out, other);
        print_bytes("low", out, n);
        print_shorts("high", other, n);
        chosen_offset(n, bytes(n), bytes(2), out);
        print_bytes("chosen offset", out, n);
        int *counts = ints(n), *places = ints(n);
        for (int i = 0; i < n; i++) {
            counts[i] = i % 3;
            places[i] = counts[i] ? i % 10 : -2000000000;
        }
        out = ints(n);
        weigh(n, counts, places, ints(10), out);
        print_ints("weighed", out, n);
        out = floats(2 * n);
        interleaved(n, floats(2 * n), out);
        print_floats("interleaved", out, 2 * n);
    }
    return 0;
}
