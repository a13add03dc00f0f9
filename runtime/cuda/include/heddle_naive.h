// What `heddle opt` lets a bare kernel use besides CUDA: the naive dialect's names, and OpenCL's.
#ifndef HEDDLE_NAIVE_H
#define HEDDLE_NAIVE_H
#pragma GCC system_header

// Variables, so that a file's own names and macros hide them.
extern const __device__ int idx, idy, tidx, tidy, bidx, bidy, blockDimX, blockDimY, gridDimX,
    gridDimY, globalDimX, globalDimY, coalesced_idy;
static const int COALESCED_NUM = 16, merger_y = 1;

#ifdef HEDDLE_OPENCL_SOURCE
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;

#define __kernel __global__
#define __global
#define __private
#define __constant const
#define __local __shared__
#define restrict __restrict__
#define HEDDLE_ALONG(axis, name) ((axis) == 0 ? name.x : (axis) == 1 ? name.y : name.z)
#define get_local_id(axis) ((size_t)HEDDLE_ALONG(axis, threadIdx))
#define get_group_id(axis) ((size_t)HEDDLE_ALONG(axis, blockIdx))
#define get_local_size(axis) ((size_t)HEDDLE_ALONG(axis, blockDim))
#define get_num_groups(axis) ((size_t)HEDDLE_ALONG(axis, gridDim))
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))
#define barrier(fences) __syncthreads()
#define mad(a, b, c) ((a) * (b) + (c))
#define clamp(value, lowest, highest) min(max(value, lowest), highest)
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_inc(address) atomicAdd(address, 1)
#ifdef __CUDA__
#pragma clang force_cuda_host_device begin
#endif
#endif

#endif
