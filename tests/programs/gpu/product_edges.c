// A matrix product around the edges of its tiles, with aligned and unaligned rows, a sum long
// enough to split, and shapes too skinny for tiles.
// targets: oclgrind cuda
#include "../exact_data.h"

static void product(int m, int n, int depth, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            c[i * n + j] *= 3;
            for (int k = 0; k < depth; k++)
                c[i * n + j] += 2 * a[i * depth + k] * b[k * n + j];
        }
}

int main(void)
{
    static const int SHAPES[][3] = {{63, 65, 15}, {64, 64, 32}, {129, 132, 20}, {17, 20, 259},
                                    {1, 70, 33},  {70, 1, 33},  {20, 20, 0}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int m = SHAPES[size][0], n = SHAPES[size][1], depth = SHAPES[size][2];
        float *c = floats(m * n);
        product(m, n, depth, floats(m * depth), floats(depth * n), c);
        print_floats("product", c, m * n);
    }
    return 0;
}
