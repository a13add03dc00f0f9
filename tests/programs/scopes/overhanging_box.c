// The box of `x` overhangs free memory and stays on the device, and rows are then gathered there.
// targets: standin
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 4000, STEP = 50, LIVE = 100, ROWS = 20, WIDTH = 2000 };

static void pick(int n, const char *is_live, const int *x, int *y)
{
    for (int i = 0; i < n; i++)
        y[i] += is_live[i] ? x[i * STEP] : 0;
}

static void bump(int **rows, int t)
{
    for (int i = 0; i < ROWS; i++) /* accelerated */
        for (int j = 0; j < WIDTH; j++)
            rows[i][j] += t + j;
}

int main(void)
{
    static int y[COUNT], *rows[ROWS];
    static char is_live[COUNT] = {[1] = 1};
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    for (int i = 0; i < ROWS; i++)
        rows[i] = calloc(WIDTH + i * i % 7 * 4, sizeof(int));
    pick(COUNT, is_live, (int[LIVE]){0}, y); // Starts the device, which takes memory too.
    int *x = malloc(COUNT * STEP * sizeof *x);
    void *volatile wall = malloc(COUNT * STEP);
    x = realloc(x, LIVE * sizeof *x);
    x[STEP] = 7;
    for (int t = 0; t < 4; t++) {
        pick(COUNT, is_live, x, y);
        if (y[1] < 0)
            puts("negative");
        bump(rows, t);
    }
    for (int i = 0; i < ROWS; i++) {
        printf("%d %d\n", y[1], rows[i][i * 30]);
        free(rows[i]);
    }
    free(x);
    free(wall);
    return 0;
}
