# A naive CUDA matrix product moves no more data than the C loops' kernel, with either thread mapping.
need_standin

cat >loops.c <<'END'
#include <stdlib.h>
void multiply(int n, const float *a, const float *b, float *c) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * b[k * n + column];
            c[row * n + column] = sum;
        }
}
int main(void) {
    float *a = calloc(3 * 128 * 128, sizeof *a);
    multiply(128, a, a + 128 * 128, a + 2 * 128 * 128);
}
END
cat >kernel.cu <<'END'
__global__ void multiply(int n, const float *a, const float *b, float *c) {
    int row = blockIdx.ROW * blockDim.ROW + threadIdx.ROW;
    int column = blockIdx.COLUMN * blockDim.COLUMN + threadIdx.COLUMN;
    if (row >= n || column >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}
int main() {
    float *a;
    cudaMalloc(&a, 3 * 128 * 128 * sizeof *a);
    cudaMemset(a, 0, 3 * 128 * 128 * sizeof *a);
    multiply<<<dim3(8, 8), dim3(16, 16)>>>(128, a, a + 128 * 128, a + 2 * 128 * 128);
    return cudaDeviceSynchronize();
}
END

traffic() {
    heddle cc -O2 --gpu-arch=sm_90 "$@" -o program
    STANDIN_REPORT=report.json HEDDLE_DEVICE=cuda on_standin ./program
    jq -c '[.kernels[] | [.global_load_bytes, .sectors, .worst_bank_conflict]]' report.json
}

heddle explain -DROW=y -DCOLUMN=x --html=page.html kernel.cu
expect_text page.html multiply

wanted=$(traffic loops.c)
[[ $wanted != '[]' ]] || fail "the C loops did not run on the device"
expect_equal "$(traffic -DROW=y -DCOLUMN=x kernel.cu)" "$wanted"
expect_equal "$(traffic -DROW=x -DCOLUMN=y kernel.cu)" "$wanted"
