// Builds kernels with NVRTC, and runs them through the driver calls.
#include "standin/checks/support/gpu.h"

#include <nvrtc.h>

int use_next_device(G_GNUC_UNUSED void **state)
{
    static int device;
    CUcontext context;
    g_setenv("STANDIN_DEVICES", "64", true);
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, device++));
    MUST(cuCtxSetCurrent(context));
    return 0;
}

CUfunction build_kernel(const char *parameters, const char *body)
{
    g_autofree char *source = g_strdup_printf(
        "extern \"C\" __global__ void k(%s) { int t = threadIdx.x; %s }", parameters, body);
    nvrtcProgram program;
    nvrtcCreateProgram(&program, source, "k.cu", 0, NULL, NULL);
    size_t size;
    if (nvrtcCompileProgram(program, 2, (const char *[]){"-arch=compute_90", "--fmad=false"})) {
        nvrtcGetProgramLogSize(program, &size);
        char *log = g_malloc(size);
        nvrtcGetProgramLog(program, log);
        print_error("%s", log);
        g_free(log);
        fail();
    }
    nvrtcGetPTXSize(program, &size);
    char *ptx = g_malloc(size);
    nvrtcGetPTX(program, ptx);
    nvrtcDestroyProgram(&program);
    CUmodule module;
    CUfunction kernel;
    MUST(cuModuleLoadData(&module, ptx));
    g_free(ptx);
    MUST(cuModuleGetFunction(&kernel, module, "k"));
    return kernel;
}

CUdeviceptr upload(const void *bytes, size_t size)
{
    CUdeviceptr address;
    MUST(cuMemAlloc(&address, size));
    if (bytes)
        MUST(cuMemcpyHtoD(address, bytes, size));
    return address;
}

CUresult launch(CUfunction kernel, int blocks, int threads, CUstream stream, CUdeviceptr first,
                CUdeviceptr second)
{
    void *arguments[] = {&first, &second};
    return cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

CUresult run_body(const char *body, int threads, float *result)
{
    float numbers[ARRAY_LENGTH];
    for (int i = 0; i < ARRAY_LENGTH; i++)
        numbers[i] = (float)i;
    CUdeviceptr in = upload(numbers, sizeof numbers), out = upload(NULL, sizeof numbers);
    MUST(launch(build_kernel("float *in, float *out", body), 1, threads, NULL, in, out));
    return cuMemcpyDtoH(result ? result : numbers, out, sizeof numbers);
}
