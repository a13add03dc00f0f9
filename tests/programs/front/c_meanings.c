// Corners of C whose meaning the front end must carry into a region.
// strict
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define MAX(a, b)                                                                                  \
    ({                                                                                             \
        __typeof__(a) left = (a), right = (b);                                                     \
        left > right ? left : right;                                                               \
    })

enum {
    N = 100
};

#pragma pack(push, 2)
typedef struct {
    short tag;
    int value;
} Packed;
#pragma pack(pop)

typedef struct {
    unsigned small : 3;
    union {
        int whole;
        unsigned char bytes[4];
    };
} Odd;

static int out[N];
static unsigned char bytes[N];
static bool flags[N];
static Packed packed[N];
static Odd odd[N];
static const short TABLE[2][3] = {{1, 2}, {4, 5, 6}};
static const int SPARSE[6] = {[4] = 7, 9};

static void show(void)
{
    unsigned hash = 0;
    for (int i = 0; i < N; i++)
        hash = hash * 31 + out[i] + bytes[i] + flags[i] + packed[i].value + odd[i].small;
    printf("%u\n", hash);
}

// clang-format off
static void old_style(n, c) int n; char c;
// clang-format on
{
    for (int i = 0; i < n; i++)
        out[i] = c + i;
}

static void resized(int rows, int cols, int a[rows][cols])
{
    cols /= 2;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            a[i][j] = i - j + (int)sizeof a[0];
}

// Loops whose 64-bit bounds are data, and no indices.
static void count_in_hashes(int n, size_t end, const uint64_t *seeds)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        uint64_t seed = seeds[i], other = seeds[n - 1 - i], total = 0, at;
        for (at = seed; at < seed + 16; at++)
            total += at ^ (at >> 7);
        for (int step = 0; step < n && seed > other; step++)
            total += step;
        for (at = 0; at < seed - seed / 4; at += UINT64_C(1) << 59)
            total++;
        for (at = seed; at < end; at++)
            total += seeds[at];
        out[i] = (total + at) % 1000003;
    }
    show();
}

static void follow_seed(size_t n, uint64_t seed)
{
    for (size_t i = 0; i < n; i++)
        out[i] = bytes[(seed + 1000 * i) % 97];
    show();
}

static void wide_numbers(void)
{
    static uint64_t seeds[N];
    uint64_t state = 1;
    for (int i = 0; i < N; i++) /* accelerated */
        seeds[i] = state += 0x9E3779B97F4A7C15;
    count_in_hashes(N, N, seeds);
    follow_seed(N, INT64_MAX - 500);
}

// Neither a fold into a fixed range, nor a sum.
static void settle(int n, int steps)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        int at = i - 3;
        while (at < 0 || at > at * at / 64 - 3)
            at++;
        float whole = 0.375f * i;
        for (int step = 0; step < steps; step++) {
            whole *= 1.25f;
            whole = (whole + 0x1.8p23f) - 0x1.8p23f;
        }
        out[i] = at + (int)(100 * whole);
    }
    show();
}

static int gain = 2;

static int gained(int x)
{
    return gain * x;
}

// Names that are hidden by what leaves no trace in the tree.
static void hide_names(int n, int width)
{
    static const int gain = 3;
    for (int i = 0; i < n; i++)
        out[i] = gained(i) + gain;
    show();
    int pitch = 2 * width;
    {
        enum {
            width = 3
        };
        for (int i = 0; i < n; i++) /* accelerated */
            out[i] = pitch + width * i;
    }
    show();
}

static void fill_padding(int n)
{
    static struct {
        char tag;
        double value;
    } records[N], copies[N];
    memset(records, 7, sizeof records);
    for (int i = 0; i < n; i++) /* accelerated */
        memcpy(&copies[i], &records[i], sizeof copies[i]);
    printf("%d\n", memcmp(records, copies, sizeof copies) == 0);
}

static int share(int whole, int parts)
{
    return whole / parts;
}

// The source never makes these divisions.
static void divide_rarely(int n, int dividend, int divisor)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = out[i] == INT32_MIN ? dividend / divisor + share(dividend, 0) : i;
    show();
}

// Only a type reads `width`.
static int cast_to_rows(int n)
{
    int width = 0;
    for (int i = 0; i < n; i++) { /* accelerated */
        out[i] = i;
        width = bytes[i] % 8 > width ? bytes[i] % 8 : width;
    }
    return ((int(*)[width])out)[1][1];
}

int main(void)
{
    for (int i = 0; i < N; i++) /* accelerated */
        out[i] = MAX(i % 7, 3) + TABLE[i % 2][i % 3] + '\377' + (i > 4u - 5) +
                 (int)offsetof(Packed, value);
    show();
    for (int i = 0; i < N; i++) { /* accelerated */
        bytes[i] = 7 * i;
        bytes[i] *= 0.6;
        bytes[i] <<= 2LL;
        bytes[i] /= -3;
        flags[i] = 0.25 * (i % 3);
        flags[i]--;
    }
    show();
    for (int i = 0; i < N; i++)
        i[out] = _Generic(bytes[i], unsigned char
                          : i, default : 0) +
                 __builtin_choose_expr(1, 2, 3.0);
    show();
    for (int i = 0; i < N; i++)
        out[i] = (i % 3 ?: 9) + SPARSE[i % 6] + (int)(i / 3.0L);
    show();
    for (int i = 0; i < N; i++)
        packed[i].value = i * i + packed[i].tag;
    show();
    for (int i = 0; i < N; i++) {
        odd[i].small = i;
        odd[i].whole = 259 * i;
        out[i] = odd[i].bytes[1];
    }
    show();
    old_style(N, 300);
    show();
    resized(10, 10, (int(*)[10])out);
    show();
    wide_numbers();
    settle(N, 5);
    hide_names(N, 50);
    fill_padding(N);
    volatile int lowest = INT32_MIN, minus_one = -1;
    divide_rarely(N, lowest, minus_one);
    printf("%d\n", cast_to_rows(N));
    return 0;
}
