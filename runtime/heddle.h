/* What a user's program may call in Heddle's runtime. */
#ifndef HEDDLE_H
#define HEDDLE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Orders this thread's regions on device pointers with a CUDA stream (a CUstream or cudaStream_t;
 * null is the default stream). They then return without waiting for their kernels. */
void heddle_set_cuda_stream(void *stream);

#ifdef __cplusplus
}
#endif

#endif
