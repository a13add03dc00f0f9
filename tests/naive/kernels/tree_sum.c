// Launch any number of threads by 1. A[0] becomes the sum of as many elements.
#define globalDimY 1

__global__ void tree_sum(float *A)
{
    for (int count = globalDimX; count > 1; count = (count + 1) / 2) {
        if (idx < count / 2)
            A[idx] += A[idx + (count + 1) / 2];
        __syncthreads();
    }
}
