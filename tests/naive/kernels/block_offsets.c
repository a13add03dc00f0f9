// It depends on its blocks, so it runs as written.
#define blockDimX 8
#define blockDimY 4
#define A(y,x) A[(y)*512+(x)]

__global__ void block_offsets(float *A) {
    A(idy, idx) += tidx + 10 * bidy;
}
