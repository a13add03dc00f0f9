// Loads a module's code on a CUDA device, and finds the function for each launch.
//
// A kernel without launch bounds may take more registers than a large block has room for, even
// where nvcc's build of it would not. For such a block the driver assembles the PTX again with
// fewer, so smaller blocks keep their speed and the build takes no longer.
#include "cuda_driver.h"

#include "state.h"

enum {
    BLOCK_REGISTERS = 65536,
    MOST_REGISTERS = 256, // Of a thread
    // A block is given registers for whole multiples of these.
    THREAD_GRAIN = 128,
    REGISTER_GRAIN = 8,
    BINARY_RANK = 1000,
};

// A binary for the very architecture is best, then one for an earlier part of its generation, and
// then the latest PTX. Gives -1 for an image that cannot run.
static int rank_image(const HeddleCudaImage *image, int architecture)
{
    if (image->architecture > architecture)
        return -1;
    if (image->is_ptx)
        return image->architecture;
    return image->architecture / 10 == architecture / 10 ? BINARY_RANK + image->architecture : -1;
}

static int load_image(const HeddleCudaImage *image, int register_limit, void **program)
{
    if (register_limit == 0)
        return heddle_cuda.cuModuleLoadData(program, image->bytes);
    return heddle_cuda.cuModuleLoadDataEx(program, image->bytes, 1, &(int){CU_JIT_MAX_REGISTERS},
                                          &(void *){(void *)(intptr_t)register_limit});
}

static bool load_best_image(Device *device, LoadedModule *loaded)
{
    const HeddleModule *module = loaded->module;
    int status = 0, architecture = (int)device->limits.compute_capability;
    int best = loaded->register_limit > 0 ? architecture : BINARY_RANK + architecture;
    for (int rank = best; rank >= 0; rank--) {
        for (int i = 0; i < module->cuda_image_count; i++) {
            if (rank_image(&module->cuda_images[i], architecture) != rank)
                continue;
            status = load_image(&module->cuda_images[i], loaded->register_limit, &loaded->program);
            if (status == 0)
                return true;
        }
    }
    loaded->program = NULL;
    heddle_device_fail(device, "it cannot load the kernels of %s: %s", module->path,
                       status != 0 ? heddle_cuda_error_name(status)
                                   : "they are for a later architecture");
    return false;
}

const char *heddle_cuda_load(Device *device, const HeddleModule *module)
{
    if (module->cuda_image_count == 0)
        return "the program was built without CUDA code, as there was no CUDA toolkit";
    LoadedModule *loaded = heddle_device_module(device, module, 0);
    if (loaded->program != NULL || !heddle_cuda_push(device))
        return NULL;
    load_best_image(device, loaded);
    heddle_cuda_pop();
    return NULL;
}

static void *find_function(Device *device, const Dispatch *dispatch, int register_limit)
{
    LoadedModule *loaded = heddle_device_module(device, dispatch->module, register_limit);
    if (loaded->program == NULL && !load_best_image(device, loaded))
        return NULL;
    void **function = &loaded->functions[dispatch->routine->number];
    if (*function == NULL &&
        !CALL(device, cuModuleGetFunction, function, loaded->program, dispatch->routine->name))
        return NULL;
    return *function;
}

void *heddle_cuda_function(Device *device, const Dispatch *dispatch)
{
    const int *block = dispatch->routine->block;
    int threads = block[0] * block[1] * block[2], most_threads = 0;
    void *function = find_function(device, dispatch, 0);
    if (function == NULL || threads <= BLOCK_REGISTERS / MOST_REGISTERS)
        return function;
    if (!CALL(device, cuFuncGetAttribute, &most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
              function))
        return NULL;
    if (threads <= most_threads)
        return function;
    int room = BLOCK_REGISTERS / ((threads + THREAD_GRAIN - 1) / THREAD_GRAIN * THREAD_GRAIN);
    return find_function(device, dispatch, room / REGISTER_GRAIN * REGISTER_GRAIN);
}
