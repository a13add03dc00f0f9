// What a rewritten CUDA file calls to launch its kernels. A launch configures, and then calls the
// kernel as a function. That hands its arguments and its own body to the runtime, which tries the
// kernel's forms in turn: raised to loops, as written, and last that body on the host's cores.
#ifndef HEDDLE_LAUNCH_H
#define HEDDLE_LAUNCH_H
#pragma GCC system_header

#include "cuda_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    unsigned grid[3], block[3];
    size_t shared_bytes;
    cudaStream_t stream;
} HeddleCudaShape;

// Takes the address of each named argument, and gives a HeddleOutcome.
typedef int HeddleCudaForm(const void *const *arguments, const HeddleCudaShape *shape);

typedef struct {
    int definition;     // Which of the file's kernels it is, or is an instance of; -1 ends a table
    const char *symbol; // Tells the instances of a template apart; else NULL
    const char *function, *place;
    HeddleCudaForm *raised, *written; // Either may be NULL
    size_t shared_bytes;
    int prints, needs_lockstep;
    int prefers_written; // On one CUDA device
} HeddleCudaKernel;

// Gives nonzero if the launch cannot be made.
int heddle_cuda_configure(dim3 grid, dim3 block, size_t shared_bytes HEDDLE_DEFAULT(0),
                          HEDDLE_STREAM);
// `local_type` is the mangled name of a type that is local to the kernel.
const HeddleCudaKernel *heddle_cuda_find(const HeddleCudaKernel *table, int definition,
                                         const char *local_type);
void heddle_cuda_launch(const HeddleCudaKernel *kernel, const void *const *arguments,
                        void (*run_thread)(const void *body), const void *body);
// Between these two, only CUDA's calls change the sources of this thread's copies to the device.
void heddle_cuda_begin_lending(void);
void heddle_cuda_end_lending(void);
// How far its allocation reaches from a pointer; -1 if it is in none.
long heddle_cuda_bytes_before(const volatile void *pointer);
long heddle_cuda_bytes_after(const volatile void *pointer);
// Says that only launches and copies touch this variable, so that it may stay on a device.
void heddle_cuda_add_symbol(const volatile void *symbol, size_t size);
// The pointer that lies this far past a symbol or a pointer to device memory.
void *heddle_cuda_stored_pointer(const volatile void *base, long offset, int is_symbol);

// For bodies that run on the host's cores.
void heddle_cuda_wait_for_block(void);
void heddle_cuda_wait_for_warp(unsigned lanes);
unsigned long heddle_cuda_shuffle(unsigned lanes, unsigned long value, int lane);
unsigned heddle_cuda_ballot(unsigned lanes, int vote);
int heddle_cuda_count(int vote);
void *heddle_cuda_dynamic_shared(void);

#ifdef __cplusplus
}

#ifdef __CUDA__
// libclang looks for one of these behind <<<...>>>.
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
#else
#include <typeinfo>

static const HeddleCudaKernel *heddle_cuda_kernels();

template <int definition, class Body, class... Arguments>
static void heddle_cuda_start(const Body &body, const Arguments &...arguments)
{
    static const HeddleCudaKernel *kernel =
        heddle_cuda_find(heddle_cuda_kernels(), definition, typeid(Body).name());
    const void *addresses[] = {(const void *)__builtin_addressof(arguments)..., 0};
    // Each thread has its own copy of the arguments.
    heddle_cuda_launch(
        kernel, addresses,
        [](const void *shared) {
            Body own = *(const Body *)shared;
            own();
        },
        &body);
}

struct HeddleDynamicShared {
    template <class Array> operator Array &() const
    {
        return *(Array *)heddle_cuda_dynamic_shared();
    }
};
#endif
#endif

#endif
