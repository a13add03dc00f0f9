// Cooperative groups within a block: the block itself, and tiles of a warp. A file that names any
// other kind, or waits for the grid, does not parse and so goes to nvcc.
#ifndef HEDDLE_COOPERATIVE_GROUPS_H
#define HEDDLE_COOPERATIVE_GROUPS_H
#pragma GCC system_header

#include "cuda_runtime.h"

#include <type_traits>

// clang-format off
namespace cooperative_groups {

HEDDLE_DEVICE unsigned heddle_rank()
{ return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
HEDDLE_DEVICE unsigned heddle_threads() { return blockDim.x * blockDim.y * blockDim.z; }
HEDDLE_DEVICE unsigned heddle_tile_lanes(unsigned size)
{ return ~0u >> (32 - size) << (heddle_lane() & -size); }

struct thread_group {
    unsigned heddle_tile; // Its size, or 0 for the block
    __device__ unsigned size() const { return heddle_tile ? heddle_tile : heddle_threads(); }
    __device__ unsigned num_threads() const { return size(); }
    __device__ unsigned thread_rank() const { return heddle_rank() & (heddle_tile - 1); }
    __device__ void sync() const
    { if (heddle_tile) __syncwarp(heddle_tile_lanes(heddle_tile)); else __syncthreads(); }
};

struct thread_block : thread_group {
    __device__ thread_block() { heddle_tile = 0; }
    static __device__ unsigned size() { return heddle_threads(); }
    static __device__ unsigned num_threads() { return heddle_threads(); }
    static __device__ unsigned thread_rank() { return heddle_rank(); }
    static __device__ void sync() { __syncthreads(); }
    static __device__ dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    static __device__ dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    static __device__ dim3 group_dim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    static __device__ dim3 dim_threads() { return group_dim(); }
};

template <unsigned Size, class Parent = void> struct thread_block_tile : thread_group {
    unsigned heddle_parent; // Its size
    __device__ explicit thread_block_tile(thread_group parent)
    { heddle_tile = Size; heddle_parent = parent.size(); heddle_place = parent.thread_rank() / Size; }
    unsigned heddle_place;
    static __device__ constexpr unsigned size() { return Size; }
    static __device__ constexpr unsigned num_threads() { return Size; }
    static __device__ unsigned thread_rank() { return heddle_rank() % Size; }
    __device__ unsigned meta_group_rank() const { return heddle_place; }
    __device__ unsigned meta_group_size() const { return (heddle_parent + Size - 1) / Size; }
    static __device__ unsigned heddle_lanes() { return heddle_tile_lanes(Size); }
    static __device__ void sync() { __syncwarp(heddle_lanes()); }
    static __device__ unsigned ballot(int vote)
    { return __ballot_sync(heddle_lanes(), vote) >> (heddle_lane() & -Size); }
    static __device__ int any(int vote) { return __any_sync(heddle_lanes(), vote); }
    static __device__ int all(int vote) { return __all_sync(heddle_lanes(), vote); }
#define HEDDLE_TILE_SHUFFLE(name)                                                                  \
    template <class T> static __device__ T name(T value, int amount)                               \
    { return heddle_##name(value, amount, std::integral_constant<bool, std::is_arithmetic<T>::value>()); } \
    template <class T> static __device__ T heddle_##name(T value, int amount, std::true_type)      \
    { return __##name##_sync(heddle_lanes(), +value, amount, Size); }                              \
    template <class T> static __device__ T heddle_##name(T value, int amount, std::false_type)     \
    {                                                                                              \
        int words[(sizeof value + 3) / 4] = {};                                                    \
        memcpy(words, &value, sizeof value);                                                       \
        for (unsigned word = 0; word < sizeof words / 4; word++)                                   \
            words[word] = __##name##_sync(heddle_lanes(), words[word], amount, Size);              \
        memcpy(&value, words, sizeof value);                                                       \
        return value;                                                                              \
    }
    HEDDLE_TILE_SHUFFLE(shfl)
    HEDDLE_TILE_SHUFFLE(shfl_up)
    HEDDLE_TILE_SHUFFLE(shfl_down)
    HEDDLE_TILE_SHUFFLE(shfl_xor)
};

struct grid_group {
    static __device__ unsigned long long num_blocks()
    { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    static __device__ unsigned long long block_rank()
    { return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static __device__ unsigned long long size() { return num_blocks() * heddle_threads(); }
    static __device__ unsigned long long num_threads() { return size(); }
    static __device__ unsigned long long thread_rank()
    { return block_rank() * heddle_threads() + heddle_rank(); }
};

HEDDLE_DEVICE thread_block this_thread_block() { return thread_block(); }
HEDDLE_DEVICE grid_group this_grid() { return grid_group(); }
HEDDLE_DEVICE thread_group tiled_partition(thread_group, unsigned size) { return {size}; }
template <unsigned Size, class = typename std::enable_if<Size <= 32>::type>
HEDDLE_DEVICE thread_block_tile<Size> tiled_partition(thread_group parent)
{ return thread_block_tile<Size>(parent); }
template <class Group> HEDDLE_DEVICE auto sync(const Group &group) -> decltype(group.sync())
{ group.sync(); }

#define HEDDLE_GROUP_OPERATOR(name, result)                                                        \
    template <class T> struct name { __device__ T operator()(T a, T b) const { return result; } };
HEDDLE_GROUP_OPERATOR(plus, a + b)
HEDDLE_GROUP_OPERATOR(less, b < a ? b : a)
HEDDLE_GROUP_OPERATOR(greater, a < b ? b : a)
HEDDLE_GROUP_OPERATOR(bit_and, a & b)
HEDDLE_GROUP_OPERATOR(bit_or, a | b)
HEDDLE_GROUP_OPERATOR(bit_xor, a ^ b)

template <unsigned Size, class T, class Operator>
HEDDLE_DEVICE T reduce(const thread_block_tile<Size> &tile, T value, Operator combine)
{
    for (int distance = Size / 2; distance > 0; distance /= 2)
        value = combine(value, tile.shfl_xor(value, distance));
    return value;
}

template <unsigned Size, class T, class Operator>
HEDDLE_DEVICE T inclusive_scan(const thread_block_tile<Size> &tile, T value, Operator combine)
{
    for (unsigned distance = 1; distance < Size; distance *= 2) {
        T earlier = tile.shfl_up(value, distance);
        if (tile.thread_rank() >= distance)
            value = combine(earlier, value);
    }
    return value;
}

template <unsigned Size, class T, class Operator>
HEDDLE_DEVICE T exclusive_scan(const thread_block_tile<Size> &tile, T value, Operator combine)
{
    T earlier = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
    return tile.thread_rank() > 0 ? earlier : T();
}

template <unsigned Size, class T> HEDDLE_DEVICE T inclusive_scan(const thread_block_tile<Size> &tile, T value)
{ return inclusive_scan(tile, value, plus<T>()); }
template <unsigned Size, class T> HEDDLE_DEVICE T exclusive_scan(const thread_block_tile<Size> &tile, T value)
{ return exclusive_scan(tile, value, plus<T>()); }

}
// clang-format on

#endif
