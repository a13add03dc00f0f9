// Corners of C whose meaning the front end must carry into a region.
// strict
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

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
    return 0;
}
