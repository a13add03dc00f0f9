// Products of 64-bit counters, which wrap once the count is large enough.
// targets: cpu standin
#include "../exact_data.h"

enum { FEW = 70, MANY = 9000 };

static void hashes(size_t count, size_t seed, const int *table, int *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (long)(i * i * i * i * i * 2654435761UL) < 0;
    print_ints("sign of a power", out, (int)count);
    for (size_t i = 0; i < count; i++)
        out[i] = (long)(seed * i) > 0;
    print_ints("sign of a multiple", out, (int)count);
    for (size_t i = 0; i < count; i++)
        out[i] = table[i * i * i * i * i * i % 11];
    print_ints("remainder", out, (int)count);
    for (size_t i = 0; i < count; i++)
        out[i] = table[(long)(i * i * i * i * i * i) < 0 ? 3 : 5 + (long)(i * i * i * i * i * i) % 5];
    print_ints("signed choice", out, (int)count);
    for (size_t i = 0; i < count; i++)
        out[i] = table[5 + ((long)(i * i * i * i * i * i) / 4) % 5];
    print_ints("signed quotient", out, (int)count);
    for (size_t i = 0; i < count; i++)
        out[i] = i * i * i * i * i * i > i * i * i * i * i;
    print_ints("order", out, (int)count);
}

static void squares(size_t count, size_t side, const int *table, int *out)
{
    for (size_t i = 0; i < count; i++) /* accelerated */
        out[i] = table[i * i % 11];
    print_ints("squares", out, (int)count);
    for (size_t i = 0; i < side; i++) /* accelerated */
        for (size_t j = 0; j <= i; j++)
            out[i * (i + 1) / 2 + j] = table[j % 11];
    print_ints("triangle", out, (int)count);
}

static void of_data(int count, const unsigned *factors, const int *table, int *out)
{
    for (int i = 0; i < count; i++) { /* accelerated */
        long limit = (long)((size_t)factors[i] * factors[i]);
        int sum = 0;
        for (long k = 0; k < limit && k < 11; k++)
            sum += table[k];
        out[i] = sum;
    }
    print_ints("limits", out, count);
}

int main(void)
{
    hashes(FEW, 3, ints(11), ints(FEW));
    hashes(MANY, 0x9E3779B97F4A7C15UL, ints(11), ints(MANY));
    squares(MANY, FEW, ints(11), ints(MANY));
    of_data(MANY, ints(MANY), ints(11), ints(MANY));
    return 0;
}
