// Floats seen as their bits, and the compiler's bit functions.
// strict
#include "../exact_data.h"

static void widen(int n, const uint16_t *halves, float *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        uint32_t bits = (uint32_t)(halves[i] & 0xbfff) << 16;
        float value;
        memcpy(&value, &bits, sizeof value);
        out[i] = value;
    }
}

static float rough_root(float x)
{
    union {
        float real;
        int32_t bits;
    } view = {.real = x};
    view.bits = 0x5f3759df - (view.bits >> 1);
    return view.real;
}

static void roots(int n, float *a, double *b, int *exponents, double fixed)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        a[i] = rough_root(fabsf(a[i])) + rough_root((float)fixed);
        union {
            double real;
            uint64_t bits;
        } view = {b[i]};
        exponents[i] = view.bits >> 52;
        view.bits ^= 1ULL << 63;
        b[i] = view.real;
    }
}

static void count_bits(int n, const int *a, int *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        unsigned word = a[i] * 2654435761u | 1u << 20;
        unsigned long long wide = (unsigned long long)word << (i % 30);
        out[4 * i] = __builtin_popcount(word) + 100 * __builtin_popcountll(~wide);
        out[4 * i + 1] = __builtin_clz(word) + 100 * __builtin_clzll(wide);
        out[4 * i + 2] = __builtin_ctz(word) + 100 * __builtin_ctzll(wide) + __builtin_parity(word);
        out[4 * i + 3] = __builtin_bswap32(word) ^ __builtin_bswap16(word) ^ __builtin_bswap64(wide);
    }
}

int main(void)
{
    enum { N = 203 };
    float *a = floats(N);
    double *b = doubles(N);
    int *out = ints(4 * N);
    widen(N, shorts(N), a);
    print_ints("widened", a, N);
    a = floats(N);
    roots(N, a, b, out, 3);
    print_floats("roots", a, N);
    print_doubles("negated", b, N);
    print_ints("exponents", out, N);
    count_bits(N, ints(N), out);
    print_ints("counts", out, 4 * N);
    return 0;
}
