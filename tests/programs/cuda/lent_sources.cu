// Copies to the device may leave the bytes in their source, and copies from it skip the host's own
// copy. Each must still act as if it happened at once.
// env: HEDDLE_DEVICE_COUNT=3
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status != cudaSuccess) {                                                               \
            fprintf(stderr, "%s\n", cudaGetErrorString(status));                                   \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

const int N = 9000;
const size_t BYTES = N * sizeof(int);

__global__ void add(int first, int last, const int *from, int *to)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= first && i < last)
        to[i] += from[i];
}

__device__ int table[N];

__global__ void look_up(int *to)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        to[i] = table[i];
}

static void fill(int *host, int factor)
{
    for (int i = 0; i < N; i++)
        host[i] = factor * i;
}

static int wrong;

static void expect(const char *what, const int *device, int first, int last, int inside, int outside)
{
    static int seen[N];
    CHECK(cudaMemcpy(seen, device, BYTES, cudaMemcpyDeviceToHost));
    int count = 0;
    for (int i = 0; i < N; i++)
        count += seen[i] != (i >= first && i < last ? inside : outside) * i;
    if (count > 0)
        printf("%s: %d wrong\n", what, count);
    wrong += count;
}

int main(int count, char **)
{
    int *x = (int *)malloc(BYTES), *y = (int *)malloc(BYTES), *a, *b, *c;
    fill(x, 1);
    fill(y, 10);
    CHECK(cudaMalloc(&a, BYTES));
    CHECK(cudaMalloc((void **)&b, BYTES));
    CHECK(cudaMalloc(&c, BYTES));
    CHECK(cudaMemcpy(a, x, BYTES, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(b, y, BYTES, cudaMemcpyHostToDevice));
    dim3 block(128), grid((N + block.x - 1) / block.x);
    add<<<grid, block>>>(100, 5000, a, b);
    fill(x, 2);
    fill(y, 20);
    expect("a launch that needs only a part", b, 100, 5000, 11, 10);
    expect("its input", a, 0, 0, 0, 1);

    CHECK(cudaMemcpy(a, x, BYTES, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(x, b, BYTES, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(b, y, BYTES, cudaMemcpyHostToDevice));
    add<<<grid, block>>>(0, N, a, b);
    expect("a download into a source", b, 0, N, 22, 0);

    CHECK(cudaMemcpy(a, y, BYTES, cudaMemcpyHostToDevice));
    for (int step = 1; step < count; step++)
        add<<<grid, block>>>(0, N, b, a);
    fill(y, 30);
    expect("a loop with no launch", a, 0, 0, 0, 20);

    CHECK(cudaMemcpy(a, y, BYTES, cudaMemcpyHostToDevice));
    y[N / 2] = 0;
    add<<<grid, block>>>(0, N, a, b);
    expect("a store before the launch", b, 0, N, 52, 0);

    fill(y, 3);
    CHECK(cudaMemcpy(a, y, BYTES, cudaMemcpyHostToDevice));
    for (int step = 0; step < 3; step++) {
        add<<<grid, block>>>(7, N - 9, b, a);
        CHECK(cudaMemcpy(c, a, BYTES, cudaMemcpyDeviceToDevice));
        CHECK(cudaMemcpy(b, c, BYTES, cudaMemcpyDeviceToDevice));
    }
    fill(y, 0);
    expect("copies within the device", b, 7, N - 9, 220, 3);

    CHECK(cudaMemcpyToSymbol(table, y, BYTES));
    look_up<<<grid, block>>>(c);
    CHECK(cudaMemcpyToSymbol(table, b, BYTES, 0, cudaMemcpyDeviceToDevice));
    look_up<<<grid, block>>>(c);
    expect("a copy to a symbol that is on the device", c, 7, N - 9, 220, 3);
    puts(wrong == 0 ? "ok" : "wrong");
    free(x);
    free(y);
    return wrong != 0;
}
