// CUDA's qualifiers and vector types.
#ifndef HEDDLE_VECTOR_TYPES_H
#define HEDDLE_VECTOR_TYPES_H
#pragma GCC system_header

#if defined(__CUDA__) // libclang's reading
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device, annotate("managed")))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#else
#define __launch_bounds__(...)
#define __host__
#define __constant__ __attribute__((aligned(16)))
#define __managed__
#if defined(__CUDACC__) // These stay in the preprocessed text, for Heddle to rewrite.
#define __device__ __device__
#define __global__ __global__
#define __shared__ __shared__
#else
#define __device__
#define __global__
#define __shared__
#endif
#endif
#define __forceinline__ inline
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))

#define HEDDLE_FUNCTION static __inline__ __host__ __device__

// clang-format off
#define HEDDLE_VECTOR(Name, alignment, members, parameters, assignments)                           \
    typedef struct __align__(alignment) Name { members; } Name;                                    \
    HEDDLE_FUNCTION Name make_##Name parameters { Name made; assignments; return made; }
#define HEDDLE_ALL(...) __VA_ARGS__
#define HEDDLE_VECTORS(stem, T)                                                                    \
    HEDDLE_VECTOR(stem##1, sizeof(T), T x, (T x), made.x = x)                                      \
    HEDDLE_VECTOR(stem##2, 2 * sizeof(T), HEDDLE_ALL(T x, y), (T x, T y), made.x = x; made.y = y)  \
    HEDDLE_VECTOR(stem##3, sizeof(T), HEDDLE_ALL(T x, y, z), (T x, T y, T z),                      \
                  made.x = x; made.y = y; made.z = z)                                              \
    HEDDLE_VECTOR(stem##4, sizeof(T) < 8 ? 4 * sizeof(T) : 16, HEDDLE_ALL(T x, y, z, w),           \
                  (T x, T y, T z, T w), made.x = x; made.y = y; made.z = z; made.w = w)

HEDDLE_VECTORS(char, signed char)
HEDDLE_VECTORS(uchar, unsigned char)
HEDDLE_VECTORS(short, short)
HEDDLE_VECTORS(ushort, unsigned short)
HEDDLE_VECTORS(int, int)
HEDDLE_VECTORS(uint, unsigned)
HEDDLE_VECTORS(long, long)
HEDDLE_VECTORS(ulong, unsigned long)
HEDDLE_VECTORS(longlong, long long)
HEDDLE_VECTORS(ulonglong, unsigned long long)
HEDDLE_VECTORS(float, float)
HEDDLE_VECTORS(double, double)

typedef struct dim3 {
    unsigned x, y, z;
#ifdef __cplusplus
    __host__ __device__ dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    __host__ __device__ dim3(uint3 other) : x(other.x), y(other.y), z(other.z) {}
    __host__ __device__ operator uint3() const { return make_uint3(x, y, z); }
#endif
} dim3;
// clang-format on

#endif
