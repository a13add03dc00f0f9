// Memory seen as other types: dynamic shared bytes in a template, and floats as float4 and as bits.
#include <assert.h>
#include <stdio.h>

template <typename T> static __global__ void __launch_bounds__(64) reverse(T *data) { /* accelerated */
    extern __shared__ __align__(8) unsigned char raw[];
    T *copy = reinterpret_cast<T *>(raw);
    assert(blockDim.x == 64);
    copy[threadIdx.x] = data[blockIdx.x * 64 + threadIdx.x];
    __syncthreads();
    data[blockIdx.x * 64 + threadIdx.x] = copy[63 - threadIdx.x];
}

__device__ __forceinline__ float4 operator+(float4 a, const float4 &b) {
    return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

__global__ void twice(const float *__restrict__ in, float *__restrict__ out) { /* accelerated */
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 four = __ldg(reinterpret_cast<const float4 *>(in) + i);
    four.y = __int_as_float(__float_as_int(four.y) ^ 0x80000000);
    reinterpret_cast<float4 *>(out)[i] = four + four;
}

__global__ void shade(float *data, bool *changed) { /* accelerated */
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 pair = {data[i], 1};
    data[i] = std::sqrt(std::abs(pair.x * pair.x)) + rsqrtf(4.0f) * __expf(0) * pair.y;
    if (data[i] > 100)
        *changed = true;
}

int main() {
    float host[256], *in, *out;
    bool changed, *d_changed;
    for (int i = 0; i < 256; i++)
        host[i] = i;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMalloc(&d_changed, 1);
    cudaMemset(d_changed, 0, 1);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    reverse<<<4, 64, 64 * sizeof(float)>>>(in);
    twice<<<2, 32>>>(in, out);
    shade<<<4, 64>>>(out, d_changed);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    cudaMemcpy(&changed, d_changed, 1, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 256; i++)
        if (fabsf(host[i] - (2 * (i ^ 63) + 0.5f)) > 1e-3f || !changed)
            return printf("[%d] is %g\n", i, host[i]), 1;
    printf("ok\n");
}
