// Boxes that reach into memory which cannot be read: the rows of a matrix with a forbidden page
// between them, and a table of which the data uses only the start.
// targets: cpu standin
#include <stdio.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    COUNT = 700,
};

static void add_rows(int n, int rows, int pitch, const int *in, int *out)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < rows; i++)
            out[j] += in[i * pitch + j] + in[j];
}

static void look_up(int n, const unsigned short *key, const int *table, int *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] += table[key[i]];
}

int main(void)
{
    static int out[COUNT];
    static unsigned short key[COUNT];
    int *pages = mmap(NULL, 80 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned seed = 1;
    for (int i = 0; i < 3 * PAGE / 4; i++) {
        seed = seed * 1664525u + 1013904223u;
        pages[i] = key[i % COUNT] = seed >> 22;
    }
    mprotect(pages + PAGE / 4, PAGE, PROT_NONE);
    add_rows(COUNT, 2, 2 * PAGE / 4, pages, out);
    look_up(COUNT, key, pages, out);
    for (int i = 0; i < COUNT; i++)
        printf("%d\n", out[i]);
    return 0;
}
