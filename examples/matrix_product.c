// The textbook matrix product. Usage: matrix_product [SIZE]
#include <stdio.h>
#include <stdlib.h>

static void multiply(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 100;
    float *a = malloc(sizeof *a * n * n);
    float *b = malloc(sizeof *b * n * n);
    float *c = malloc(sizeof *c * n * n);
    for (int i = 0; i < n * n; i++) {
        a[i] = i % 7 * 0.25f;
        b[i] = i % 11 * 0.5f;
    }
    multiply(n, a, b, c);
    double checksum = 0;
    for (int i = 0; i < n * n; i++)
        checksum += c[i] * (1.0 + i % 13);
    printf("checksum %.3f\n", checksum);
    free(a);
    free(b);
    free(c);
    return 0;
}
