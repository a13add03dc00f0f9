// Notices that the program uses CUDA itself, and so may hand regions pointers to device memory.
#define _GNU_SOURCE
#include "heddle.h"
#include "state.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static int count_loads(struct dl_phdr_info *library, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = library->dlpi_adds;
    return 1;
}

static int is_cuda_runtime(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size, (void)context;
    return strstr(library->dlpi_name, "libcudart") != NULL;
}

// Defined if the program is linked with CUDA's runtime, which loads the driver only on first use.
extern int cudaFree(void *memory) __attribute__((weak));
// Defined if that function is Heddle's own, whose pointers are the host's.
extern const bool heddle_serves_cuda __attribute__((weak));

void heddle_note_user_cuda(void)
{
    if (!__atomic_exchange_n(&heddle_shared_state.has_user_cuda, true, __ATOMIC_RELAXED))
        heddle_watch_small_calls(true);
}

void heddle_look_for_user_cuda(void)
{
    State *state = &heddle_shared_state;
    uint64_t loads = 0;
    if (&heddle_serves_cuda != NULL || __atomic_load_n(&state->has_user_cuda, __ATOMIC_RELAXED))
        return;
    dl_iterate_phdr(count_loads, &loads);
    if (__atomic_exchange_n(&state->library_loads, loads, __ATOMIC_RELAXED) == loads)
        return;
    // Once Heddle has opened the driver itself, that it is loaded says nothing.
    bool is_opened = __atomic_load_n(&state->cuda.is_listed, __ATOMIC_RELAXED);
    bool is_loaded = cudaFree != NULL || dl_iterate_phdr(is_cuda_runtime, NULL) ||
                     (!is_opened && dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL);
    if (is_loaded)
        heddle_note_user_cuda();
}

void heddle_set_cuda_stream(void *stream)
{
    Thread *thread = heddle_thread();
    thread->has_stream = true;
    thread->stream = stream;
    heddle_note_user_cuda();
}
