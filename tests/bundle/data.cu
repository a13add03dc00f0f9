// Makes and compares the timed kernels' arrays on the device, since they are gigabytes.

template <typename Real> static __device__ void fill(size_t count, unsigned seed, Real *values)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    unsigned mixed = ((unsigned)i + seed) * 2654435761U;
    mixed = (mixed ^ (mixed >> 15)) * 2246822519U;
    if (i < count)
        values[i] = (int)((mixed >> 8) % 3) - 1;
}

template <typename Real>
static __device__ void compare(size_t count, const Real *got, const Real *wanted, int *differs)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count && got[i] != wanted[i])
        *differs = 1;
}

extern "C" {
__global__ void fill_floats(size_t count, unsigned seed, float *values)
{
    fill(count, seed, values);
}

__global__ void fill_doubles(size_t count, unsigned seed, double *values)
{
    fill(count, seed, values);
}

__global__ void compare_floats(size_t count, const float *got, const float *wanted, int *differs)
{
    compare(count, got, wanted, differs);
}

__global__ void compare_doubles(size_t count, const double *got, const double *wanted, int *differs)
{
    compare(count, got, wanted, differs);
}
}
