// What a benchmark program needs: arrays of test data, and a loop that times its kernel.
//
//     real *a = bench_reals(n);
//     while (bench_repeat())
//         kernel(n, a);
//
// Every repeat starts from the same data. After the last, the arrays are checked; see bench.c.
#ifndef HEDDLE_BENCH_H
#define HEDDLE_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef BLAS
#include <cblas.h>
#endif

#ifdef SINGLE
typedef float real;
#define bench_reals bench_floats
#define BLAS_CALL(name) cblas_s##name
#else
typedef double real;
#define bench_reals bench_doubles
#define BLAS_CALL(name) cblas_d##name
#endif

// Random values: reals from -1 to 1, and integers from 0 up to a limit.
float *bench_floats(size_t count);
double *bench_doubles(size_t count);
int *bench_ints(size_t count, int limit);
uint8_t *bench_bytes(size_t count);
// Leaves an array out of the check, because peers may leave different things in it.
void bench_ignore(const void *array);

// A size that the compiler cannot see.
int bench_size(int size);
// The same, from a variable of the case if it has one.
int bench_setting(const char *name, int fallback);
// The operations of one run, in any unit, for comparing sizes.
void bench_work(double operations);
// The least traffic to and from memory that one run needs, for a kernel that is bound by it.
void bench_moves(double bytes);
bool bench_repeat(void);
// Whether the case's variable KERNEL has this value.
bool bench_picks(const char *kernel);

// Times a function if the case picks it, so that one program serves several cases.
#define BENCH_KERNEL(function, ...)                                                                \
    while (bench_picks(#function) && bench_repeat())                                               \
    function(__VA_ARGS__)

#endif
