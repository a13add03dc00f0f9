// What all driver calls share: start-up, settings, injected failures and the names of errors.
#include "driver/driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEVICES = 64
};

Settings settings;
GMutex driver_lock;

static bool is_initialised, is_forked_child;
static char **sabotage; // A name, and from which occurrence on it fails

CUresult refuse(CUresult result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "stand-in CUDA: %s\n", message);
    return result;
}

static uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *text = g_getenv(variable);
    return text ? g_ascii_strtoull(text, NULL, 10) : otherwise;
}

static void note_fork(void)
{
    is_forked_child = is_initialised;
}

static void read_settings(void)
{
    settings = (Settings){
        .device_count = (int)MIN(number_from("STANDIN_DEVICES", 1), MOST_DEVICES),
        .memory_bytes = number_from("STANDIN_MEMORY", UINT64_C(80) << 30),
        .slowdown = (int)MAX(number_from("STANDIN_SLOWDOWN", 1), 1),
        .registers = (int)CLAMP(number_from("STANDIN_REGISTERS", 32), 1, 255),
        .allows_peers = number_from("STANDIN_PEERS", 1),
        .is_idle = number_from("STANDIN_IDLE", 0),
        .report_path = g_getenv("STANDIN_REPORT"),
        .random = g_rand_new_with_seed(number_from("STANDIN_SEED", 1)),
    };
    if (g_getenv("STANDIN_FAIL"))
        sabotage = g_strsplit(g_getenv("STANDIN_FAIL"), ":", 2);
    pthread_atfork(NULL, NULL, note_fork);
}

__attribute__((destructor)) static void finish(void)
{
    if (settings.report_path && !is_forked_child)
        report_write();
}

bool call_is_sabotaged(const char *name)
{
    static uint64_t occurrences;
    if (!sabotage || !sabotage[0] || !g_str_has_prefix(name, sabotage[0]))
        return false;
    return ++occurrences >= (sabotage[1] ? g_ascii_strtoull(sabotage[1], NULL, 10) : 1);
}

CUresult call_check(const char *name, Needs needs)
{
    if (!settings.random)
        read_settings();
    if (settings.report_path)
        report_count(name, 1);
    if (is_forked_child)
        return refuse(CUDA_ERROR_NOT_INITIALIZED, "%s in a forked child", name);
    if (needs != NEEDS_NOTHING && !is_initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (call_is_sabotaged(name))
        return strstr(name, "Alloc") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN;
    if (needs != NEEDS_CONTEXT)
        return CUDA_SUCCESS;
    if (!context_current())
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "%s in a thread without a context", name);
    return context_current()->fault;
}

CUresult cuInit(unsigned flags)
{
    BEGIN_CALL(NEEDS_NOTHING);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    is_initialised = settings.device_count > 0;
    return is_initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAMED(result)                                                                              \
    {                                                                                              \
        result, #result                                                                            \
    }
    static const struct {
        CUresult result;
        const char *name;
    } NAMES[] = {
        NAMED(CUDA_SUCCESS),
        NAMED(CUDA_ERROR_FILE_NOT_FOUND),
        NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
        NAMED(CUDA_ERROR_ILLEGAL_INSTRUCTION),
        NAMED(CUDA_ERROR_ILLEGAL_STATE),
        NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED),
        NAMED(CUDA_ERROR_INVALID_CONTEXT),
        NAMED(CUDA_ERROR_INVALID_DEVICE),
        NAMED(CUDA_ERROR_INVALID_HANDLE),
        NAMED(CUDA_ERROR_INVALID_IMAGE),
        NAMED(CUDA_ERROR_INVALID_PTX),
        NAMED(CUDA_ERROR_INVALID_VALUE),
        NAMED(CUDA_ERROR_LAUNCH_FAILED),
        NAMED(CUDA_ERROR_MISALIGNED_ADDRESS),
        NAMED(CUDA_ERROR_NOT_FOUND),
        NAMED(CUDA_ERROR_NOT_INITIALIZED),
        NAMED(CUDA_ERROR_NOT_READY),
        NAMED(CUDA_ERROR_NOT_SUPPORTED),
        NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),
        NAMED(CUDA_ERROR_NO_DEVICE),
        NAMED(CUDA_ERROR_OUT_OF_MEMORY),
        NAMED(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED),
        NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED),
        NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED),
        NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
        NAMED(CUDA_ERROR_UNKNOWN),
    };
#undef NAMED
    *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        if (NAMES[i].result == error)
            *name = NAMES[i].name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    return cuGetErrorName(error, text);
}

// NVRTC asks any driver that it finds for its private tables, to cache compilations.
CUresult cuGetExportTable(const void **table, G_GNUC_UNUSED const CUuuid *identifier)
{
    *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}
