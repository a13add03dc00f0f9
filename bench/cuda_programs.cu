// What ordinary CUDA programs spend their time on, to be built by both `heddle cc` and `nvcc`. Each
// case prints its name, its best wall time in microseconds and a checksum. An argument of N divides
// the sizes by N.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define INDEX(axis) int(blockIdx.axis * blockDim.axis + threadIdx.axis)

__global__ void naive_product(int n, const float *a, const float *b, float *c)
{
    int row = INDEX(y), column = INDEX(x);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void __launch_bounds__(256)
    tiled_product(int n, const float *__restrict__ a, const float *__restrict__ b, float *c)
{
    __shared__ float left[8][128], right[8][128];
    int t = threadIdx.x, row = t / 16 * 8, column = t % 16 * 8;
    float sums[8][8] = {};
    for (int start = 0; start < n; start += 8) {
        float4 four =
            reinterpret_cast<const float4 &>(a[(blockIdx.y * 128 + t / 2) * n + start + t % 2 * 4]);
        left[t % 2 * 4][t / 2] = four.x, left[t % 2 * 4 + 1][t / 2] = four.y;
        left[t % 2 * 4 + 2][t / 2] = four.z, left[t % 2 * 4 + 3][t / 2] = four.w;
        reinterpret_cast<float4 &>(right[t / 32][t % 32 * 4]) = reinterpret_cast<const float4 &>(
            b[(start + t / 32) * n + blockIdx.x * 128 + t % 32 * 4]);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++)
#pragma unroll
            for (int i = 0; i < 8; i++)
#pragma unroll
                for (int j = 0; j < 8; j++)
                    sums[i][j] += left[k][row + i] * right[k][column + j];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j++)
            c[(blockIdx.y * 128 + row + i) * n + blockIdx.x * 128 + column + j] = sums[i][j];
}

__global__ void softmax(int width, const float *in, float *out)
{
    int row = INDEX(x) / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int i = lane; i < width; i += 32)
        sum += __expf(in[row * width + i]);
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    for (int i = lane; i < width; i += 32)
        out[row * width + i] = __expf(in[row * width + i]) / sum;
}

__global__ void attract(int n, const float4 *bodies, float4 *forces)
{
    float4 own = bodies[INDEX(x)], force = make_float4(0, 0, 0, 0);
    for (int j = 0; j < n; j++) {
        float x = bodies[j].x - own.x, y = bodies[j].y - own.y, z = bodies[j].z - own.z;
        float inverse = rsqrtf(x * x + y * y + z * z + 0.01f),
              pull = bodies[j].w * inverse * inverse * inverse;
        force.x += x * pull, force.y += y * pull, force.z += z * pull;
    }
    forces[INDEX(x)] = force;
}

__global__ void drift(float4 *places, const float4 *speeds)
{
    float4 place = places[INDEX(x)], speed = speeds[INDEX(x)];
    places[INDEX(x)] =
        make_float4(place.x + speed.x, place.y + speed.y, place.z + speed.z, place.w);
}

__global__ void relax(int n, const float *in, float *out)
{
    int y = INDEX(y), x = INDEX(x);
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[y * n + x] = 0.25f * (in[y * n + x - 1] + in[y * n + x + 1] + in[(y - 1) * n + x] +
                                  in[(y + 1) * n + x]);
}

__constant__ float mask[7][7];

__global__ void convolve(int n, const float *in, float *out)
{
    int y = INDEX(y), x = INDEX(x);
    float sum = 0;
    for (int i = -3; i <= 3; i++)
        for (int j = -3; j <= 3; j++)
            if (y + i >= 0 && y + i < n && x + j >= 0 && x + j < n)
                sum += mask[i + 3][j + 3] * in[(y + i) * n + x + j];
    out[y * n + x] = sum;
}

__global__ void convolve_tiles(int n, const float *in, float *out)
{
    __shared__ float tile[22][22];
    for (int i = threadIdx.y; i < 22; i += 16)
        for (int j = threadIdx.x; j < 22; j += 16)
            tile[i][j] = in[min(blockIdx.y * 16 + i, n - 1) * n + min(blockIdx.x * 16 + j, n - 1)];
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 7; i++)
        for (int j = 0; j < 7; j++)
            sum += mask[i][j] * tile[threadIdx.y + i][threadIdx.x + j];
    out[INDEX(y) * n + INDEX(x)] = sum;
}

__global__ void transpose(int n, const float *in, float *out)
{
    out[INDEX(x) * n + INDEX(y)] = in[INDEX(y) * n + INDEX(x)];
}

__global__ void count(int n, const float *in, float *totals)
{
    __shared__ int bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = INDEX(x); i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[int(in[i] * 256)], 1);
    __syncthreads();
    atomicAdd(&totals[threadIdx.x], (float)bins[threadIdx.x]);
}

__global__ void sparse_product(const int *starts, const int *columns, const float *values,
                               const float *x, float *y)
{
    float sum = 0;
    for (int k = starts[INDEX(x)]; k < starts[INDEX(x) + 1]; k++)
        sum += values[k] * x[columns[k]];
    y[INDEX(x)] = sum;
}

__global__ void escape(int n, float *out)
{
    float real = 3.0f * INDEX(x) / n - 2, imaginary = 2.0f * INDEX(y) / n - 1, x = 0, y = 0;
    int steps = 0;
    for (; steps < 200 && x * x + y * y < 4; steps++) {
        float next = x * x - y * y + real;
        y = 2 * x * y + imaginary, x = next;
    }
    out[INDEX(y) * n + INDEX(x)] = steps;
}

__global__ void add(int n, const float *x, float *y)
{
    if (INDEX(x) < n)
        y[INDEX(x)] += 0.5f * x[INDEX(x)];
}

static std::vector<float> noise;
static float *first, *second, *result;

template <class Work> static void measure(const char *name, float *output, Work work)
{
    std::vector<float> seen(noise.size() / 16);
    cudaMemcpy(result, noise.data(), noise.size() * sizeof(float), cudaMemcpyHostToDevice);
    double best = 1e30, total = 0;
    for (int trial = 0; trial < 4; trial++) {
        auto start = std::chrono::steady_clock::now();
        work();
        cudaDeviceSynchronize();
        best = std::min(best, std::chrono::duration<double, std::micro>(
                                  std::chrono::steady_clock::now() - start)
                                  .count());
    }
    cudaMemcpy(seen.data(), output, seen.size() * sizeof(float), cudaMemcpyDefault);
    for (size_t i = 0; i < seen.size(); i++)
        total += (seen[i] < 0 ? -seen[i] : seen[i]) * (1 + i % 7);
    printf("%s %.0f %.7g\n", name, best, cudaGetLastError() == cudaSuccess ? total : -1);
}

template <class T> static T *uploaded(const std::vector<T> &values)
{
    T *copy;
    cudaMalloc(&copy, values.size() * sizeof(T));
    cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return copy;
}

static void measure_kernels(int n)
{
    int cells = n * n, rows = cells / 16, bodies = 8 * n;
    dim3 square(16, 16), squares(n / 16, n / 16);
    std::vector<int> starts(rows + 1), columns(cells);
    for (int row = 0; row < rows; row++)
        starts[row + 1] = starts[row] + 4 + row % 12;
    for (int k = 0; k < cells; k++)
        columns[k] = (k / 10 + int(noise[k] * 500)) % rows;
    int *d_starts = uploaded(starts), *d_columns = uploaded(columns);
    cudaMemcpyToSymbol(mask, noise.data(), sizeof mask);
    measure("naive_product", result,
            [=] { naive_product<<<squares, square>>>(n, first, second, result); });
    measure("tiled_product", result,
            [=] { tiled_product<<<dim3(n / 128, n / 128), 256>>>(n, first, second, result); });
    measure("softmax", result, [=] { softmax<<<n / 8, 256>>>(n, first, result); });
    measure("n_body", result,
            [=] { attract<<<bodies / 128, 128>>>(bodies, (float4 *)first, (float4 *)result); });
    measure("structs", result,
            [=] { drift<<<cells / 1024, 256>>>((float4 *)result, (float4 *)first); });
    measure("stencil", result, [=] { relax<<<squares, square>>>(n, first, result); });
    measure("convolution", result, [=] { convolve<<<squares, square>>>(n, first, result); });
    measure("tiled_convolution", result,
            [=] { convolve_tiles<<<squares, square>>>(n, first, result); });
    measure("transpose", result, [=] { transpose<<<squares, square>>>(n, first, result); });
    measure("sparse_product", result, [=] {
        sparse_product<<<rows / 256, 256>>>(d_starts, d_columns, first, second, result);
    });
    measure("mandelbrot", result, [=] { escape<<<squares, square>>>(n, result); });
}

static void measure_calls(int n)
{
    int cells = n * n, blocks = cells / 256, turns = n / 16;
    size_t bytes = cells * sizeof(float);
    std::vector<float> pageable(cells);
    float *pinned, *managed;
    cudaMallocHost(&pinned, bytes);
    cudaMallocManaged(&managed, bytes);
    std::copy(noise.begin(), noise.end(), pinned);
    std::copy(noise.begin(), noise.end(), managed);
    measure("small_launches", result, [=] {
        for (int turn = 0; turn < 4 * turns; turn++)
            relax<<<dim3(8, 8), dim3(16, 16)>>>(128, result + turn % 2 * 16384,
                                                result + (1 - turn % 2) * 16384);
    });
    measure("fill_count_read", result, [&] {
        for (int turn = 0; turn < turns / 4; turn++) {
            cudaMemset(result, 0, 256 * sizeof(float));
            count<<<n / 4, 256>>>(cells, first, result);
            cudaMemcpy(pageable.data(), result, 256 * sizeof(float), cudaMemcpyDeviceToHost);
        }
    });
    measure("fill_and_copy", result, [=] {
        cudaMemset(result, 0, bytes);
        cudaMemcpy(result, first, bytes / 32, cudaMemcpyDeviceToDevice);
        add<<<blocks, 256>>>(cells, first, result);
    });
    for (float *host : {pageable.data(), pinned})
        measure(host == pinned ? "pinned_round_trip" : "pageable_round_trip", result, [=] {
            cudaMemcpy(result, host, bytes, cudaMemcpyHostToDevice);
            add<<<blocks, 256>>>(cells, first, result);
            cudaMemcpy(host, result, bytes, cudaMemcpyDeviceToHost);
        });
    cudaStream_t streams[4];
    for (cudaStream_t &stream : streams)
        cudaStreamCreate(&stream);
    measure("four_streams", result, [&] {
        for (int part = 0, at = 0; part < 4; part++, at += cells / 4) {
            cudaMemcpyAsync(result + at, pinned + at, bytes / 4, cudaMemcpyHostToDevice,
                            streams[part]);
            add<<<blocks / 4, 256, 0, streams[part]>>>(cells / 4, first + at, result + at);
            cudaMemcpyAsync(pinned + at, result + at, bytes / 4, cudaMemcpyDeviceToHost,
                            streams[part]);
        }
    });
    measure("managed", managed, [=] {
        for (int turn = 0; turn < 10; turn++)
            add<<<blocks, 256>>>(cells, first, managed);
    });
}

int main(int count, char **words)
{
    int n = 4096 / (count > 1 ? atoi(words[1]) : 1);
    unsigned state = 1;
    noise.resize((size_t)n * n);
    for (float &value : noise)
        value = ((state = state * 1664525 + 1013904223) >> 8) / 16777216.0f;
    first = uploaded(noise), second = uploaded(noise), result = uploaded(noise);
    measure_kernels(n);
    measure_calls(n);
}
