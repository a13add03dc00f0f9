// One index for both of the product's axes.
#define globalDimY 1

__global__ void flat_product(float *A, float *B, float *C, int rows, int columns) {
    if (idx < rows * columns) {
        float sum = 0;
        for (int k = 0; k < 31; k++)
            sum += A[idx / columns * 31 + k] * B[k * columns + idx % columns];
        C[idx] = sum;
    }
}
