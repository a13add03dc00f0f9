// The variables and functions of CUDA's device code. All are built on a few primitives, named
// heddle_device_*. Heddle translates those itself, and defines them here for the host's cores.
#ifndef HEDDLE_DEVICE_FUNCTIONS_H
#define HEDDLE_DEVICE_FUNCTIONS_H
#pragma GCC system_header

#ifdef __CUDA__
#pragma clang force_cuda_host_device begin
#endif
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __CUDA__
#pragma clang force_cuda_host_device end
#endif

#include "heddle_launch.h"

// clang-format off
#ifdef __CUDA__
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
#define HEDDLE_PRIMITIVE(head, ...) __host__ __device__ head;
#else
extern __thread uint3 threadIdx __asm__("heddle_cuda_thread");
extern __thread uint3 blockIdx __asm__("heddle_cuda_block");
extern __thread uint3 blockDim __asm__("heddle_cuda_block_size");
extern __thread uint3 gridDim __asm__("heddle_cuda_grid_size");
#define HEDDLE_PRIMITIVE(head, ...) static inline head { __VA_ARGS__; }

template <class To, class From> static inline To heddle_same_bits(From value)
{
    To bits = 0;
    __builtin_memcpy(&bits, &value, sizeof bits < sizeof value ? sizeof bits : sizeof value);
    return bits;
}

template <class T, class Change> static inline T heddle_change_at_once(T *address, Change change)
{
    T old, next;
    __atomic_load(address, &old, __ATOMIC_SEQ_CST);
    do next = change(old);
    while (!__atomic_compare_exchange(address, &old, &next, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return old;
}
#endif
#ifndef __clang__
#define __builtin_assume(condition) ((void)0)
#endif
static const int warpSize = 32;

HEDDLE_PRIMITIVE(void heddle_device_barrier(), heddle_cuda_wait_for_block())
HEDDLE_PRIMITIVE(void heddle_device_warp_barrier(unsigned lanes), heddle_cuda_wait_for_warp(lanes))
HEDDLE_PRIMITIVE(void heddle_device_fence(), __atomic_thread_fence(__ATOMIC_SEQ_CST))
HEDDLE_PRIMITIVE(int heddle_device_count(int vote), return heddle_cuda_count(vote))
HEDDLE_PRIMITIVE(unsigned heddle_device_ballot(unsigned lanes, int vote),
                 return heddle_cuda_ballot(lanes, vote))
HEDDLE_PRIMITIVE(int heddle_device_ones(unsigned bits), return __builtin_popcount(bits))
HEDDLE_PRIMITIVE(int heddle_device_leading_zeros(unsigned bits),
                 return bits ? __builtin_clz(bits) : 32)
template <class To, class From>
HEDDLE_PRIMITIVE(To heddle_device_bits(From value), return heddle_same_bits<To>(value))
template <class T>
HEDDLE_PRIMITIVE(T heddle_device_shuffle(unsigned lanes, T value, int lane),
                 return heddle_same_bits<T>(
                     heddle_cuda_shuffle(lanes, heddle_same_bits<unsigned long>(value), lane)))
template <class T>
HEDDLE_PRIMITIVE(T heddle_device_atomic_swap(T *address, T expected, T value),
                 return heddle_change_at_once(address,
                                              [=](T old) { return old == expected ? value : old; }))
#define HEDDLE_ATOMIC_PRIMITIVE(name, next)                                                        \
    template <class T>                                                                             \
    HEDDLE_PRIMITIVE(T heddle_device_atomic_##name(T *address, T value),                           \
                     return heddle_change_at_once(address, [=](T old) { return next; }))
HEDDLE_ATOMIC_PRIMITIVE(add, old + value)
HEDDLE_ATOMIC_PRIMITIVE(min, value < old ? value : old)
HEDDLE_ATOMIC_PRIMITIVE(max, value > old ? value : old)
HEDDLE_ATOMIC_PRIMITIVE(and, old & value)
HEDDLE_ATOMIC_PRIMITIVE(or, old | value)
HEDDLE_ATOMIC_PRIMITIVE(xor, old ^ value)
HEDDLE_ATOMIC_PRIMITIVE(exchange, value)

#define HEDDLE_DEVICE static inline __device__

// Barriers and votes. Clang has the first as a built-in.
#define __syncthreads heddle_device_barrier
#define __threadfence heddle_device_fence
#define __threadfence_block heddle_device_fence
#define __threadfence_system heddle_device_fence
HEDDLE_DEVICE void __syncwarp(unsigned lanes = ~0u) { heddle_device_warp_barrier(lanes); }
HEDDLE_DEVICE int __syncthreads_count(int vote) { return heddle_device_count(vote != 0); }
HEDDLE_DEVICE int __syncthreads_or(int vote) { return heddle_device_count(vote != 0) != 0; }
HEDDLE_DEVICE int __syncthreads_and(int vote) { return heddle_device_count(vote == 0) == 0; }
HEDDLE_DEVICE unsigned __ballot_sync(unsigned lanes, int vote)
{ return heddle_device_ballot(lanes, vote != 0); }
HEDDLE_DEVICE int __any_sync(unsigned lanes, int vote) { return __ballot_sync(lanes, vote) != 0; }
HEDDLE_DEVICE int __all_sync(unsigned lanes, int vote) { return __ballot_sync(lanes, !vote) == 0; }

// Shuffles. A lane whose source lies outside its group of `width` keeps its own value.
HEDDLE_DEVICE int heddle_lane()
{ return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) & 31; }
#define HEDDLE_SHUFFLE(name, T, Amount, source)                                                    \
    HEDDLE_DEVICE T name##_sync(unsigned lanes, T value, Amount amount, int width = 32)            \
    {                                                                                              \
        int lane = heddle_lane(), place = lane & (width - 1), step = amount & 31;                  \
        return heddle_device_shuffle(lanes, value, source);                                        \
    }                                                                                              \
    HEDDLE_DEVICE T name(T value, Amount amount, int width = 32)                                   \
    { return name##_sync(~0u, value, amount, width); }
#define HEDDLE_SHUFFLES(T)                                                                         \
    HEDDLE_SHUFFLE(__shfl, T, int, lane - place + (step & (width - 1)))                            \
    HEDDLE_SHUFFLE(__shfl_up, T, unsigned, place >= step ? lane - step : lane)                     \
    HEDDLE_SHUFFLE(__shfl_down, T, unsigned, place + step < width ? lane + step : lane)            \
    HEDDLE_SHUFFLE(__shfl_xor, T, int, (lane ^ step) < lane - place + width ? lane ^ step : lane)
HEDDLE_SHUFFLES(int)
HEDDLE_SHUFFLES(unsigned)
HEDDLE_SHUFFLES(long)
HEDDLE_SHUFFLES(unsigned long)
HEDDLE_SHUFFLES(long long)
HEDDLE_SHUFFLES(unsigned long long)
HEDDLE_SHUFFLES(float)
HEDDLE_SHUFFLES(double)

// Atomics
#define HEDDLE_ATOMIC(Name, name, T)                                                               \
    HEDDLE_DEVICE T atomic##Name(T *address, T value)                                              \
    { return heddle_device_atomic_##name(address, value); }
#define HEDDLE_INTEGER_ATOMICS(T)                                                                  \
    HEDDLE_ATOMIC(Add, add, T) HEDDLE_ATOMIC(Min, min, T) HEDDLE_ATOMIC(Max, max, T)               \
    HEDDLE_ATOMIC(And, and, T) HEDDLE_ATOMIC(Or, or, T) HEDDLE_ATOMIC(Xor, xor, T)                 \
    HEDDLE_ATOMIC(Exch, exchange, T)                                                               \
    HEDDLE_DEVICE T atomicSub(T *address, T value) { return atomicAdd(address, -value); }          \
    HEDDLE_DEVICE T atomicCAS(T *address, T expected, T value)                                     \
    { return heddle_device_atomic_swap(address, expected, value); }
HEDDLE_INTEGER_ATOMICS(int)
HEDDLE_INTEGER_ATOMICS(unsigned)
HEDDLE_INTEGER_ATOMICS(unsigned long long)
HEDDLE_ATOMIC(Min, min, long long)
HEDDLE_ATOMIC(Max, max, long long)
HEDDLE_ATOMIC(Add, add, float)
HEDDLE_ATOMIC(Add, add, double)
HEDDLE_ATOMIC(Exch, exchange, float)
#define HEDDLE_WRAPPING_ATOMIC(Name, next)                                                         \
    HEDDLE_DEVICE unsigned atomic##Name(unsigned *address, unsigned limit)                         \
    {                                                                                              \
        unsigned old, seen = 0;                                                                    \
        do { old = seen; seen = atomicCAS(address, old, next); } while (seen != old);              \
        return old;                                                                                \
    }
HEDDLE_WRAPPING_ATOMIC(Inc, old >= limit ? 0u : old + 1)
HEDDLE_WRAPPING_ATOMIC(Dec, old == 0 || old > limit ? limit : old - 1)

// Integers
#define HEDDLE_EXTREMES(T, Left, Right)                                                            \
    HEDDLE_FUNCTION T min(Left a, Right b) { return (T)b < (T)a ? (T)b : (T)a; }                   \
    HEDDLE_FUNCTION T max(Left a, Right b) { return (T)b > (T)a ? (T)b : (T)a; }
#define HEDDLE_INTEGER_EXTREMES(T)                                                                 \
    HEDDLE_EXTREMES(T, T, T) HEDDLE_EXTREMES(unsigned T, unsigned T, unsigned T)                   \
    HEDDLE_EXTREMES(unsigned T, T, unsigned T) HEDDLE_EXTREMES(unsigned T, unsigned T, T)
HEDDLE_INTEGER_EXTREMES(int)
HEDDLE_INTEGER_EXTREMES(long)
HEDDLE_INTEGER_EXTREMES(long long)
HEDDLE_FUNCTION unsigned umin(unsigned a, unsigned b) { return min(a, b); }
HEDDLE_FUNCTION unsigned umax(unsigned a, unsigned b) { return max(a, b); }
HEDDLE_DEVICE int __mul24(int a, int b) { return a * b; }
HEDDLE_DEVICE unsigned __umul24(unsigned a, unsigned b) { return a * b; }
HEDDLE_DEVICE int __mulhi(int a, int b) { return (long)a * b >> 32; }
HEDDLE_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long)a * b >> 32; }
HEDDLE_DEVICE unsigned __sad(int a, int b, unsigned sum)
{ return sum + ((unsigned)max(a, b) - (unsigned)min(a, b)); }
HEDDLE_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned sum)
{ return sum + (max(a, b) - min(a, b)); }
HEDDLE_DEVICE int __popc(unsigned bits) { return heddle_device_ones(bits); }
HEDDLE_DEVICE int __popcll(unsigned long long bits) { return __popc(bits) + __popc(bits >> 32); }
HEDDLE_DEVICE int __clz(int bits) { return heddle_device_leading_zeros(bits); }
HEDDLE_DEVICE int __clzll(long long bits) { return bits >> 32 ? __clz(bits >> 32) : 32 + __clz(bits); }
HEDDLE_DEVICE int __ffs(int bits) { return 32 - __clz(bits & -(unsigned)bits); }
HEDDLE_DEVICE unsigned __brev(unsigned bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    return bits << 24 | (bits & 0xff00) << 8 | (bits >> 8 & 0xff00) | bits >> 24;
}
#define HEDDLE_LOAD(name) template <class T> HEDDLE_DEVICE T name(const T *from) { return *from; }
#define HEDDLE_STORE(name) template <class T> HEDDLE_DEVICE void name(T *to, T value) { *to = value; }
HEDDLE_LOAD(__ldg) HEDDLE_LOAD(__ldca) HEDDLE_LOAD(__ldcs)
HEDDLE_STORE(__stwb) HEDDLE_STORE(__stcs)

// Floats. The quick functions are the accurate ones; the C library already declares their names.
#define HEDDLE_REAL_EXTREMES(T, Left, Right, suffix)                                               \
    HEDDLE_FUNCTION T min(Left a, Right b) { return fmin##suffix((T)a, (T)b); }                    \
    HEDDLE_FUNCTION T max(Left a, Right b) { return fmax##suffix((T)a, (T)b); }
HEDDLE_REAL_EXTREMES(float, float, float, f)
HEDDLE_REAL_EXTREMES(double, double, double, )
HEDDLE_REAL_EXTREMES(double, float, double, )
HEDDLE_REAL_EXTREMES(double, double, float, )
HEDDLE_FUNCTION float heddle_rsqrtf(float x) { return 1.0f / sqrtf(x); }
HEDDLE_FUNCTION float heddle_rsqrt(float x) { return 1.0f / sqrtf(x); }
template <class T> HEDDLE_FUNCTION double heddle_rsqrt(T x) { return 1.0 / sqrt((double)x); }
HEDDLE_FUNCTION void heddle_sincosf(float x, float *s, float *c) { *s = sinf(x); *c = cosf(x); }
HEDDLE_FUNCTION float heddle_sinpif(float x) { return sin(M_PI * remainder((double)x, 2.0)); }
HEDDLE_FUNCTION float heddle_cospif(float x) { return cos(M_PI * remainder((double)x, 2.0)); }
#define rsqrtf(x) heddle_rsqrtf(x)
#define rsqrt(x) heddle_rsqrt(x)
#define sinpif(x) heddle_sinpif(x)
#define cospif(x) heddle_cospif(x)
#define sincosf heddle_sincosf
#define __sincosf heddle_sincosf
#define __frsqrt_rn heddle_rsqrtf
#define __fsqrt_rn sqrtf
#define __fmaf_rn fmaf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
HEDDLE_DEVICE float fdividef(float a, float b) { return a / b; }
HEDDLE_DEVICE float __fdividef(float a, float b) { return a / b; }
HEDDLE_DEVICE float __fdiv_rn(float a, float b) { return a / b; }
HEDDLE_DEVICE float __frcp_rn(float x) { return 1.0f / x; }
// Spelled as fused operations, so that they are not fused with their neighbours.
HEDDLE_DEVICE float __fmul_rn(float a, float b) { return fmaf(a, b, -0.0f); }
HEDDLE_DEVICE float __fadd_rn(float a, float b) { return fmaf(a, 1.0f, b); }
HEDDLE_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }
HEDDLE_DEVICE float __int2float_rn(int x) { return x; }
HEDDLE_DEVICE int __float2int_rn(float x) { return rintf(x); }
HEDDLE_DEVICE int __float2int_rz(float x) { return x; }
HEDDLE_DEVICE int __float2int_rd(float x) { return floorf(x); }
HEDDLE_DEVICE int __float2int_ru(float x) { return ceilf(x); }
HEDDLE_DEVICE int __float_as_int(float x) { return heddle_device_bits<int>(x); }
HEDDLE_DEVICE unsigned __float_as_uint(float x) { return heddle_device_bits<unsigned>(x); }
HEDDLE_DEVICE float __int_as_float(int x) { return heddle_device_bits<float>(x); }
HEDDLE_DEVICE float __uint_as_float(unsigned x) { return heddle_device_bits<float>(x); }
HEDDLE_DEVICE long long __double_as_longlong(double x) { return heddle_device_bits<long long>(x); }
HEDDLE_DEVICE double __longlong_as_double(long long x) { return heddle_device_bits<double>(x); }
// clang-format on

#endif
