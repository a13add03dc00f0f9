// While it stays on the devices, one buffer is seen as a matrix, as column blocks, as a flat array
// and through a table of uneven rows, and host code reads and writes single elements.
// env: HEDDLE_DEVICE_COUNT=3
// targets: cpu standin
#include <stdio.h>
#include <stdlib.h>

static void copy_block(int rows, int columns, int pitch, const int *from, int *to)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < columns; j++)
            to[i * pitch + j] = from[i * pitch + j] / 2 + i - j;
}

static void mark_flat(int n, int *a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        if (a[i] % 3 == 0)
            a[i] += i % 5;
}

static void add_to_rows(int rows, int columns, int **table)
{
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < columns; j++)
            table[i][j] += j;
}

int main(int count, char **words)
{
    (void)words;
    int rows = 11 + count, pitch = 300;
    int *a = malloc(rows * pitch * sizeof *a), *table[4];
    unsigned seed = 1;
    for (int i = 0; i < rows * pitch; i++) {
        seed = seed * 1664525u + 1013904223u;
        a[i] = seed >> 20;
    }
    table[0] = a + 7 * pitch, table[1] = a + 5, table[2] = a + 3 * pitch + 9, table[3] = a + pitch;
    for (int step = 0; step < 4; step++) {
        copy_block(rows, 90, pitch, a, a + 100);
        printf("%d\n", a[2 * pitch + 101]);
        copy_block(rows - step, 90, pitch, a + 100, a + 200);
        a[pitch + 3] += step;
        if (step % 2)
            mark_flat(rows * pitch - 7, a + 7);
        add_to_rows(4, 120, table);
    }
    for (int i = 0; i < rows * pitch; i++)
        printf("%d\n", a[i]);
    free(a);
    return 0;
}
