// Times a naive CUDA matrix product, with either thread mapping, beside the same loops in C:
//     heddle cc -O2 bench/naive_product.cu bench/naive_product_loops.c -o product && ./product
#include <chrono>
#include <vector>

extern "C" void multiply_by_loops(int n, const float *a, const float *b, float *c);

template <bool X_IS_ROW> __global__ void multiply(int n, const float *a, const float *b, float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int row = X_IS_ROW ? x : y, column = X_IS_ROW ? y : x;
    if (row < n && column < n) {
        float sum = 0;
        for (int k = 0; k < n; k++)
            sum += a[row * n + k] * b[k * n + column];
        c[row * n + column] = sum;
    }
}

int main()
{
    const int n = 1000, rounds = 15;
    std::vector<float> ones(3 * n * n, 1);
    float *a;
    cudaMalloc(&a, ones.size() * sizeof *a);
    cudaMemcpy(a, ones.data(), ones.size() * sizeof *a, cudaMemcpyHostToDevice);
    dim3 block(16, 16), grid((n + 15) / 16, (n + 15) / 16);
    double best[3] = {1e9, 1e9, 1e9};
    for (int turn = 0; turn < 3 * rounds; turn++) {
        auto start = std::chrono::steady_clock::now();
        if (turn % 3 == 0)
            multiply_by_loops(n, &ones[0], &ones[n * n], &ones[2 * n * n]);
        else
            (turn % 3 == 1 ? multiply<false> : multiply<true>)<<<grid, block>>>(n, a, a + n * n,
                                                                                a + 2 * n * n);
        cudaDeviceSynchronize();
        std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
        best[turn % 3] = min(best[turn % 3], took.count());
    }
    float corner = 0;
    cudaMemcpy(&corner, a + 3 * n * n - 1, sizeof corner, cudaMemcpyDeviceToHost);
    printf("C loops: %.1f ms; CUDA takes %.2f times that with x along rows, %.2f with x down "
           "columns\n",
           1e3 * best[0], best[1] / best[0], best[2] / best[0]);
    return corner != n;
}
