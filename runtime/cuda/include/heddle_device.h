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
HEDDLE_PRIMITIVE(unsigned heddle_device_active_lanes(), return heddle_cuda_ballot(~0u, 1))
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
HEDDLE_ATOMIC_PRIMITIVE(increment, old >= value ? 0u : old + 1)
HEDDLE_ATOMIC_PRIMITIVE(decrement, old == 0 || old > value ? value : old - 1)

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
HEDDLE_DEVICE unsigned __activemask() { return heddle_device_active_lanes(); }
HEDDLE_DEVICE unsigned __ballot(int vote) { return __ballot_sync(__activemask(), vote); }
HEDDLE_DEVICE int __any(int vote) { return __ballot(vote) != 0; }
HEDDLE_DEVICE int __all(int vote) { return __ballot(!vote) == 0; }
HEDDLE_DEVICE void __nanosleep(unsigned) {}
HEDDLE_DEVICE long long clock64() { return clock(); }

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
HEDDLE_ATOMIC(Inc, increment, unsigned)
HEDDLE_ATOMIC(Dec, decrement, unsigned)
#define HEDDLE_SCOPED_ATOMICS(scope)                                                               \
    HEDDLE_SCOPED(Add, scope) HEDDLE_SCOPED(Sub, scope) HEDDLE_SCOPED(Min, scope)                  \
    HEDDLE_SCOPED(Max, scope) HEDDLE_SCOPED(And, scope) HEDDLE_SCOPED(Or, scope)                   \
    HEDDLE_SCOPED(Xor, scope) HEDDLE_SCOPED(Exch, scope) HEDDLE_SCOPED(Inc, scope)                 \
    HEDDLE_SCOPED(Dec, scope)
#define HEDDLE_SCOPED(Name, scope)                                                                 \
    template <class T, class Value> HEDDLE_DEVICE T atomic##Name##_##scope(T *address, Value value) \
    { return atomic##Name(address, (T)value); }
HEDDLE_SCOPED_ATOMICS(block)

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
HEDDLE_DEVICE int __ffsll(long long bits) { return 64 - __clzll(bits & -(unsigned long long)bits); }
HEDDLE_FUNCTION long long llmin(long long a, long long b) { return min(a, b); }
HEDDLE_FUNCTION long long llmax(long long a, long long b) { return max(a, b); }
HEDDLE_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    unsigned long long low = (unsigned)a, high = a >> 32;
    unsigned long long middle = high * (unsigned)b + (low * (unsigned)b >> 32);
    return high * (b >> 32) + (middle >> 32) + ((low * (b >> 32) + (unsigned)middle) >> 32);
}
HEDDLE_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{ return ((unsigned long)high << 32 | low) << (shift & 31) >> 32; }
HEDDLE_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{ return ((unsigned long)high << 32 | low) >> (shift & 31); }
HEDDLE_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned choices)
{
    unsigned result = 0;
    for (int byte = 0; byte < 4; byte++)
        result |= (((unsigned long)high << 32 | low) >> 8 * (choices >> 4 * byte & 7) & 255) << 8 * byte;
    return result;
}
HEDDLE_DEVICE unsigned __brev(unsigned bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    return bits << 24 | (bits & 0xff00) << 8 | (bits >> 8 & 0xff00) | bits >> 24;
}
HEDDLE_DEVICE unsigned long long __brevll(unsigned long long bits)
{ return (unsigned long long)__brev(bits) << 32 | __brev(bits >> 32); }
#define HEDDLE_LOAD(name) template <class T> HEDDLE_DEVICE T name(const T *from) { return *from; }
#define HEDDLE_STORE(name) template <class T> HEDDLE_DEVICE void name(T *to, T value) { *to = value; }
HEDDLE_LOAD(__ldg) HEDDLE_LOAD(__ldca) HEDDLE_LOAD(__ldcs) HEDDLE_LOAD(__ldlu)
HEDDLE_STORE(__stwb) HEDDLE_STORE(__stcg) HEDDLE_STORE(__stwt) HEDDLE_STORE(__stcs)

// Floats. The C library already declares some of these names, so macros stand for them. Only CUDA
// has a quicker heddle_quick_* than the one here.
#define HEDDLE_REAL_EXTREMES(T, Left, Right, suffix)                                               \
    HEDDLE_FUNCTION T min(Left a, Right b) { return fmin##suffix((T)a, (T)b); }                    \
    HEDDLE_FUNCTION T max(Left a, Right b) { return fmax##suffix((T)a, (T)b); }
HEDDLE_REAL_EXTREMES(float, float, float, f)
HEDDLE_REAL_EXTREMES(double, double, double, )
HEDDLE_REAL_EXTREMES(double, float, double, )
HEDDLE_REAL_EXTREMES(double, double, float, )
#define HEDDLE_QUICK(name) HEDDLE_FUNCTION float heddle_quick_##name(float x) { return name##f(x); }
HEDDLE_QUICK(exp) HEDDLE_QUICK(exp10) HEDDLE_QUICK(log) HEDDLE_QUICK(log2) HEDDLE_QUICK(log10)
HEDDLE_QUICK(sin) HEDDLE_QUICK(cos) HEDDLE_QUICK(tan)
HEDDLE_FUNCTION float heddle_quick_pow(float x, float y) { return powf(x, y); }
HEDDLE_FUNCTION float heddle_quick_rsqrt(float x) { return 1.0f / sqrtf(x); }
HEDDLE_FUNCTION float heddle_rsqrt(float x) { return heddle_quick_rsqrt(x); }
template <class T> HEDDLE_FUNCTION double heddle_rsqrt(T x) { return 1.0 / sqrt((double)x); }
HEDDLE_FUNCTION void heddle_sincosf(float x, float *s, float *c)
{ *s = heddle_quick_sin(x); *c = heddle_quick_cos(x); }
HEDDLE_FUNCTION double heddle_sinpi(double x) { return sin(M_PI * remainder(x, 2.0)); }
HEDDLE_FUNCTION double heddle_cospi(double x) { return cos(M_PI * remainder(x, 2.0)); }
HEDDLE_FUNCTION void sincospi(double x, double *s, double *c) { *s = heddle_sinpi(x); *c = heddle_cospi(x); }
HEDDLE_FUNCTION void sincospif(float x, float *s, float *c) { *s = heddle_sinpi(x); *c = heddle_cospi(x); }
HEDDLE_FUNCTION double normcdf(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }
HEDDLE_FUNCTION float normcdff(float x) { return 0.5f * erfcf(-x * (float)M_SQRT1_2); }
HEDDLE_FUNCTION float rcbrtf(float x) { return 1.0f / cbrtf(x); }
HEDDLE_FUNCTION float rhypotf(float x, float y) { return 1.0f / hypotf(x, y); }
HEDDLE_FUNCTION float norm3df(float x, float y, float z) { return hypotf(hypotf(x, y), z); }
HEDDLE_FUNCTION float rnorm3df(float x, float y, float z) { return 1.0f / norm3df(x, y, z); }
#define rsqrtf(x) heddle_quick_rsqrt(x)
#define rsqrt(x) heddle_rsqrt(x)
#define sinpi(x) heddle_sinpi(x)
#define cospi(x) heddle_cospi(x)
#define sinpif(x) ((float)heddle_sinpi(x))
#define cospif(x) ((float)heddle_cospi(x))
#define __sincosf heddle_sincosf
#define __frsqrt_rn heddle_quick_rsqrt
#define __fsqrt_rn sqrtf
#define __dsqrt_rn(x) sqrt((double)(x))
#define __fmaf_rn fmaf
#define __fma_rn(a, b, c) fma((double)(a), (double)(b), (double)(c))
#define __expf heddle_quick_exp
#define __exp10f heddle_quick_exp10
#define __logf heddle_quick_log
#define __log2f heddle_quick_log2
#define __log10f heddle_quick_log10
#define __powf heddle_quick_pow
#define __sinf heddle_quick_sin
#define __cosf heddle_quick_cos
#define __tanf heddle_quick_tan
HEDDLE_DEVICE float fdividef(float a, float b) { return a / b; }
HEDDLE_DEVICE float __fdividef(float a, float b) { return a / b; }
HEDDLE_DEVICE float __fdiv_rn(float a, float b) { return a / b; }
HEDDLE_DEVICE float __frcp_rn(float x) { return 1.0f / x; }
// Spelled as fused operations, so that they are not fused with their neighbours.
HEDDLE_DEVICE float __fmul_rn(float a, float b) { return fmaf(a, b, -0.0f); }
HEDDLE_DEVICE float __fadd_rn(float a, float b) { return fmaf(a, 1.0f, b); }
HEDDLE_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }
HEDDLE_DEVICE float __fsub_rn(float a, float b) { return fmaf(b, -1.0f, a); }
HEDDLE_DEVICE double __dmul_rn(double a, double b) { return fma(a, b, -0.0); }
HEDDLE_DEVICE double __dadd_rn(double a, double b) { return fma(a, 1.0, b); }
HEDDLE_DEVICE double __dsub_rn(double a, double b) { return fma(b, -1.0, a); }
HEDDLE_DEVICE double __ddiv_rn(double a, double b) { return a / b; }
HEDDLE_DEVICE double __drcp_rn(double x) { return 1.0 / x; }
HEDDLE_DEVICE float __int2float_rn(int x) { return x; }
HEDDLE_DEVICE float __uint2float_rn(unsigned x) { return x; }
HEDDLE_DEVICE float __double2float_rn(double x) { return x; }
HEDDLE_DEVICE double __int2double_rn(int x) { return x; }
#define HEDDLE_ROUNDINGS(From, f, name, To)                                                        \
    HEDDLE_DEVICE To __##From##2##name##_rn(From x) { return rint##f(x); }                         \
    HEDDLE_DEVICE To __##From##2##name##_rz(From x) { return x; }                                  \
    HEDDLE_DEVICE To __##From##2##name##_rd(From x) { return floor##f(x); }                        \
    HEDDLE_DEVICE To __##From##2##name##_ru(From x) { return ceil##f(x); }
HEDDLE_ROUNDINGS(float, f, int, int)
HEDDLE_ROUNDINGS(float, f, uint, unsigned)
HEDDLE_ROUNDINGS(float, f, ll, long long)
HEDDLE_ROUNDINGS(double, , int, int)
HEDDLE_ROUNDINGS(double, , uint, unsigned)
HEDDLE_ROUNDINGS(double, , ll, long long)
HEDDLE_DEVICE int __float_as_int(float x) { return heddle_device_bits<int>(x); }
HEDDLE_DEVICE unsigned __float_as_uint(float x) { return heddle_device_bits<unsigned>(x); }
HEDDLE_DEVICE float __int_as_float(int x) { return heddle_device_bits<float>(x); }
HEDDLE_DEVICE float __uint_as_float(unsigned x) { return heddle_device_bits<float>(x); }
HEDDLE_DEVICE long long __double_as_longlong(double x) { return heddle_device_bits<long long>(x); }
HEDDLE_DEVICE double __longlong_as_double(long long x) { return heddle_device_bits<double>(x); }
HEDDLE_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
HEDDLE_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
HEDDLE_DEVICE double __hiloint2double(int high, int low)
{ return __longlong_as_double((unsigned long long)high << 32 | (unsigned)low); }
// clang-format on

#endif
