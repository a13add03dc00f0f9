// Classes, lambdas, unions and pointers in memory. The host works out each answer with the same code.
// targets: cpu opencl standin gpu
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <cuComplex.h>

#define BOTH __host__ __device__

template <class T> struct Vector {
    T x, y;
    BOTH Vector() {}
    BOTH Vector(T x, T y = 7) : y(y), x(x) {}
    BOTH Vector operator+(const Vector &other) const { return Vector(x + other.x, y + other.y); }
    BOTH ~Vector() {}
};

struct Counted {
    int first = 3, second{4};
    BOTH Counted() : second(first + 10) {}
    BOTH explicit Counted(int extra) : Counted() { first += extra; }
    BOTH Counted(const Counted &other) : first(other.first + 100), second(other.second) {}
    BOTH operator int() const { return first * second; }
};

struct Defaults {
    int given, set = 5;
    Counted members[2];
    Vector<int> unset;
};

struct Derived : Vector<int> {
    int &target, more[2];
    BOTH Derived(int &target) : Vector<int>(target, 2), target(target), more() {}
};

struct Own {
    int cells[3], *second;
    BOTH Own(int value) : cells{value, value + 1, value + 2}, second(cells + 1) {}
};

BOTH int with_classes(int i) {
    Vector<int> a(i), b;
    b = a + 3 + Vector<int>{1, 2};
    Counted plain, extra(i), copy = extra, several[2];
    Defaults partly{i}, wholly;
    Derived derived(i);
    derived.target += derived.x + derived.y + derived.more[1];
    Own own(i);
    own.cells[1] = 9;
    return b.x + 3 * b.y + plain + extra + copy + several[1] + partly.set + partly.members[1] +
           wholly.set + wholly.members[0] + i + *own.second;
}

template <class Function> BOTH int twice(Function function, int value) { return function(function(value)); }

BOTH int with_lambdas(int i) {
    int scale = 3, calls = 0;
    auto by_value = [=](int value) { return value * scale + i; };
    auto by_reference = [&](auto value) { calls++; return by_value(value) + scale; };
    auto counter = [next = i + 1, &calls]() mutable { return next++ + calls; };
    scale = 5;
    int result = twice(by_reference, i);
    result += counter();
    return result + 2 * counter() + twice([](int value) { return -3 * value; }, calls);
}

struct Tagged {
    int tag;
    union { float real; unsigned bits; unsigned char bytes[4]; };
};

BOTH int with_bytes(int i) {
    Tagged tagged;
    tagged.tag = i;
    tagged.real = i + 0.5f;
    Tagged copy = tagged;
    copy.bytes[i % 2] = 1;
    int word, exponent;
    memcpy(&word, &copy.real, sizeof word);
    alignas(16) float four[4] = {1, 2, 3, (float)i};
    float4 whole = reinterpret_cast<float4 &>(four[0]);
    float integral, fraction = modff(tagged.real, &integral) + frexpf(whole.w, &exponent);
    double sine, cosine;
    sincos(0.0 * i, &sine, &cosine);
    cuComplex ratio = cuCdivf(make_cuComplex(2 * i, 4), make_cuComplex(0, 2));
    return word % 1000 + copy.bits % 7 + (int)(256 * fraction + integral + cosine + ratio.y) + exponent +
           std::signbit(0.5f - i);
}

__global__ void classes(int *out) { out[threadIdx.x] = with_classes(threadIdx.x); } /* accelerated */
__global__ void lambdas(int *out) { out[threadIdx.x] = with_lambdas(threadIdx.x); } /* accelerated */
__global__ void bytes(int *out) { out[threadIdx.x] = with_bytes(threadIdx.x); } /* accelerated */

template <class T> struct SharedMemory {
    __device__ operator T *() { extern __shared__ int words[]; return (T *)words; }
};

struct Grid {
    int count, *cells;
};
__device__ Grid *current;

__global__ void turn_round(Vector<int> step) { /* accelerated */
    int *words = SharedMemory<int>(), *halves[2] = {words, words + 64}, t = threadIdx.x;
    halves[0][t] = current->cells[t] + (uintptr_t)(current->cells + t) % 16;
    for (int turn = 0; turn < 3; turn++) {
        __syncthreads();
        halves[1 - turn % 2][t] = halves[turn % 2][current->count - 1 - t] + step.y;
    }
    current->cells[t] = halves[1][t];
}

static bool holds(const char *name, const int *data, int (*expected)(int)) {
    int got[64];
    cudaMemcpy(got, data, sizeof got, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 64; i++)
        if (got[i] != expected(i))
            return !printf("%s[%d] is %d, not %d\n", name, i, got[i], expected(i));
    return true;
}

int main() {
    Grid grid = {64}, *on_device;
    cudaMalloc(&grid.cells, 64 * sizeof(int));
    cudaMalloc(&on_device, sizeof grid);
    cudaMemcpy(on_device, &grid, sizeof grid, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(current, &on_device, sizeof on_device);
    classes << <1, 64 >> > (grid.cells);
    bool ok = holds("classes", grid.cells, with_classes);
    bytes<<<1, 64>>>(grid.cells);
    ok &= holds("bytes", grid.cells, with_bytes);
    lambdas<<<1, 64>>>(grid.cells);
    ok &= holds("lambdas", grid.cells, with_lambdas);
    turn_round<<<1, 64, 128 * sizeof(int)>>>(Vector<int>(1));
    ok &= holds("turn_round", grid.cells, [](int i) { return with_lambdas(63 - i) + (63 - i) % 4 * 4 + 21; });
    if (ok)
        puts("ok");
    return !ok;
}
