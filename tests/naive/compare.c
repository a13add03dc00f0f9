// Runs the launcher that `heddle opt` wrote, and compares its arrays with those of the naive
// kernel, which is built as a C function named `reference`. As C this file uses OpenCL, and as
// CUDA, CUDA.
//
// The build defines OUTPUT (the launcher's file), LAUNCH, PARAMETERS, ARGUMENTS (of a, b and c),
// WIDTH and HEIGHT. Where barriers span the grid, EXPECT is code that stands for the kernel.
#include OUTPUT

#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 1 << 20
};

static float expected[3][COUNT], actual[3][COUNT];

#ifdef __CUDACC__
extern "C" {
#endif
int idx, idy, globalDimX = WIDTH;
void reference(PARAMETERS);
#ifdef __CUDACC__
}

static int launch(void)
{
    float *arrays[3];
    for (int i = 0; i < 3; i++) {
        cudaMalloc(&arrays[i], sizeof actual[i]);
        cudaMemcpy(arrays[i], actual[i], sizeof actual[i], cudaMemcpyHostToDevice);
    }
    float *a = arrays[0], *b = arrays[1], *c = arrays[2];
    int status = LAUNCH(ARGUMENTS, WIDTH, HEIGHT);
    for (int i = 0; i < 3; i++)
        cudaMemcpy(actual[i], arrays[i], sizeof actual[i], cudaMemcpyDeviceToHost);
    return status;
}
#else
static int launch(void)
{
    static char text[1 << 20];
    const char *source = text;
    cl_platform_id platform;
    cl_device_id device;
    cl_mem arrays[3];
    if (fread(text, 1, sizeof text - 1, stdin) == 0 || clGetPlatformIDs(1, &platform, NULL) != 0 ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != 0)
        return -1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "-w", NULL, NULL);
    for (int i = 0; i < 3; i++)
        arrays[i] =
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof actual[i], actual[i], NULL);
    cl_mem a = arrays[0], b = arrays[1], c = arrays[2];
    int status = LAUNCH(queue, program, ARGUMENTS, WIDTH, HEIGHT);
    for (int i = 0; i < 3; i++)
        clEnqueueReadBuffer(queue, arrays[i], CL_TRUE, 0, sizeof actual[i], actual[i], 0, NULL,
                            NULL);
    return status;
}
#endif

int main(void)
{
    // Small whole numbers, so that every order of a sum is exact.
    for (int i = 0; i < 3; i++)
        for (int at = 0; at < COUNT; at++)
            actual[i][at] = expected[i][at] = (float)((at * 31 + at / 97 + i * 5) % 13 - 6);
    int status = launch();
    if (status != 0)
        return printf("the launcher gave %d\n", status), 1;
    float *a = expected[0], *b = expected[1], *c = expected[2];
#ifdef EXPECT
    EXPECT;
#else
    for (idy = 0; idy < HEIGHT; idy++)
        for (idx = 0; idx < WIDTH; idx++)
            reference(ARGUMENTS);
#endif
    for (int i = 0; i < 3; i++)
        for (int at = 0; at < COUNT; at++)
            if (actual[i][at] != expected[i][at])
                return printf("array %d has %g at %d, and not %g\n", i, actual[i][at], at,
                              expected[i][at]),
                       1;
    return puts("ok") < 0;
}
