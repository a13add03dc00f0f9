// The ways to launch a kernel and to map its threads, and launches that break what raising assumes.
#include <algorithm>
#include <iostream>
#include <vector>

#define LAUNCH(kernel, n, ...) kernel<<<((n) + 63) / 64, 64>>>(__VA_ARGS__)

__device__ int offset = 5;

namespace fill {
__device__ int global_index() { return threadIdx.x + blockDim.x * blockIdx.x; }

__global__ void ramp(int *out, int n) { /* accelerated */
    if (global_index() < n)
        out[global_index()] = global_index() + offset;
}
}

// It takes its blocks to be 16 wide; with 8, half of each 16 elements stay as they are.
static __global__ void fixed_width(int *out) { /* accelerated */
    out[blockIdx.x * 16 + threadIdx.x] += 1000;
}

// A thread's count depends on the launch, so this loop is not a plain stride.
__global__ void count_turns(int *out, int n) { /* accelerated */
    int turn = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = turn++;
}

struct Matrix {
    int width, height;
    int *cells;
};

__global__ void by_rows(Matrix m) { /* accelerated */
    for (int x = threadIdx.x; x < m.width; x += blockDim.x)
        m.cells[blockIdx.x * m.width + x] = 100 * blockIdx.x + x;
}

__global__ void split_index(int *out, int width, int n) { /* accelerated */
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i % width * (n / width) + i / width] = i;
}

// The two pointers overlap, though no thread's element is another's.
__global__ void odd_from_even(const int *even, int *odd, const int *places, int n) { /* accelerated */
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        odd[places[i]] = -even[places[i]];
}

struct Twice {
    __device__ int operator()(int value) const { return 2 * value; }
};

template <class Function, class T> __global__ void apply(Function function, T *data, int n) { /* accelerated */
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        data[i] = function(data[i]);
}

static const int N = 960;
static int *data;

template <class Want> static bool holds(const char *what, Want want) {
    std::vector<int> got(N);
    cudaMemcpy(got.data(), data, N * sizeof(int), cudaMemcpyDeviceToHost);
    for (int i = 0; i < N; i++)
        if (got[i] != want(i)) {
            std::cout << what << "[" << i << "] is " << got[i] << ", expected " << want(i) << "\n";
            return false;
        }
    return true;
}

int main() {
    cudaMalloc(&data, N * sizeof(int));
    LAUNCH(fill::ramp, N, data, N);
    bool ok = holds("ramp", [](int i) { return i + 5; });
    int seven = 7;
    cudaMemcpyToSymbol(offset, &seven, sizeof seven);
    void (*kernels[])(int *, int) = {fill::ramp, count_turns};
    if (ok)
        kernels[0]<<<dim3(N / 32), std::max<int>(32, 1)>>>(data, N);
    else
        return 1;
    fixed_width<<<N / 16, 16>>>(data);
    fixed_width<<<N / 16, 8>>>(data);
    ok &= holds("fixed_width", [](int i) { return i + 1007 + (i % 16 < 8) * 1000; });
    count_turns<<<3, 50>>>(data, N);
    ok &= holds("count_turns", [](int i) { return i / 150; });
    by_rows<<<12, 32>>>(Matrix{80, 12, data});
    ok &= holds("by_rows", [](int i) { return i / 80 * 100 + i % 80; });
    LAUNCH(split_index, N, data, 40, N);
    apply<<<N / 64, 64>>>(Twice(), data, N);
    ok &= holds("split_index", [](int i) { return 2 * (i % 24 * 40 + i / 24); });

    std::vector<int> places(N / 2);
    for (int i = 0; i < N / 2; i++)
        places[i] = i * 7 % (N / 2) * 2;
    int *d_places;
    cudaMalloc(&d_places, N / 2 * sizeof(int));
    cudaMemcpy(d_places, places.data(), N / 2 * sizeof(int), cudaMemcpyHostToDevice);
    LAUNCH(::fill::ramp, N, data, N);
    LAUNCH(odd_from_even, N / 2, data, data + 1, d_places, N / 2);
    ok &= holds("odd_from_even", [](int i) { return i % 2 ? -(i + 6) : i + 7; });
    if (ok)
        std::cout << "ok\n";
    return !ok;
}
