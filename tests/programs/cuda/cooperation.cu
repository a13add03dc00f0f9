// Kernels that run as written: threads that leave early or loop unevenly around barriers, a sum that
// counts on a warp's lockstep, votes, and every kind of atomic.
#include <stdio.h>

#define N 1000
#define THREADS 128
#define BLOCKS ((N + THREADS - 1) / THREADS)

__device__ void warp_sum(volatile int *part, int t) {
    for (int width = 32; width > 0; width >>= 1)
        part[t] += part[t + width];
}

template <int SIZE> __global__ void lockstep_sum(const int *in, int *out) { /* accelerated */
    __shared__ int part[SIZE];
    int t = threadIdx.x, i = blockIdx.x * SIZE + t;
    part[t] = i < N ? in[i] : 0;
    __syncthreads();
    if (SIZE >= 128) {
        if (t < 64)
            part[t] += part[t + 64];
        __syncthreads();
    }
    if (t < 32)
        warp_sum(part, t);
    if (t == 0)
        out[blockIdx.x] = part[0];
}

// Two shared buffers swap at each step.
__global__ void scan(const int *in, int *out) { /* accelerated */
    extern __shared__ int both[];
    int *from = both, *to = both + blockDim.x;
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    from[t] = i < N ? in[i] : 0;
    __syncthreads();
    for (int step = 1; step < blockDim.x; step *= 2) {
        to[t] = from[t] + (t >= step ? from[t - step] : 0);
        __syncthreads();
        int *old = from;
        from = to;
        to = old;
    }
    if (i >= N)
        return;
    out[i] = from[t];
}

// Each warp halves its values until all are small, so warps loop for different times.
__global__ void halve(const int *in, int *out) { /* accelerated */
    int i = blockIdx.x * blockDim.x + threadIdx.x, rounds[2] = {0, 0};
    int value = i < N ? in[i] * (i / 32 % 5) : 0;
    while (__any_sync(~0u, value > 3)) {
        rounds[value & 1]++;
        value /= 2;
    }
    int odd = __syncthreads_count(value & 1);
    int left = __shfl_up_sync(~0u, value, 1, 8), voters = __popc(__ballot_sync(~0u, value == 1));
    if (i < N)
        out[i] = rounds[0] + 10 * rounds[1] + 100 * odd + 100000 * left + 1000000 * voters;
}

struct Totals {
    int lowest, bins[7];
    unsigned ticket, bits;
    unsigned long long wide;
    float sum;
    double precise;
};

__global__ void gather(const int *in, Totals *totals) { /* accelerated */
    __shared__ int bins[7];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x < 7)
        bins[threadIdx.x] = 0;
    __syncthreads();
    if (i < N) {
        atomicAdd(&bins[in[i] % 7], 1);
        atomicMin(&totals->lowest, in[i] - i);
        atomicInc(&totals->ticket, 299);
        atomicOr(&totals->bits, 1u << in[i] % 20);
        atomicAdd(&totals->wide, 1ULL << 33);
        atomicAdd(&totals->sum, 0.5f);
        atomicAdd(&totals->precise, 0.25);
    }
    __syncthreads();
    if (threadIdx.x < 7)
        atomicAdd(totals->bins + threadIdx.x, bins[threadIdx.x]);
}

static int in[BLOCKS * THREADS], failures;

static void expect(const char *what, int at, double got, double want) {
    if (got != want && failures++ == 0)
        printf("%s[%d] is %g, expected %g\n", what, at, got, want);
}

static void check_halving(const int *out) {
    static int value[BLOCKS * THREADS], rounds[BLOCKS * THREADS], odd[BLOCKS], ones[BLOCKS * 4];
    for (int first = 0; first < BLOCKS * THREADS; first += 32) {
        int largest = 0;
        for (int i = first; i < first + 32; i++)
            largest = max(largest, value[i] = in[i] * (i / 32 % 5));
        for (; largest > 3; largest /= 2)
            for (int i = first; i < first + 32; value[i++] /= 2)
                rounds[i] += value[i] & 1 ? 10 : 1;
        for (int i = first; i < first + 32; i++)
            odd[i / THREADS] += value[i] & 1, ones[i / 32] += value[i] == 1;
    }
    for (int i = 0; i < N; i++)
        expect("halved", i, out[i],
               rounds[i] + 100 * odd[i / THREADS] + 100000 * value[i - (i % 8 > 0)] + 1000000 * ones[i / 32]);
}

int main(void) {
    Totals want = {}, *totals;
    for (int i = 0; i < N; i++) {
        in[i] = i * 37 % 101;
        want.bins[in[i] % 7]++;
        want.lowest = min(want.lowest, in[i] - i);
    }
    int *d_in, *out;
    cudaMalloc(&d_in, sizeof in);
    cudaMallocManaged(&out, sizeof in);
    cudaMallocManaged(&totals, sizeof *totals);
    cudaMemcpy(d_in, in, sizeof in, cudaMemcpyHostToDevice);
    cudaMemset(totals, 0, sizeof *totals);

    scan<<<BLOCKS, THREADS, 2 * THREADS * sizeof(int)>>>(d_in, out);
    cudaDeviceSynchronize();
    int sums[BLOCKS] = {0};
    for (int i = 0; i < N; i++)
        expect("scan", i, out[i], sums[i / THREADS] += in[i]);
    halve<<<BLOCKS, THREADS>>>(d_in, out);
    cudaDeviceSynchronize();
    check_halving(out);
    gather<<<BLOCKS, THREADS>>>(d_in, totals);
    cudaDeviceSynchronize();
    for (int i = 0; i < 7; i++)
        expect("bins", i, totals->bins[i], want.bins[i]);
    expect("lowest", 0, totals->lowest, want.lowest);
    expect("ticket", 0, totals->ticket, N % 300);
    expect("bits", 0, totals->bits, (1 << 20) - 1);
    expect("wide", 0, totals->wide, (double)N * (1ULL << 33));
    expect("sums", 0, totals->sum + totals->precise, 0.75 * N);
    lockstep_sum<THREADS><<<BLOCKS, THREADS>>>(d_in, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < BLOCKS; i++)
        expect("sum", i, out[i], sums[i]);
    if (failures == 0)
        printf("ok\n");
    return failures != 0;
}
