// Launch any number of threads by 1. Each value crosses the grid-wide barrier in a register, and
// moves `steps` places along A.
#define globalDimY 1

__global__ void shift(float *A, int steps) {
    for (int step = 0; step < steps; step++) {
        float carried = A[idx];
        __syncthreads();
        A[idx + 1] = carried;
        __syncthreads();
    }
}
