// Starts the runtime, and keeps it right across threads, forks and plug-ins.
#define _GNU_SOURCE
#include "state.h"

#include "residency.h"

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// The dynamic linker binds every plug-in to one definition of a GNU-unique symbol, however they
// were loaded. C cannot declare one.
_Static_assert(sizeof(State) <= 8192, "the symbol below must hold the state");
__asm__(".pushsection .bss\n"
        ".globl heddle_state_v2\n"
        ".type heddle_state_v2, %gnu_unique_object\n"
        ".size heddle_state_v2, 8192\n"
        ".balign 64\n"
        "heddle_state_v2: .zero 8192\n"
        ".popsection");

static void report(const char *severity, const char *format, va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    fprintf(stderr, "heddle: %s: %s\n", severity, text);
}

void heddle_fail(const char *format, ...)
{
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    report("error", format, arguments);
    va_end(arguments);
    // The program's exit handlers would see arrays that are half done.
    fflush(NULL);
    _exit(1);
}

void heddle_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report("warning", format, arguments);
    va_end(arguments);
}

void *heddle_allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL)
        heddle_fail("out of memory");
    return memory;
}

void *heddle_reallocate(void *memory, size_t bytes)
{
    memory = realloc(memory, bytes);
    if (memory == NULL)
        heddle_fail("out of memory");
    return memory;
}

double heddle_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int heddle_thread_limit(void)
{
    return heddle_state()->is_forked || omp_in_parallel() ? 1 : omp_get_max_threads();
}

void heddle_watch_small_calls(bool watches)
{
    __atomic_add_fetch(&heddle_shared_state.quiet, watches ? -1 : 1, __ATOMIC_SEQ_CST);
}

void heddle_pin_library(const void *address)
{
    Dl_info place;
    struct link_map *library = NULL;
    if (dladdr1(address, &place, (void **)&library, RTLD_DL_LINKMAP) && library->l_name[0] != '\0')
        dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static void end_thread(void *memory)
{
    Thread *thread = memory;
    heddle_close_scopes(thread, 0);
    heddle_device_empty(&thread->host);
    free(thread->schemes);
    free(thread);
}

static void start(void)
{
    State *state = &heddle_shared_state;
    Settings *settings = &state->settings;
    heddle_pin_library((const void *)start);
    heddle_read_settings(settings);
    pthread_key_create(&state->thread_key, end_thread);
    heddle_look_for_user_cuda();
    bool forces_device = settings->mode == MODE_OPENCL || settings->mode == MODE_CUDA;
    bool may_have_gpu = state->has_user_cuda || settings->start_seconds >= 0 || heddle_sees_gpu();
    state->may_use_devices = forces_device || (settings->mode == MODE_AUTO && may_have_gpu);
    if (!forces_device && settings->mode != MODE_CPU && !settings->checks &&
        settings->statistics_path == NULL && settings->tuning_path == NULL)
        heddle_watch_small_calls(false);
}

State *heddle_state(void)
{
    pthread_once(&heddle_shared_state.once, start);
    return &heddle_shared_state;
}

Thread *heddle_thread(void)
{
    State *state = heddle_state();
    Thread *thread = pthread_getspecific(state->thread_key);
    if (thread == NULL) {
        thread = heddle_allocate(1, sizeof *thread);
        heddle_host_device(&thread->host);
        pthread_setspecific(state->thread_key, thread);
        heddle_look_for_user_cuda();
    }
    return thread;
}

// The child gets the host's memory only, so that must be up to date.
static void before_fork(void)
{
    if (__atomic_load_n(&heddle_shared_state.device_count, __ATOMIC_RELAXED) > 0)
        heddle_give_back(heddle_thread(), true);
}

// Another thread may have held a lock. The child uses nothing that the locks guarded.
static void in_child(void)
{
    State *state = &heddle_shared_state;
    state->is_forked = true;
    state->has_lost_devices = state->cuda.is_listed || state->opencl.is_listed ||
                              state->ranks.is_listed || state->has_user_cuda;
    state->may_use_devices = state->may_use_devices && !state->has_lost_devices;
    state->settings.statistics_path = NULL;
    state->settings.tuning_path = NULL;
    state->tuning = NULL;
    pthread_mutex_init(&state->device_lock, NULL);
    pthread_mutex_init(&state->tuning_lock, NULL);
}

// The program may use OpenMP and fork before its first region, so this cannot wait for one.
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, NULL, in_child);
}
