// Modules and launches. Only PTX can be loaded, and a launch must be within the device's limits.
#include "driver/driver.h"

#include <string.h>

enum {
    MOST_PARAMETER_BYTES = 32764,
    // A quarter of a multiprocessor holds whole warps, each with a multiple of 8 registers a
    // thread.
    QUARTER_REGISTERS = 16384,
    WARP_REGISTER_GRAIN = 256,
};

struct CUmod_st {
    CUcontext context;
    PtxModule *ptx;
    int registers; // Of its kernels without launch bounds; PTX has no real ones
};

struct CUfunc_st {
    CUcontext context;
    const Kernel *kernel;
    int most_dynamic_shared_bytes, registers;
};

typedef struct {
    Launch launch;
    uint8_t parameters[];
} QueuedLaunch;

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (g_str_has_prefix(image, "\177ELF"))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    PtxModule *ptx = ptx_read(image, heap_place_variable);
    if (!ptx)
        return CUDA_ERROR_INVALID_IMAGE;
    if (ptx_architecture(ptx) > 10 * device_limit(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR))
        return refuse(CUDA_ERROR_INVALID_PTX, "the PTX is for a later architecture");
    *module = g_new(struct CUmod_st, 1);
    **module = (struct CUmod_st){context_current(), ptx, settings.registers};
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): cuda.h declares it so
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    if (count != 1 || options[0] != CU_JIT_MAX_REGISTERS)
        return refuse(CUDA_ERROR_NOT_SUPPORTED, "only a limit on registers is modelled");
    TRY(cuModuleLoadData(module, image));
    (*module)->registers = MIN((*module)->registers, GPOINTER_TO_INT(values[0]));
    return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    g_autofree char *image = NULL;
    if (!g_file_get_contents(path, &image, NULL, NULL))
        return CUDA_ERROR_FILE_NOT_FOUND;
    return cuModuleLoadData(module, image);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    const Kernel *kernel = ptx_kernel(module->ptx, name);
    if (!kernel)
        return CUDA_ERROR_NOT_FOUND;
    int room = device_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    if (kernel->shared_bytes > (size_t)room || kernel->parameter_bytes > MOST_PARAMETER_BYTES)
        return refuse(CUDA_ERROR_INVALID_PTX, "%s has %zu shared bytes and %zu of parameters", name,
                      kernel->shared_bytes, kernel->parameter_bytes);
    *function = g_new(struct CUfunc_st, 1);
    **function = (struct CUfunc_st){module->context, kernel, room - (int)kernel->shared_bytes,
                                    module->registers};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    const Span *variable = ptx_variable(module->ptx, name);
    if (!variable)
        return CUDA_ERROR_NOT_FOUND;
    if (address)
        *address = variable->offset;
    if (size)
        *size = variable->size;
    return CUDA_SUCCESS;
}

static int most_threads(CUfunction function)
{
    if (function->kernel->most_threads > 0)
        return function->kernel->most_threads;
    int grains = (32 * function->registers + WARP_REGISTER_GRAIN - 1) / WARP_REGISTER_GRAIN;
    int warps = 4 * (QUARTER_REGISTERS / (grains * WARP_REGISTER_GRAIN));
    return MIN(32 * warps, device_limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = most_threads(function);
        break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        *value = (int)function->kernel->shared_bytes;
        break;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        *value = (int)function->kernel->local_bytes;
        break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        *value = function->registers;
        break;
    default:
        return refuse(CUDA_ERROR_INVALID_VALUE, "function attribute %d is not modelled", attribute);
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return CUDA_SUCCESS;
    int room = device_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value > room - (int)function->kernel->shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    function->most_dynamic_shared_bytes = value;
    return CUDA_SUCCESS;
}

static CUresult check_shape(const Launch *launch, CUfunction function)
{
    const char *name = launch->kernel->name;
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        unsigned blocks = launch->grid[axis], length = launch->block[axis];
        if (!blocks || blocks > (unsigned)device_limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis) ||
            !length || length > (unsigned)device_limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis))
            return refuse(CUDA_ERROR_INVALID_VALUE, "%s: %u blocks of %u threads along %c", name,
                          blocks, length, "xyz"[axis]);
        threads *= length;
    }
    if (threads > (uint64_t)most_threads(function))
        return refuse(CUDA_ERROR_INVALID_VALUE, "%s: a block may have at most %d threads", name,
                      most_threads(function));
    if (launch->dynamic_shared_bytes > (size_t)function->most_dynamic_shared_bytes)
        return refuse(CUDA_ERROR_INVALID_VALUE, "%s: too much dynamic shared memory", name);
    return CUDA_SUCCESS;
}

static CUresult run_launch(const void *details)
{
    const QueuedLaunch *queued = details;
    Launch launch = queued->launch;
    launch.parameters = queued->parameters;
    launch.traffic = report_traffic(launch.kernel->name);
    return call_is_sabotaged("kernel") ? CUDA_ERROR_LAUNCH_FAILED : machine_run(&launch);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    if (function->context != context_current() || stream_context(stream) != context_current())
        return refuse(CUDA_ERROR_INVALID_HANDLE, "a launch mixes contexts");
    if (extra)
        return refuse(CUDA_ERROR_NOT_SUPPORTED, "packed arguments are not modelled");
    const Kernel *kernel = function->kernel;
    Launch launch = {
        .kernel = kernel,
        .grid = {grid_x, grid_y, grid_z},
        .block = {block_x, block_y, block_z},
        .dynamic_shared_bytes = shared_bytes,
        .find_memory = heap_find_for_kernel,
        .device = function->context->device,
        .random = settings.random,
    };
    TRY(check_shape(&launch, function));
    if (settings.is_idle)
        return CUDA_SUCCESS;
    size_t size = sizeof(QueuedLaunch) + kernel->parameter_bytes;
    QueuedLaunch *queued = g_malloc0(size);
    queued->launch = launch;
    for (guint i = 0; i < kernel->parameters->len; i++) {
        Span parameter = g_array_index(kernel->parameters, Span, i);
        memcpy(queued->parameters + parameter.offset, arguments[i], parameter.size);
    }
    stream_add(stream, run_launch, queued, size);
    return CUDA_SUCCESS;
}
