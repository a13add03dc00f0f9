// A loop is parallel if only one of its iterations touches a total. The others must leave it alone.
// targets: cpu standin
#include "../exact_data.h"

enum { ROWS = 300, COLUMNS = 200 };

static void one_column(int rows, int columns, int chosen, const int a[rows][columns])
{
    int sum = 7;
    for (int j = 0; j < columns; j++) /* accelerated */
        for (int i = 0; i < rows; i++)
            if (j == chosen)
                sum += a[i][j];
    printf("column %d\n", sum);
}

static void middle(int rows, int twice)
{
    int count = 0;
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = 0; j < COLUMNS; j++)
            if (j == twice - j)
                count++;
    printf("middle %d\n", count);
}

static void first_row(int rows, int columns, const float a[rows][columns])
{
    float largest = -100;
    for (int i = 0; i < rows; i++) /* accelerated */
        for (int j = i * COLUMNS; j < COLUMNS; j++)
            if (a[i][j] > largest)
                largest = a[i][j];
    printf("first row %g\n", largest);
}

int main(void)
{
    const int choices[] = {0, 1, 6, COLUMNS - 2, -1};
    for (int trial = 0; trial < COUNT(choices); trial++) {
        one_column(ROWS, COLUMNS, choices[trial], ints(ROWS * COLUMNS));
        middle(ROWS, choices[trial]);
    }
    first_row(ROWS, COLUMNS, floats(ROWS * COLUMNS));
    return 0;
}
