// A program with its own CUDA memory and stream hands device pointers to a plain loop.
#include <cuda.h>
#include <heddle.h>
#include <stdio.h>
#include <stdlib.h>

static void add(int n, const float *x, const float *table, float *y)
{
    for (int i = 0; i < n; i++)
        y[i] += x[i] + table[i % 4];
}

int main(int count, char **words)
{
    int n = atoi(words[1]), offset = atoi(words[2]);
    size_t bytes = n * sizeof(float);
    float table[4] = {10, 20, 30, 40}, *host = NULL;
    CUcontext context;
    CUstream stream = NULL;
    CUdeviceptr x, y;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
    if (count > 3) {
        cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
        heddle_set_cuda_stream(stream);
    }
    cuMemHostAlloc((void **)&host, bytes, 0);
    cuMemAlloc(&x, 2 * bytes);
    y = x + offset * sizeof(float);
#pragma heddle off
    for (int i = 0; i < n; i++)
        host[i] = i;
    cuMemcpyHtoDAsync(x, host, bytes, stream);
    cuMemcpyHtoDAsync(y, host, bytes, stream);
    add(n, (const float *)x, table, (float *)y);
    add(n, (const float *)x, table, (float *)y);
    cuMemcpyDtoHAsync(host, y, bytes, stream);
    cuStreamSynchronize(stream);
    printf("%g %g\n", host[0], host[n - 1]);
    return 0;
}
