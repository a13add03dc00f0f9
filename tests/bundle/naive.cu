// The same loops as a first attempt at CUDA would have them: a thread for each output, with
// neighbouring threads on neighbouring elements. Each is launched with a thread for each of n
// elements, or of n by n.

#define KERNEL(name, Real)                                                                         \
    extern "C" __global__ void name(int n, const Real *a, const Real *b, Real *c)

static __device__ int column()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ int row()
{
    return blockIdx.y * blockDim.y + threadIdx.y;
}

static __device__ bool is_inside(int n, int margin)
{
    return min(row(), column()) >= margin && max(row(), column()) < n - margin;
}

template <typename Real>
static __device__ Real dot(int n, const Real *a, int a_step, const Real *b, int b_step)
{
    Real sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[k * a_step] * b[k * b_step];
    return sum;
}

KERNEL(float_product, float)
{
    if (is_inside(n, 0))
        c[row() * n + column()] = dot(n, a + row() * n, 1, b + column(), n);
}

KERNEL(double_product, double)
{
    if (is_inside(n, 0))
        c[row() * n + column()] = dot(n, a + row() * n, 1, b + column(), n);
}

KERNEL(matrix_vector, float)
{
    if (column() < n)
        c[column()] = dot(n, a + column() * n, 1, b, 1);
}

KERNEL(vector_matrix, float)
{
    if (column() < n)
        c[column()] = dot(n, a + column(), n, b, 1);
}

KERNEL(add, float)
{
    int i = row() * n + column();
    if (is_inside(n, 0))
        c[i] = a[i] + b[i];
}

KERNEL(transpose, float)
{
    if (is_inside(n, 0))
        c[column() * n + row()] = a[row() * n + column()];
}

// It adds to what is there, so its result is right only the first time.
KERNEL(whole_sum, float)
{
    if (column() >= n)
        return;
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i * n + column()];
    atomicAdd(c, sum);
}

KERNEL(row_sums, float)
{
    if (column() >= n)
        return;
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += a[column() * n + j];
    c[column()] = sum;
}

KERNEL(five_point_stencil, float)
{
    int i = row() * n + column();
    if (is_inside(n, 1))
        c[i] = 0.25f * (a[i - n] + a[i + n] + a[i - 1] + a[i + 1] + a[i]);
}

KERNEL(window_stencil, float)
{
    if (!is_inside(n, 2))
        return;
    float sum = 0;
    for (int v = 0; v < 5; v++)
        sum += dot(5, b + v * 5, 1, a + (row() + v - 2) * n + column() - 2, 1);
    c[row() * n + column()] = sum;
}
