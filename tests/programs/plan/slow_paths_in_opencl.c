// The diagonal block of a shortest-path search is one team of threads, with loops under conditions.
// The size is small enough for Oclgrind, and still has two blocks.
// targets: opencl
#include "../exact_data.h"

enum { N = 35 };

int main(void)
{
    int n = N;
    unsigned(*d)[n] = ints(n * n);
    for (int k = 0; k < n; k++) /* accelerated */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (d[i][k] + d[k][j] < d[i][j])
                    d[i][j] = d[i][k] + d[k][j];
    print_ints("paths", d, n * n);
    return 0;
}
