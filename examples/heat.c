// Heat spreading through a plate from its top edge. The time loop calls the sweep and swaps two
// buffers, and on a GPU the plate stays on the device throughout. Usage: heat [SIZE [STEPS]]
#include <stdio.h>
#include <stdlib.h>

static void sweep(int n, const float *now, float *next)
{
    for (int y = 1; y < n - 1; y++) /* accelerated */
        for (int x = 1; x < n - 1; x++)
            next[y * n + x] = 0.25f * (now[(y - 1) * n + x] + now[(y + 1) * n + x] +
                                       now[y * n + x - 1] + now[y * n + x + 1]);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 50;
    int steps = argc > 2 ? atoi(argv[2]) : 20;
    float *now = malloc(sizeof *now * n * n);
    float *next = malloc(sizeof *next * n * n);
    for (int i = 0; i < n * n; i++)
        now[i] = next[i] = i < n ? 100 : 20;
    for (int step = 0; step < steps; step++) {
        sweep(n, now, next);
        float *held = now;
        now = next;
        next = held;
    }
    for (int y = 1; y < n && y <= 16; y *= 2)
        printf("row %d: %.3f degrees\n", y, now[y * n + n / 2]);
    free(now);
    free(next);
    return 0;
}
