// Short ways to build and run CUDA kernels on the stand-in from a cmocka test.
#ifndef STANDIN_CHECKS_GPU_H
#define STANDIN_CHECKS_GPU_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cuda.h>
#include <glib.h>

#define MUST(call) assert_int_equal(call, CUDA_SUCCESS)

// A set-up function. A fault spoils a context for good, so each test gets a device of its own.
int use_next_device(void **state);
// The kernel `k` with these parameters and this body.
CUfunction build_kernel(const char *parameters, const char *body);
// New device memory with a copy of the bytes, or left as it comes if they are NULL.
CUdeviceptr upload(const void *bytes, size_t size);
// Launches a kernel whose parameters are two pointers, and does not wait.
CUresult launch(CUfunction kernel, int blocks, int threads, CUstream stream, CUdeviceptr first,
                CUdeviceptr second);
// Runs a body over `float *in`, which holds 0, 1, 2 and so on, and `float *out`, both of
// ARRAY_LENGTH. `t` is the thread's index. Gives `out` if it succeeds and `result` is not NULL.
enum {
    ARRAY_LENGTH = 4096
};
CUresult run_body(const char *body, int threads, float *result);

#endif
