// Checks each of Heddle's kernels against a naive CUDA version, and times it beside that, cuBLAS
// and a device copy. Usage: measure [NAME...]
//
// The data stays on the device, and is whole numbers from -1 to 1, so that every order of addition
// gives the same bits. On the stand-in driver it checks small sizes and prints no time.
#include "heddle.h"
#include "kernels.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call) must((int)(call), #call)

enum {
    STANDIN_SIZE = 160,
    ROUNDS = 5,
    CALLS_PER_ROUND = 10,
};

typedef enum {
    BLAS_NONE,
    BLAS_PRODUCT,
    BLAS_MATRIX_VECTOR,
    BLAS_VECTOR_MATRIX,
    BLAS_TRANSPOSE,
} Blas;

// What `heddle opt` made of a naive kernel. It leaves the one with an atomic unchanged.
typedef int Launcher(int n, CUdeviceptr a, CUdeviceptr b, CUdeviceptr c, int width, int height,
                     CUstream stream);
Launcher float_product_launch, double_product_launch, matrix_vector_launch, vector_matrix_launch,
    add_launch, transpose_launch, row_sums_launch, five_point_stencil_launch, window_stencil_launch;

// One of its three functions is set.
typedef struct {
    const char *name;
    void (*unary)(int, const float *, float *);
    void (*binary)(int, const float *, const float *, float *);
    void (*binary_double)(int, const double *, const double *, double *);
    Launcher *optimised;
    int size;
    int matrices_moved; // The least that memory must deliver; 0 if arithmetic is the limit
    bool has_thread_per_row;
    Blas blas;
} Benchmark;

#define NAMED(kind, function) #function, .kind = function, .optimised = function##_launch
static const Benchmark BENCHMARKS[] = {
    {NAMED(binary, float_product), .size = 4096, .blas = BLAS_PRODUCT},
    {NAMED(binary_double, double_product), .size = 4096, .blas = BLAS_PRODUCT},
    {NAMED(binary, matrix_vector), .size = 16384, 1, true, BLAS_MATRIX_VECTOR},
    {NAMED(binary, vector_matrix), .size = 16384, 1, true, BLAS_VECTOR_MATRIX},
    {NAMED(binary, add), .size = 16384, 3, false, BLAS_NONE},
    {NAMED(unary, transpose), .size = 16384, 2, false, BLAS_TRANSPOSE},
    {"whole_sum", .unary = whole_sum, .size = 16384, 1, true, BLAS_NONE},
    {NAMED(unary, row_sums), .size = 16384, 1, true, BLAS_NONE},
    {NAMED(unary, five_point_stencil), .size = 16384, 2, false, BLAS_NONE},
    {NAMED(binary, window_stencil), .size = 16384, 2, false, BLAS_NONE},
};

typedef struct {
    const Benchmark *benchmark;
    int n;
    size_t bytes; // Of each array
    CUdeviceptr a, b, c, expected;
} Problem;

typedef void Contender(const Problem *problem);

static CUstream stream;
static CUmodule naive_kernels, data_kernels;
static cublasHandle_t cublas;
static bool is_standin;

static void must(int result, const char *call)
{
    if (result == 0)
        return;
    fprintf(stderr, "measure: %s failed with %d\n", call, result);
    exit(EXIT_FAILURE);
}

static void run_heddle(const Problem *problem)
{
    const Benchmark *benchmark = problem->benchmark;
    void *a = (void *)problem->a, *b = (void *)problem->b, *c = (void *)problem->c;
    if (benchmark->unary)
        benchmark->unary(problem->n, a, c);
    else if (benchmark->binary)
        benchmark->binary(problem->n, a, b, c);
    else
        benchmark->binary_double(problem->n, a, b, c);
}

static void run_naive(const Problem *problem)
{
    CUfunction kernel;
    MUST(cuModuleGetFunction(&kernel, naive_kernels, problem->benchmark->name));
    Problem copy = *problem;
    void *arguments[] = {&copy.n, &copy.a, &copy.b, &copy.c};
    bool is_flat = problem->benchmark->has_thread_per_row;
    unsigned width = is_flat ? 128 : 32, height = is_flat ? 1 : 8, rows = is_flat ? 1 : copy.n;
    MUST(cuLaunchKernel(kernel, (copy.n + width - 1) / width, (rows + height - 1) / height, 1,
                        width, height, 1, 0, stream, arguments, NULL));
}

static void run_optimised(const Problem *problem)
{
    int rows = problem->benchmark->has_thread_per_row ? 1 : problem->n;
    MUST(problem->benchmark->optimised(problem->n, problem->a, problem->b, problem->c, problem->n,
                                       rows, stream));
}

// cuBLAS takes matrices by columns, so it sees each of ours transposed.
static void run_cublas(const Problem *problem)
{
    static const float ONE = 1, ZERO = 0;
    static const double DOUBLE_ONE = 1, DOUBLE_ZERO = 0;
    void *a = (void *)problem->a, *b = (void *)problem->b, *c = (void *)problem->c;
    int n = problem->n;
    Blas blas = problem->benchmark->blas;
    if (problem->benchmark->binary_double)
        MUST(cublasDgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &DOUBLE_ONE, b, n, a, n,
                         &DOUBLE_ZERO, c, n));
    else if (blas == BLAS_PRODUCT)
        MUST(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &ONE, b, n, a, n, &ZERO, c, n));
    else if (blas == BLAS_TRANSPOSE)
        MUST(cublasSgeam(cublas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, &ONE, a, n, &ZERO, c, n, c, n));
    else
        MUST(cublasSgemv(cublas, blas == BLAS_MATRIX_VECTOR ? CUBLAS_OP_T : CUBLAS_OP_N, n, n, &ONE,
                         a, n, b, 1, &ZERO, c, 1));
}

static void run_copy(const Problem *problem)
{
    MUST(cuMemcpyDtoDAsync(problem->c, problem->a, problem->bytes, stream));
}

// Runs a kernel of data.cu with a thread for each element. Its first argument is their number.
static void run_on_elements(const char *verb, const Problem *problem, void **arguments)
{
    char name[32];
    snprintf(name, sizeof name, "%s_%s", verb,
             problem->benchmark->binary_double ? "doubles" : "floats");
    CUfunction kernel;
    MUST(cuModuleGetFunction(&kernel, data_kernels, name));
    size_t count = (size_t)problem->n * problem->n;
    arguments[0] = &count;
    MUST(cuLaunchKernel(kernel, (count + 255) / 256, 1, 1, 256, 1, 1, 0, stream, arguments, NULL));
}

static CUdeviceptr new_array(const Problem *problem)
{
    CUdeviceptr array;
    MUST(cuMemAlloc(&array, problem->bytes));
    return array;
}

static CUdeviceptr random_array(const Problem *problem, unsigned seed)
{
    CUdeviceptr array = new_array(problem);
    run_on_elements("fill", problem, (void *[]){NULL, &seed, &array});
    return array;
}

static void run_afresh(Contender *contender, const Problem *problem)
{
    MUST(cuMemsetD8Async(problem->c, 0, problem->bytes, stream));
    contender(problem);
}

static bool agrees_with_naive(Contender *contender, const Problem *problem)
{
    Problem copy = *problem;
    CUdeviceptr flag;
    int differs = 0;
    MUST(cuMemAlloc(&flag, sizeof differs));
    MUST(cuMemsetD8Async(flag, 0, sizeof differs, stream));
    run_afresh(contender, problem);
    run_on_elements("compare", problem, (void *[]){NULL, &copy.c, &copy.expected, &flag});
    MUST(cuMemcpyDtoHAsync(&differs, flag, sizeof differs, stream));
    MUST(cuStreamSynchronize(stream));
    MUST(cuMemFree(flag));
    return !differs;
}

// The best of several rounds.
static double milliseconds_of(Contender *contender, const Problem *problem)
{
    CUevent start, end;
    MUST(cuEventCreate(&start, 0));
    MUST(cuEventCreate(&end, 0));
    float best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        MUST(cuEventRecord(start, stream));
        for (int call = 0; call < CALLS_PER_ROUND; call++)
            contender(problem);
        MUST(cuEventRecord(end, stream));
        MUST(cuEventSynchronize(end));
        float took;
        MUST(cuEventElapsedTime(&took, start, end));
        best = round == 0 || took < best ? took : best;
    }
    MUST(cuEventDestroy(start));
    MUST(cuEventDestroy(end));
    return best / CALLS_PER_ROUND;
}

static void print_times(const Problem *problem)
{
    const Benchmark *benchmark = problem->benchmark;
    double heddle = milliseconds_of(run_heddle, problem);
    printf("%9.3f ms %7.1f x naive", heddle, milliseconds_of(run_naive, problem) / heddle);
    if (benchmark->blas != BLAS_NONE) {
        MUST(!agrees_with_naive(run_cublas, problem));
        printf(" %5.0f%% of cuBLAS", 100 * milliseconds_of(run_cublas, problem) / heddle);
    }
    if (benchmark->optimised) {
        MUST(!agrees_with_naive(run_optimised, problem));
        printf(" (heddle opt: %.3f ms)", milliseconds_of(run_optimised, problem));
    }
    // A copy moves two matrices.
    if (benchmark->matrices_moved)
        printf(" %5.0f%% of copy bandwidth",
               100 * milliseconds_of(run_copy, problem) / 2 * benchmark->matrices_moved / heddle);
    printf("\n");
}

static bool measure(const Benchmark *benchmark)
{
    Problem problem = {.benchmark = benchmark, .n = is_standin ? STANDIN_SIZE : benchmark->size};
    size_t width = benchmark->binary_double ? sizeof(double) : sizeof(float);
    problem.bytes = width * problem.n * problem.n;
    problem.a = random_array(&problem, 0);
    problem.b = random_array(&problem, 1U << 30);
    problem.c = problem.expected = new_array(&problem);
    run_afresh(run_naive, &problem);
    problem.c = new_array(&problem);
    printf("%-20s n = %-6d", benchmark->name, problem.n);
    fflush(stdout);
    bool is_right = agrees_with_naive(run_heddle, &problem);
    if (!is_right)
        printf("WRONG RESULT\n");
    else if (is_standin)
        printf("right; not timed\n");
    else
        print_times(&problem);
    MUST(cuMemFree(problem.a));
    MUST(cuMemFree(problem.b));
    MUST(cuMemFree(problem.c));
    MUST(cuMemFree(problem.expected));
    return is_right;
}

static void start_device(void)
{
    CUdevice device;
    CUcontext context;
    char name[256];
    MUST(cuInit(0));
    MUST(cuDeviceGet(&device, 0));
    MUST(cuDeviceGetName(name, sizeof name, device));
    printf("Device: %s\n", name);
    is_standin = strstr(name, "stand-in") != NULL;
    MUST(cuDevicePrimaryCtxRetain(&context, device));
    MUST(cuCtxSetCurrent(context));
    MUST(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    MUST(cuModuleLoad(&naive_kernels, "naive.ptx"));
    MUST(cuModuleLoad(&data_kernels, "data.ptx"));
    heddle_set_cuda_stream(stream);
    if (is_standin)
        return;
    // Its default mode does not use TF32.
    MUST(cublasCreate(&cublas));
    MUST(cublasSetStream(cublas, stream));
}

int main(int count, char **arguments)
{
    start_device();
    bool is_right = true;
    for (size_t i = 0; i < sizeof BENCHMARKS / sizeof *BENCHMARKS; i++) {
        bool is_wanted = count == 1;
        for (int j = 1; j < count; j++)
            is_wanted |= strcmp(arguments[j], BENCHMARKS[i].name) == 0;
        if (is_wanted)
            is_right &= measure(&BENCHMARKS[i]);
    }
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
