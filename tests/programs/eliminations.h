// Matrices for eliminations, and sums to print of them. Results round differently in another order,
// so only --fp=strict is held to their bits.
#include "exact_data.h"

typedef enum {
    RANDOM,
    TIES,        // The first column's entries are all 1 or -1
    EQUAL_ROWS,  // Singular, with an exact zero as its last pivot
    ZERO_COLUMN, // Singular from halfway
    ZERO_MATRIX,
    WITH_NAN,
    WITH_INFINITY,
    DOMINANT, // Symmetric and positive definite
    INDEFINITE,
} Kind;

static inline double *matrix(int rows, int columns, Kind kind)
{
    double *a = guarded(sizeof *a * rows * columns);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            double value = next_random() / 8388608.0 - 1;
            if (kind == TIES && j == 0)
                value = value < 0 ? -1 : 1;
            if (kind == EQUAL_ROWS && i == rows - 1 && i > 0)
                value = a[j];
            if (kind == ZERO_MATRIX || (kind == ZERO_COLUMN && j == columns / 2))
                value = 0;
            if ((kind == WITH_NAN || kind == WITH_INFINITY) && i == rows / 3 && j == columns * 3 / 4)
                value = kind == WITH_NAN ? NAN : INFINITY;
            if (kind >= DOMINANT && j <= i)
                value = j < i ? a[j * columns + i] : rows;
            if (kind == INDEFINITE && i == j && i == rows * 2 / 3)
                value = -1;
            a[i * columns + j] = value;
        }
    return a;
}

static inline void print_matrix(const char *label, const double *a, int count)
{
    double sum = 0;
    unsigned others = 0;
    for (int index = 0; index < count; index++) {
        others = others * 5 + (isnan(a[index]) ? 1 : isinf(a[index]) ? 2 : 0);
        sum += isfinite(a[index]) ? fabs(a[index]) * (1 + index % 7) : 0;
    }
    printf("%s of %d: %.17e %u\n", label, count, sum, others);
}

static inline double **row_table(double *a, int rows, int columns)
{
    double **table = guarded(sizeof *table * rows);
    for (int i = 0; i < rows; i++)
        table[i] = a + i * columns;
    return table;
}
