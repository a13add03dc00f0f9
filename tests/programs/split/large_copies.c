// Enough pageable memory that copies pass through the pinned slots, both ways and more than once
// round them. The loops touch few elements, but the short gaps between those move too.
// targets: standin gpu
// env: HEDDLE_DEVICE_COUNT=1
#include <stdio.h>
#include <stdlib.h>

enum { N = 150001, GAP = 61 };

static void scale(int n, const int *in, int *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i * GAP] = 3 * in[i * GAP];
}

int main(void)
{
    int *in = calloc(N * GAP, sizeof *in), *out = calloc(N * GAP, sizeof *out);
#pragma heddle off
    for (int i = 0; i < N * GAP; i += 3)
        in[i] = i, out[i] = -i;
    scale(N, in, out);
    unsigned sum = 0;
#pragma heddle off
    for (int i = 0; i < N * GAP; i++)
        sum = 31 * sum + out[i];
    printf("%u\n", sum);
    free(in);
    free(out);
    return 0;
}
