// Loops that stride over the grid, in several spellings, and a kernel that takes a reference.
// flags: -std=c++11
// env: HEDDLE_DEVICE_COUNT=2
#include <stdio.h>

enum { COUNT = 1002 };

__global__ void in_size_t(int *values, size_t n) { /* accelerated */ /* remark: in region */
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < n; i += (size_t)gridDim.x * blockDim.x)
        values[i] = i;
}

__global__ void two_loops_and_ends(int *values, int *copy, long n) { /* accelerated */ /* remark: in region */
    int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = blockDim.x * gridDim.x;
    for (long i = thread + 1; i < n - 1; i += threads)
        copy[i] = values[i - 1] + values[i + 1];
    for (long i = thread + 1; i < n - 1; i += threads)
        copy[i] += 1;
    if (thread == 0)
        copy[0] = copy[n - 1] = -1;
}

__global__ void in_pairs(int *values, int n) { /* accelerated */ /* remark: in region */
    for (int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x); i < n; i += 2 * blockDim.x * gridDim.x)
        values[i] += values[i + 1];
}

// What a thread carries from the first loop to the second is its own.
__global__ void with_own_totals(const int *values, int *totals, int n) { /* accelerated */
    int thread = blockIdx.x * blockDim.x + threadIdx.x, own[2] = {0, 0};
    for (int i = thread; i < n; i += blockDim.x * gridDim.x)
        own[values[i] & 1] += 1;
    totals[thread] = own[0] + 100 * own[1];
}

// Its two parts count on blocks of different sizes.
__global__ void with_gaps(int *marks, int *squares, int n) { /* accelerated */ /* remark: both 64 and 32 */
    marks[blockIdx.x * 64 + threadIdx.x] = 1;
    for (int i = blockIdx.x * 32 + threadIdx.x; i < n; i += gridDim.x * 32)
        squares[i] = i * i;
}

struct Vector {
    int size, *values;
};

// Before C++17 its result is copied.
__device__ Vector whole(Vector vector) {
    return vector;
}

__global__ void by_reference(Vector &vector) { /* accelerated */
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Vector own = whole(vector);
    if (i < own.size)
        own.values[i] *= 3;
}

int main() {
    int *values, *copy, *totals, wrong = 0;
    Vector *vector;
    cudaMallocManaged(&values, COUNT * sizeof(int));
    cudaMallocManaged(&copy, COUNT * sizeof(int));
    cudaMallocManaged(&totals, 96 * sizeof(int));
    cudaMallocManaged(&vector, sizeof *vector);
    *vector = {COUNT, copy};
    in_size_t<<<3, 32>>>(values, COUNT);
    with_own_totals<<<3, 32>>>(values, totals, COUNT);
    two_loops_and_ends<<<3, 32>>>(values, copy, COUNT);
    in_pairs<<<3, 32>>>(values, COUNT);
    by_reference<<<32, 32>>>(*vector);
    cudaDeviceSynchronize();
    for (int i = 0; i < COUNT; i++) {
        wrong += values[i] != (i % 2 ? i : 2 * i + 1);
        wrong += copy[i] != (i == 0 || i == COUNT - 1 ? -3 : 6 * i + 3);
    }
    for (int thread = 0; thread < 96; thread++)
        wrong += totals[thread] != (COUNT - thread + 95) / 96 * (thread % 2 ? 100 : 1);
    cudaMemset(values, 0, 192 * sizeof(int));
    with_gaps<<<3, 32>>>(values, copy, 192);
    cudaDeviceSynchronize();
    for (int i = 0; i < 192; i++)
        wrong += values[i] != (i % 64 < 32) || copy[i] != i * i;
    puts(wrong ? "wrong" : "ok");
}
