// Test data. Values are small whole numbers, so sums are exact in any order.
// Arrays lie against pages that cannot be touched, by turns at their start and at their end.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static uint32_t next_random(void)
{
    static uint32_t state = 1;
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

static void *guarded(size_t bytes)
{
    const size_t page = 1 << 16, inner = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + page, inner, PROT_READ | PROT_WRITE) != 0)
        abort();
    return next_random() & 64 ? start + page : start + page + inner - bytes;
}

#define DEFINE_DATA(Type, name, lowest, values)                                                    \
    static inline void *name(int count)                                                            \
    {                                                                                              \
        Type *data = guarded(count * sizeof *data);                                                \
        for (int index = 0; index < count; index++)                                                \
            data[index] = (Type)((int)(next_random() % values) + lowest);                          \
        return data;                                                                               \
    }                                                                                              \
    static inline void print_##name(const char *label, const void *array, int count)               \
    {                                                                                              \
        uint32_t hash = 0;                                                                         \
        for (int index = 0; index < count; index++) {                                              \
            double value = ((const Type *)array)[index] + 0.0;                                     \
            uint64_t bits = 1;                                                                     \
            if (!isnan(value))                                                                     \
                memcpy(&bits, &value, sizeof bits);                                                \
            hash = hash * 16777619u + (uint32_t)(bits >> 32) % 1000003u + (uint32_t)bits;          \
        }                                                                                          \
        printf("%s of %d: %u\n", label, count, hash);                                              \
    }

DEFINE_DATA(float, floats, -4, 9)
DEFINE_DATA(double, doubles, -4, 9)
DEFINE_DATA(int, ints, -50, 101)
DEFINE_DATA(int16_t, shorts, -32768, 65536)
DEFINE_DATA(uint8_t, bytes, 0, 256)
