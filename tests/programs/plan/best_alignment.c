// An alignment that keeps its best score, the first place of that score, and a sum over all cells.
// targets: cpu standin
#include "../exact_data.h"

static void align(int rows, int cols, const int *x, const int *y, int h[rows][cols], int best)
{
    int best_i = -1, best_j = -1;
    unsigned sum = 7;
    for (int i = 1; i < rows; i++) /* accelerated */
        for (int j = 1; j < cols; j++) {
            int score = h[i - 1][j - 1] + (x[i] % 4 == y[j] % 4 ? 2 : -3);
            int gap = (h[i - 1][j] > h[i][j - 1] ? h[i - 1][j] : h[i][j - 1]) - 4;
            score = gap > score ? gap : score;
            score = score < 0 ? 0 : score > 9 ? 9 : score;
            h[i][j] = score;
            sum += score;
            if (score > best) {
                best = score;
                best_i = i;
                best_j = j;
            }
        }
    printf("best %d at %d, %d; sum %u\n", best, best_i, best_j, sum);
}

// Without columns it never looks at `best`.
static void climb(int rows, int cols, int h[rows][cols], int *best)
{
    for (int i = 1; i < rows; i++) /* accelerated */
        for (int j = 1; j < cols; j++) {
            int height = (h[i - 1][j] + h[i][j - 1] + 1) % 1000;
            h[i][j] = height;
            if (height > *best)
                *best = height;
        }
}

static void run(int rows, int cols, int best)
{
    int *h = memset(ints(rows * cols), 0, sizeof *h * rows * cols);
    align(rows, cols, ints(rows), ints(cols), (void *)h, best);
    print_ints("scores", h, rows * cols);
    climb(rows, cols, (void *)h, cols > 1 ? &best : NULL);
    printf("climbed to %d\n", best);
}

int main(void)
{
    run(1, 9, 0);
    run(9, 1, 0);
    run(70, 33, 9);
    run(67, 2100, 0);
    return 0;
}
