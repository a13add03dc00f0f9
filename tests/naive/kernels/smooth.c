// Launch any number of threads by 1. One value crosses the barriers in a register, and another
// goes to the threads next door.
#define globalDimY 1

__global__ void smooth(float *A, float *B, float *C)
{
    float own = A[idx] * A[idx];
    __syncthreads();
    B[idx] = own + 1;
    __syncthreads();
    C[idx] = B[idx > 0 ? idx - 1 : 0] + B[idx < globalDimX - 1 ? idx + 1 : idx] + own;
}
