// The loops that the bundle times, as a user would write them. Heddle compiles this file.
#include "kernels.h"

void float_product(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

void double_product(int n, const double *a, const double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

void matrix_vector(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < n; j++)
            sum += a[i * n + j] * b[j];
        c[i] = sum;
    }
}

void vector_matrix(int n, const float *a, const float *b, float *c)
{
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += a[i * n + j] * b[i];
        c[j] = sum;
    }
}

void add(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n * n; i++)
        c[i] = a[i] + b[i];
}

void transpose(int n, const float *a, float *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[j * n + i] = a[i * n + j];
}

// It adds to what is there: a store outside the loop would be host code, on a device pointer.
void whole_sum(int n, const float *a, float *c)
{
    for (int i = 0; i < n * n; i++)
        c[0] += a[i];
}

void row_sums(int n, const float *a, float *c)
{
    for (int i = 0; i < n; i++) {
        c[i] = 0;
        for (int j = 0; j < n; j++)
            c[i] += a[i * n + j];
    }
}

void five_point_stencil(int n, const float *a, float *c)
{
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            c[y * n + x] = 0.25f * (a[(y - 1) * n + x] + a[(y + 1) * n + x] + a[y * n + x - 1] +
                                    a[y * n + x + 1] + a[y * n + x]);
}

void window_stencil(int n, const float *a, const float *b, float *c)
{
    for (int y = 2; y < n - 2; y++)
        for (int x = 2; x < n - 2; x++) {
            float sum = 0;
            for (int v = 0; v < 5; v++)
                for (int u = 0; u < 5; u++)
                    sum += b[v * 5 + u] * a[(y + v - 2) * n + x + u - 2];
            c[y * n + x] = sum;
        }
}
