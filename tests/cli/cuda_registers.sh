# A kernel without launch bounds runs in blocks of any size, however many registers it wants.
need_standin
PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin
cat >hungry.cu <<'END'
#include <stdio.h>
#include <stdlib.h>
enum { HELD = 80 };
__global__ void hungry(int *data) {
    int held[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++)
        held[i] = data[i * blockDim.x + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < HELD; i++)
        data[i * blockDim.x + blockDim.x - 1 - threadIdx.x] = held[i];
}
int main(int count, char **arguments) {
    int *data;
    cudaMallocManaged(&data, HELD * 1024 * sizeof(int));
    for (int run = 1; run < count; run++) {
        for (int i = 0; i < HELD * 1024; i++)
            data[i] = i;
        hungry<<<1, atoi(arguments[run])>>>(data);
        cudaDeviceSynchronize();
        printf("%d;", data[0]);
    }
}
END
heddle cc -O2 hungry.cu -o hungry

# registers FLAGS...: what ptxas gives the PTX that the program holds.
grep -zam 1 '\.entry' hungry | sed -n '/^\.version/,$p' | tr -d '\0' >hungry.ptx
registers() {
    ptxas -arch=sm_90 -v "$@" hungry.ptx 2>&1 | grep -oP 'Used \K\d+'
}
wanted=$(registers)
((wanted > 80)) || fail "$wanted registers are too few to test with"
(($(registers -maxrregcount=64) <= 64)) || fail "the PTX does not take a limit on registers"

# run THREADS...: what it prints, where it ran, and how often the code was loaded.
run() {
    STANDIN_REGISTERS=$wanted STANDIN_REPORT=report HEDDLE_DEVICE=cuda HEDDLE_STATS=stats \
        on_standin ./hungry "$@"
    echo " $(jq -r .device stats) $(jq .counts.cuModuleLoadData report)"
}
expect_equal "$(run 256 300)" "255;299; cuda 1"
expect_equal "$(run 1024 256 1000 769)" "1023;255;999;768; cuda 3"
