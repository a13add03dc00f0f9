// The runtime calls: pitched memory, copies of every kind between launches, and the documented errors.
#include <stdio.h>

#define EXPECT(value, want)                                                     \
    if ((long)(value) != (long)(want))                                          \
    return printf("line %d: %s is not %s\n", __LINE__, #value, #want), 1

__constant__ int table[4];
__device__ int last;

__global__ void bump(char *rows, size_t pitch, int width, int height) { /* accelerated */
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x < width)
        ((int *)(rows + y * pitch))[x] += table[x % 4];
    if (x == width - 1 && y == height - 1)
        last = x;
}

static int host[50][37];

int main() {
    char *rows, *copy;
    size_t pitch, width = sizeof host[0];
    int steps[4] = {1, 2, 3, 4}, seen = 0;
    EXPECT(cudaMallocPitch(&rows, &pitch, width, 50), cudaSuccess);
    EXPECT(cudaMalloc(&copy, sizeof host), cudaSuccess);
    EXPECT(pitch >= width && (size_t)rows % 256 == 0, true);
    EXPECT(cudaMemset2D(rows, pitch, 0, width, 50), cudaSuccess);
    EXPECT(cudaMemcpyToSymbol(table, steps, sizeof steps), cudaSuccess);
    bump<<<dim3(2, 50), 32>>>(rows, pitch, 37, 50);
    EXPECT(cudaMemset(rows + 7 * pitch, 0, 8), cudaSuccess);
    EXPECT(cudaMemcpyToSymbol(table, steps, sizeof(int), 3 * sizeof(int)), cudaSuccess);
    bump<<<dim3(2, 50), 32>>>(rows, pitch, 37, 50);
    EXPECT(cudaMemcpy2D(copy, width, rows, pitch, width, 50, cudaMemcpyDeviceToDevice), cudaSuccess);
    EXPECT(cudaMemcpy(host, copy, sizeof host, cudaMemcpyDefault), cudaSuccess);
    for (int y = 0; y < 50; y++)
        for (int x = 0; x < 37; x++)
            EXPECT(host[y][x], (y == 7 && x < 2 ? 0 : x % 4 + 1) + x % 4 % 3 + 1);
    EXPECT(cudaMemcpyFromSymbol(&seen, last, sizeof seen), cudaSuccess);
    EXPECT(seen, 36);

    bump<<<1, 2048>>>(rows, pitch, 37, 50);
    EXPECT(cudaPeekAtLastError(), cudaErrorInvalidConfiguration);
    EXPECT(cudaGetLastError(), cudaErrorInvalidConfiguration);
    EXPECT(cudaGetLastError(), cudaSuccess);
    bump<<<1, 32, 1 << 20>>>(rows, pitch, 37, 50);
    EXPECT(cudaGetLastError(), cudaErrorInvalidValue);
    void *huge;
    EXPECT(cudaMalloc(&huge, (size_t)1 << 62), cudaErrorMemoryAllocation);
    EXPECT(cudaMemcpy(host, copy + 4, sizeof host, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    EXPECT(cudaMemcpy(host, steps, 4, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    EXPECT(cudaMemcpy(host, copy, 4, (cudaMemcpyKind)7), cudaErrorInvalidMemcpyDirection);
    EXPECT(cudaMemcpy2D(host, 4, rows, pitch, 8, 2, cudaMemcpyDeviceToHost), cudaErrorInvalidPitchValue);
    EXPECT(cudaMemcpyToSymbol(table, steps, sizeof steps, 4), cudaErrorInvalidValue);
    EXPECT(cudaSetDevice(1), cudaErrorInvalidDevice);
    EXPECT(cudaFree(copy + 4), cudaErrorInvalidValue);
    EXPECT(cudaFree(copy), cudaSuccess);
    EXPECT(cudaFree(copy), cudaErrorInvalidValue);
    cudaEvent_t event;
    float milliseconds;
    EXPECT(cudaEventCreate(&event), cudaSuccess);
    EXPECT(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorInvalidResourceHandle);
    EXPECT(strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidResourceHandle"), 0);
    int kept = 0;
    bump<<<dim3(1, 1), 8>>>(rows, 0, 6, 1);
    EXPECT(cudaDeviceReset(), cudaSuccess);
    cudaMemcpyFromSymbol(&kept, last, sizeof kept);
    EXPECT(kept, 5); // As docs/cuda.md says; NVIDIA's runtime gives 0
    EXPECT(cudaEventDestroy(event), cudaErrorInvalidResourceHandle);
    EXPECT(cudaFree(rows), cudaErrorInvalidValue);
    printf("ok\n");
}
