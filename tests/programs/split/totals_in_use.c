// Totals that later loops use are summed over all devices, and their first values count once. Loops
// that write two halves of one array are split too.
// env: HEDDLE_DEVICE_COUNT=3
// limit: devices >= 3
// limit: peak_device_bytes <= 20000
#include <stdio.h>

enum { COUNT = 10007 };

static void centre(int n, int *x, int total) {
    for (int i = 0; i < n; i++) /* accelerated */
        total += x[i];
    for (int i = 0; i < n; i++) /* accelerated */
        x[i] -= total / n;
}

static void scale(int n, float *x) {
    float most = x[0];
    for (int i = 0; i < n; i++) /* accelerated */
        if (x[i] > most)
            most = x[i];
    for (int i = 0; i < n; i++) /* accelerated */
        x[i] /= most;
}

static void relax(int n, float *x) {
    for (int step = 0; step < 3; step++) {
        float sum = 0;
        for (int i = 0; i < n; i++) /* accelerated */
            sum += x[i];
        for (int i = 0; i < n; i++)
            x[i] += 0.5f * sum / n;
    }
}

static void halves(int n, const int *from, int *to) {
    for (int i = 0; i < n; i++) { /* accelerated */
        to[i] = from[2 * i] + from[2 * i + 1];
        to[n + i] = from[2 * i] - from[2 * i + 1];
    }
}

int main(void) {
    static int whole[COUNT], pairs[1000];
    static float real[COUNT];
    unsigned seed = 1;
    for (int i = 0; i < COUNT; i++) {
        seed = seed * 1664525u + 1013904223u;
        real[i] = whole[i] = seed >> 22;
    }
    centre(COUNT, whole, 5 * COUNT);
    scale(COUNT, real);
    relax(COUNT, real);
    halves(500, whole, pairs);
    for (int i = 0; i < 1000; i += 37)
        printf("%d %d %.5f\n", whole[10 * i], pairs[i], real[10 * i]);
}
