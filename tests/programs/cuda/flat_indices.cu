// Thread indices that are divided into coordinates. Each kernel is raised to a nest of those.
#include <stdio.h>

enum { M = 23, N = 29, K = 17 };

__global__ void by_flat_index(const int *a, const int *b, int *c, int m, int n, int depth) { /* accelerated */ /* remark: in region */
    int id = blockIdx.x * blockDim.x + threadIdx.x, row = id / n, column = id - row * n;
    if (row >= m)
        return;
    int sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * n + column];
    c[id] = sum;
}

__global__ void by_flat_block(const int *a, const int *b, int *c, int m, int n, int depth) { /* accelerated */ /* remark: in region */
    int row = blockIdx.x * 8 + threadIdx.x / 8, column = blockIdx.y * 8 + threadIdx.x % 8;
    if (row < m && column < n)
        c[row * n + column] += a[row * depth] + b[column];
}

__global__ void swap_axes(const int *from, int *to, int count, int nx, int ny, int nz) { /* accelerated */ /* remark: in region */
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < count) {
        int rest = id, x = rest % nx;
        rest /= nx;
        int y = rest % ny, z = rest / ny;
        to[(x * ny + y) * nz + z] = from[id];
    }
}

__managed__ int a[M * K], b[K * N], c[M * N], d[M * N];

static int product(int id) {
    int sum = 0;
    for (int k = 0; k < K; k++)
        sum += a[id / N * K + k] * b[k * N + id % N];
    return sum;
}

int main() {
    int wrong = 0;
    for (int i = 0; i < K * N; i++)
        a[i % (M * K)] = i % 11, b[i] = i % 7;

    // Too few threads, and blocks of half the size: the kernels must do only what was asked.
    by_flat_index<<<1, 100>>>(a, b, c, M, N, K);
    by_flat_block<<<dim3(3, 4), 32>>>(a, b, d, M, N, K);
    cudaDeviceSynchronize();
    for (int i = 0; i < M * N; i++) {
        wrong += c[i] != (i < 100 ? product(i) : 0);
        wrong += d[i] != (i / N % 8 < 4 ? a[i / N * K] + b[i % N] : 0);
    }

    by_flat_index<<<(M * N + 63) / 64, 64>>>(a, b, c, M, N, K);
    by_flat_block<<<dim3(3, 4), 64>>>(a, b, c, M, N, K);
    swap_axes<<<8, 64>>>(c, d, 5 * 7 * 11, 5, 7, 11);
    cudaDeviceSynchronize();
    for (int i = 0; i < M * N; i++)
        wrong += c[i] != product(i) + a[i / N * K] + b[i % N];
    for (int i = 0; i < 5 * 7 * 11; i++)
        wrong += d[(i % 5 * 7 + i / 5 % 7) * 11 + i / 35] != c[i];
    puts(wrong ? "wrong" : "ok");
}
