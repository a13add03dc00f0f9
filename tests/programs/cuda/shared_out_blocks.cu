// Kernels that keep their blocks, and that devices can share out: sums and histograms by atomics,
// and writes through strided loops and moving pointers.
// env: HEDDLE_DEVICE_COUNT=3
#include <stdio.h>

enum { ROWS = 24, COLUMNS = 70, COUNT = ROWS * COLUMNS, BINS = 19 };

struct Totals { int sum, pad; };

__global__ void total(const int *values, Totals *totals, int *least, unsigned n) { /* accelerated */ // limit: devices >= 3
    int sum = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        sum += values[i];
        atomicMin(least, values[i] + 3);
    }
    for (int step = 16; step > 0; step /= 2)
        sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x == 0)
        atomicSub(&totals->sum, sum);
}

__global__ void count(const int *values, float *bins, int n) { /* accelerated */ // limit: devices >= 3
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(&bins[values[i]], 0.5f);
}

__global__ void centre_rows(const int *values, int *centred, int columns) { /* accelerated */ // limit: devices >= 3
    __shared__ int sum;
    values += blockIdx.x * columns;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    for (int i = columns - 1 - (int)threadIdx.x; i >= 0; i -= blockDim.x)
        atomicAdd(&sum, values[i]);
    __syncthreads();
    int *next = centred + blockIdx.x * columns;
    for (int i = 0; i < columns && threadIdx.x == 0; i++)
        *next++ = values[i] - sum;
}

// Each thread uses the value that it gets back, so all blocks need one counter.
__global__ void take_tickets(int *counter, int *seen) { /* accelerated */ // limit: devices <= 1
    seen[atomicAdd(counter, 1)] = 1;
}

// The index wraps, so the last blocks write the first elements.
__global__ void wrap_around(int *marks) { /* accelerated */ // limit: devices <= 1
    __shared__ unsigned char first;
    if (threadIdx.x == 0)
        first = 0;
    __syncthreads();
    marks[(unsigned char)(blockIdx.x * blockDim.x + threadIdx.x + 100)] = 2 + first;
}

template <class T> static T *on_device(const T *values, int count) {
    T *copy;
    cudaMalloc(&copy, count * sizeof(T));
    cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyHostToDevice);
    return copy;
}

template <class T> static T at(const T *element) {
    T value;
    cudaMemcpy(&value, element, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

int main() {
    static int values[COUNT], zeros[COUNT], sums[ROWS], high = 99;
    float start[BINS] = {4}, counts[BINS] = {4};
    int sum = 0, wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        sum += values[i] = i * i % BINS;
        sums[i / COLUMNS] += values[i];
        counts[values[i]] += 0.5f;
    }
    Totals first = {1000, 7}, *totals = on_device(&first, 1);
    int *data = on_device(values, COUNT), *least = on_device(&high, 1);
    int *centred = on_device(zeros, COUNT), *seen = on_device(zeros, 256);
    float *bins = on_device(start, BINS);

    total<<<16, 32>>>(data, totals, least, COUNT);
    count<<<(COUNT + 63) / 64, 64>>>(data, bins, COUNT);
    centre_rows<<<ROWS, 32>>>(data, centred, COLUMNS);
    wrong += at(totals).sum != 1000 - sum || at(totals).pad != 7 || at(least) != 3;
    for (int bin = 0; bin < BINS; bin++)
        wrong += at(bins + bin) != counts[bin];
    for (int i = 0; i < COUNT; i++)
        wrong += at(centred + i) != values[i] - sums[i / COLUMNS];

    take_tickets<<<16, 16>>>(on_device(zeros, 1), seen);
    for (int i = 0; i < 256; i++)
        wrong += at(seen + i) != 1;
    wrap_around<<<16, 16>>>(seen);
    for (int i = 0; i < 256; i++)
        wrong += at(seen + i) != 2;
    puts(wrong ? "wrong" : "ok");
}
