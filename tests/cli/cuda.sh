# CUDA programs: nvcc's flags and separate compilation, printing, kernels that only the CPU can run,
# and files that need nvcc.

cat >kernel.cu <<'END'
#include <cuda.h>
#include <stdio.h>
__global__ void greet(long long big) {
    if (threadIdx.x == 3 && blockIdx.x == 1)
        printf("%s %d %lld %.1f\n", big ? "thread" : "none", threadIdx.x, big, 0.5f * SCALE);
}
__device__ int count_down(int value) {
    return value < 100 ? value : 100 + count_down(value - 100);
}

__global__ void reverse(int *data) {
    extern __shared__ int copy[];
    copy[threadIdx.x] = count_down(data[threadIdx.x]);
    __syncthreads();
    data[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x] + __shfl_xor_sync(~0u, (int)threadIdx.x, 1);
}
extern "C" void run(void) {
    int *data;
    cudaMallocManaged(&data, 64 * sizeof(int));
    for (int i = 0; i < 64; i++)
        data[i] = 100 * i;
    printf("before\n");
    greet<<<2, 8>>>(1LL << 40);
    reverse<<<1, 64, 64 * sizeof(int)>>>(data);
    cudaDeviceSynchronize();
    printf("after %d %d\n", data[0], data[63]);
}
END
echo 'void run(void); int main(void) { run(); }' >main.c
export CUDA_PATH=/nonexistent
heddle cc -O2 -arch=sm_20 -gencode arch=compute_80,code=sm_80 -lineinfo --use_fast_math \
    -Xcompiler -fPIC,-DSCALE=3 -std c++14 -Werror all-warnings -MMD -dc kernel.cu 2>messages
expect_text messages "kernel.cu:11:17: warning: the kernel 'reverse' will always run on the CPU"
expect_text kernel.d 'kernel.o: kernel.cu'
heddle cc -dlink kernel.o -o link.o
heddle cc main.c kernel.o link.o -L/nonexistent -lcudart -o program
for device in cpu opencl auto off; do
    expect_equal "$(HEDDLE_DEVICE=$device ./program)" $'before\nthread 3 1099511627776 1.5\nafter 6301 62'
done

# Build systems probe with empty sources, from /dev/null or standard input.
heddle cc -x cu -c /dev/null
heddle cc -x cu -c - -o piped.o </dev/null
heddle cc -DSCALE=3 -x cu - -x none main.c null.o piped.o -o piped <kernel.cu 2>messages
expect_equal "$(./piped)" "$(./program)"

cat >library.cu <<'END'
// A comment.
#include <thrust/version.h>
END
cat >assembly.cu <<'END'
__global__ void lane(int *out) {
    asm("mov.u32 %0, %%laneid;" : "=r"(*out));
}
END
echo 'int main() { cudaGraph_t graph; }' >graph.cu
printf 'void host();\n__global__ void k() { host(); }\n' >invalid.cu
expect_failure 'library.cu:2:10: error: Heddle cannot compile the header <thrust/version.h>, and nvcc was not found' \
    heddle cc -c library.cu
expect_failure 'assembly.cu:2:1: error: Heddle cannot compile inline PTX' heddle cc -c assembly.cu
expect_failure "graph.cu:1:14: error: Heddle cannot compile 'cudaGraph_t'" heddle cc -c graph.cu
expect_failure 'invalid.cu:2:23: error:' heddle cc -c invalid.cu
[[ ! -e invalid.o ]] || fail "invalid CUDA gave an object"

unset CUDA_PATH
command -v nvcc >/dev/null || skip "nvcc is not installed"
heddle cc -DSCALE=1 main.c kernel.cu assembly.cu -o mixed 2>messages
expect_text messages 'assembly.cu:2:1: warning: Heddle cannot compile inline PTX, so nvcc compiles this file'
nm mixed >symbols
expect_text symbols __cudaRegisterFatBinary
expect_no_text symbols ' R heddle_serves_cuda'

# The toolkit's headers may be on the usual path, and a C file may be built with them.
toolkit=$(dirname "$(realpath "$(command -v nvcc)")")/../include
printf '// A comment.\n#include <curand.h>\n' >random.cu
C_INCLUDE_PATH=$toolkit CPLUS_INCLUDE_PATH=$toolkit CUDA_PATH=/nonexistent \
    expect_failure 'random.cu:2:10: error: Heddle cannot compile the header <curand.h>' heddle cc -c random.cu
cat >query.c <<'END'
#include <cuda_runtime_api.h>
int main(void) {
    struct cudaDeviceProp device;
    return cudaGetDeviceProperties(&device, 0) || device.warpSize != 32 || device.managedMemory != 1;
}
END
cc -I "$toolkit" -c query.c
heddle cc query.o kernel.o -o query
./query
