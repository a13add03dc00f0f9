// product ROWS COLUMNS DEPTH: adds a matrix product to a matrix. Its small whole numbers make every
// order of summing exact.
#include <stdio.h>
#include <stdlib.h>

static void multiply(int m, int n, int depth, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < depth; k++)
                c[i * n + j] += a[i * depth + k] * b[k * n + j];
}

static float *random_matrix(int count, unsigned seed)
{
    float *matrix = malloc(count * sizeof *matrix);
    for (int i = 0; i < count; i++) {
        seed = seed * 1664525u + 1013904223u;
        matrix[i] = seed >> 29;
    }
    return matrix;
}

int main(int count, char **words)
{
    int m = atoi(words[1]), n = atoi(words[2]), depth = atoi(words[3]);
    float *a = random_matrix(m * depth, count), *b = random_matrix(depth * n, 5);
    float *c = random_matrix(m * n, 6);
    multiply(m, n, depth, a, b, c);
    unsigned long sum = 0;
    for (int i = 0; i < m * n; i++)
        sum = sum * 31 + (unsigned)c[i];
    printf("%lu\n", sum);
    free(a);
    free(b);
    free(c);
    return 0;
}
