// Arrays that are reached through tables of pointers, in one block and in scattered rows.
// strict
#include "../exact_data.h"

typedef struct {
    float x;
    int count;
    float y;
} Cell;

typedef struct {
    int length;
    float *weights, total;
    int *columns;
} Row;

static void smooth(int n, int m, int p, float ***from, float ***to)
{
    for (int i = 1; i < n - 1; i++) /* accelerated */
        for (int j = 1; j < m - 1; j++)
            for (int k = 1; k < p - 1; k++)
                to[i][j][k] = from[i - 1][j][k] + from[i][j + 1][k] - from[i][j][k - 1];
}

static void scale(int n, int m, int p, float ***a)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < m; j++)
            for (int k = 0; k < p; k++)
                a[i][j][k] = 2 * a[i][j][k] + j;
}

static void scale_shared(int n, int m, int p, float ***a)
{
    for (int i = 0; i < n; i++) /* original */
        for (int j = 0; j < m; j++)
            for (int k = 0; k < p; k++)
                a[i][j][k] = 2 * a[i][j][k] + i;
}

// The box around the triangle takes in pointers that are not there.
static float triangle(int n, int p, float ***a)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < p; k++)
                sum += a[i][j][k];
    return sum;
}

static void turn(int n, int m, Cell **cells)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < m; j++) {
            cells[i][j].y = cells[i][j].x - cells[i][j].y;
            cells[i][j].count += j;
        }
}

static void push(int n, Cell **bodies)
{
    for (int i = 0; i < n; i++) /* accelerated */
        bodies[i]->x += bodies[i]->y * bodies[i]->count;
}

static void sparse(int n, Row *rows, const float *x)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        float total = 0;
        for (int k = 0; k < rows[i].length; k++)
            total += rows[i].weights[k] * x[rows[i].columns[k]];
        rows[i].total = total;
    }
}

enum { IN_ONE_BLOCK, WITH_TABLES_BETWEEN, SCATTERED };

static float ***cube(int layout, int n, int m, int p)
{
    float ***planes = guarded(n * sizeof *planes), *block = floats(n * m * (p + 3));
    for (int i = 0; i < n; i++) {
        planes[i] = layout == WITH_TABLES_BETWEEN ? (float **)(block + i * m * (p + 3))
                                                  : guarded(m * sizeof **planes);
        for (int j = 0; j < m; j++)
            planes[i][j] = layout == IN_ONE_BLOCK ? block + (i * m + j) * p
                           : layout == SCATTERED  ? floats(p)
                                                  : block + i * m * (p + 3) + 2 * m + j * p;
    }
    return planes;
}

static void print_cube(int n, int m, int p, float ***a)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            print_floats("row", a[i][j], p);
}

static Cell *new_cells(int count)
{
    Cell *cells = guarded(count * sizeof *cells);
    for (int i = 0; i < count; i++)
        cells[i] = (Cell){next_random() % 9, next_random() % 5, next_random() % 7};
    return cells;
}

static void try_cubes(int layout, int n, int m, int p)
{
    float ***a = cube(layout, n, m, p), ***b = cube(layout, n, m, p);
    smooth(n, m, p, a, b);
    scale(n, m, p, b);
    print_cube(n, m, p, b);
    a[n - 1] = a[0];
    if (n > 1)
        scale_shared(n, m, p, a);
    print_cube(n, m, p, a);
}

static void try_structs(int is_scattered, int n, int m)
{
    Cell **cells = guarded(n * sizeof *cells), *block = new_cells(n * m);
    Row *rows = guarded(n * sizeof *rows);
    for (int i = 0; i < n; i++) {
        cells[i] = is_scattered ? new_cells(m) : block + i * m;
        rows[i] = (Row){i % m, floats(m), 0, ints(m)};
    }
    turn(n, m, cells);
    push(n, cells);
    sparse(n, rows, (float *)floats(101) + 50);
    for (int i = 0; i < n; i++) {
        print_ints("cells", cells[i], 3 * m);
        printf("%.1f\n", rows[i].total);
    }
}

int main(void)
{
    for (int layout = IN_ONE_BLOCK; layout <= SCATTERED; layout++) {
        try_cubes(layout, 7, 6, 37);
        try_cubes(layout, 1, 2, 3);
    }
    try_structs(0, 33, 9);
    try_structs(1, 33, 9);
    float **jagged[6];
    for (int i = 0; i < 6; i++)
        jagged[i] = cube(SCATTERED, 1, i + 1, 9)[0];
    printf("%.1f\n", triangle(6, 9, jagged));
    return 0;
}
