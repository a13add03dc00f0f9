// Scattered updates of every width and operator, into fewer and more bins than a block keeps.
// targets: oclgrind cuda
#include "../exact_data.h"

DEFINE_DATA(long, longs, -50, 101)

static void scatter(int n, const int *bin, const short *value, uint8_t *counts, long *largest,
                    double *totals, short *least, unsigned *bits)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        counts[bin[i]]++;
        if (value[i] > largest[bin[i]])
            largest[bin[i]] = value[i];
        totals[bin[i]] += value[i];
        if (value[i] < least[bin[i]])
            least[bin[i]] = value[i];
        bits[bin[i]] ^= 1u << (value[i] & 31);
    }
}

int main(void)
{
    static const int BINS[] = {1, 7, 5001};
    for (int size = 0; size < COUNT(BINS); size++) {
        int n = 1500, bins = BINS[size], *bin = ints(n), *bits = ints(bins);
        for (int i = 0; i < n; i++)
            bin[i] = next_random() % bins;
        uint8_t *counts = bytes(bins);
        long *largest = longs(bins);
        double *totals = doubles(bins);
        short *least = shorts(bins);
        scatter(n, bin, shorts(n), counts, largest, totals, least, (unsigned *)bits);
        print_bytes("counts", counts, bins);
        print_longs("largest", largest, bins);
        print_doubles("totals", totals, bins);
        print_shorts("least", least, bins);
        print_ints("bits", bits, bins);
    }
    return 0;
}
