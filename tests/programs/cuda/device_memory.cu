// Fills, copies within the device and symbols, in a loop that brings nothing back until its end.
// limit: bytes_to_device <= 26000
// limit: bytes_from_device <= 26000
#include <cstdio>

enum { WIDTH = 100, HEIGHT = 60, COUNT = WIDTH * HEIGHT };

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int steps;
__managed__ int seen;

__global__ void step(const int *from, int *to, int *flags) { /* accelerated */
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] += from[i] + weights[i % 4];
    if (i == 0) {
        flags[1] += flags[0] + 1;
        atomicAdd(&steps, 1);
    }
}

__global__ void note(int *shared) { seen += shared[threadIdx.x]++; }

int main() {
    static int host[COUNT], got[COUNT], expected[COUNT], other[COUNT];
    int *both, *flags, *shared;
    cudaMalloc(&both, 2 * sizeof host);
    cudaMalloc(&flags, 2 * sizeof(int));
    for (int i = 0; i < COUNT; i++)
        expected[i] = host[i] = i;
    cudaMemcpy(both, host, sizeof host, cudaMemcpyHostToDevice);
    host[0] = -1;
    cudaMemset(flags, 0, 2 * sizeof(int));
    const size_t pitch = WIDTH * sizeof(int);
    for (int turn = 0; turn < 6; turn++) {
        cudaMemset(both + COUNT, 0, sizeof host);
        cudaMemset2D(both + COUNT + 3, pitch, 1, 5 * sizeof(int), 7);
        cudaMemsetAsync(flags, turn, 1);
        step<<<HEIGHT, WIDTH>>>(both, both + COUNT, flags);
        cudaMemcpy2D(both + 1, pitch, both + COUNT, pitch, pitch - sizeof(int), HEIGHT, cudaMemcpyDeviceToDevice);
        for (int i = 0; i < COUNT; i++)
            other[i] = (i % WIDTH >= 3 && i % WIDTH < 8 && i < 7 * WIDTH) * 0x01010101 + expected[i] + i % 4 + 1;
        for (int i = 0; i < COUNT; i++)
            expected[i] = i % WIDTH ? other[i - 1] : expected[i];
    }
    int counts[3];
    cudaMemcpy(got, both, sizeof got, cudaMemcpyDeviceToHost);
    cudaMemcpy(counts, flags, 2 * sizeof(int), cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(counts + 2, steps, sizeof(int));
    bool ok = counts[0] == 5 && counts[1] == 21 && counts[2] == 6;
    for (int i = 0; i < COUNT; i++)
        ok &= got[i] == expected[i];

    // Rows of one allocation, packed.
    cudaMemcpy2D(both + COUNT, sizeof(int), both, pitch, sizeof(int), 2, cudaMemcpyDeviceToDevice);
    cudaMemcpy(counts, both + COUNT, 2 * sizeof(int), cudaMemcpyDeviceToHost);
    ok &= counts[1] == expected[WIDTH];

    // The host may touch managed memory between launches.
    cudaMallocManaged(&shared, sizeof host);
    cudaMemcpy(shared, both + 1, sizeof(int), cudaMemcpyDefault);
    cudaMemset(shared + 1, 0, sizeof(int));
    for (int turn = 0; turn < 3; turn++) {
        note<<<1, 1>>>(shared);
        cudaDeviceSynchronize();
        shared[0] += 10;
        seen += 100;
    }
    ok &= seen == 3 * expected[1] + 333 && shared[0] == expected[1] + 33 && shared[1] == 0;
    ok &= cudaFree(shared) == cudaSuccess && cudaGetLastError() == cudaSuccess;
    puts(ok ? "ok" : "wrong");
    return !ok;
}
