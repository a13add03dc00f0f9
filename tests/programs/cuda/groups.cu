// Cooperative groups, votes of the active lanes, wrapping atomics, quick functions and __CUDA_ARCH__.
// targets: cpu opencl standin gpu
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <math_constants.h>

namespace cg = cooperative_groups;

__host__ __device__ int side() {
#ifdef __CUDA_ARCH__
    return __popc(3);
#else
    return 1;
#endif
}

__device__ int sum_of(cg::thread_group group, int *cells, int value) {
    for (int half = group.size() / 2; half > 0; half /= 2) {
        cells[group.thread_rank()] = value;
        group.sync();
        if ((int)group.thread_rank() < half)
            value += cells[group.thread_rank() + half];
        group.sync();
    }
    return value;
}

struct Pair {
    static constexpr int size = 2;
    float first;
    int second;
};
__device__ Pair joined(Pair a, Pair b) { return {a.first + b.first, max(a.second, b.second) + a.size - 2}; }
template <Pair (*join)(Pair, Pair)> struct Joiner {
    __device__ Pair operator()(Pair a, Pair b) const { return join(a, b); }
};

__global__ void __launch_bounds__(2 * 32, 2) sums(int *__restrict__ out, unsigned *turns) { /* accelerated */
    __shared__ int cells[64];
    cg::thread_block block = cg::this_thread_block();
    auto tile = cg::tiled_partition<16>(block);
    int t = block.thread_rank(), *own = out + 6 * cg::this_grid().thread_rank();
    own[0] = sum_of(block, cells, t);
    cg::sync(block);
    own[1] = cg::reduce(tile, t, cg::greater<int>()) + 1000 * tile.meta_group_rank();
    Pair pair = cg::reduce(tile, Pair{1, t}, Joiner<joined>());
    own[1] += (pair.first != 16) + (pair.second != own[1] % 1000);
    own[2] = cg::exclusive_scan(tile, t);
    own[3] = tile.ballot(t % 4 == 0);
    own[4] = __popc(__ballot_sync(__activemask(), t % 2)) * side();
    float total = 0;
#pragma unroll 2
    for (int i = 1; i <= 4; i++)
        total += __expf(__logf(i)) * rsqrtf(4.0f) + __sinf(CUDART_PI_F / 2);
    own[5] = __float2int_rn(total);
    atomicInc(turns, 9);
}

int main() {
    int *out;
    cudaMallocManaged(&out, (6 * 128 + 1) * sizeof *out);
    out[6 * 128] = 0;
    sums<<<2, 64>>>(out, (unsigned *)out + 6 * 128);
    cudaDeviceSynchronize();
    bool ok = out[6 * 128] == 8 && out[0] == 2016 && side() == 1;
    for (int i = 0; i < 128; i++) {
        int t = i % 64, first = t / 16 * 16, *own = out + 6 * i;
        ok &= own[1] == first + 15 + 1000 * (t / 16) && own[2] == (t - first) * (first + t - 1) / 2 &&
              own[3] == 0x1111 && own[4] == 32 && own[5] == 9;
    }
    puts(ok ? "ok" : "wrong");
    return !ok;
}
