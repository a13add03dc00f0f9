// Needs CUDA text; gives PTX and binaries, by way of NVRTC if the toolkit is there.
#include "driver/translation.h"

#include "driver/nvcc.h"
#include "driver/system.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The first with asynchronous copies and mma.sync.
enum {
    NEWER_ARCHITECTURE = 80
};

typedef void *NvrtcProgram;
typedef int SizeGetter(NvrtcProgram program, size_t *size);
typedef int BytesGetter(NvrtcProgram program, char *bytes);

static void *nvrtc_library(void)
{
    static const char *const NAMES[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
    static void *library;
    const char *chosen = nvcc_chosen_toolkit();
    const char *folders[] = {chosen ? path_join(chosen, "lib64") : "/usr/local/cuda/lib64", ""};
    for (size_t folder = 0; folder < (chosen ? 1 : G_N_ELEMENTS(folders)); folder++)
        for (size_t name = 0; !library && name < G_N_ELEMENTS(NAMES); name++)
            library = dlopen(path_join(folders[folder], NAMES[name]), RTLD_LAZY);
    return library;
}

bool cuda_toolkit_is_present(void)
{
    return nvrtc_library() != NULL;
}

static void *nvrtc_function(const char *name)
{
    void *function = dlsym(nvrtc_library(), name);
    if (!function)
        fail("the CUDA toolkit is too old: it lacks %s", name);
    return function;
}

// 1300 for 13.0.
static int nvrtc_version(void)
{
    int (*get_version)(int *, int *) = nvrtc_function("nvrtcVersion");
    int major = 0, minor = 0;
    get_version(&major, &minor);
    return major * 100 + minor;
}

static bool is_supported(int architecture)
{
    int (*get_count)(int *) = nvrtc_function("nvrtcGetNumSupportedArchs");
    int (*get_all)(int *) = nvrtc_function("nvrtcGetSupportedArchs");
    int count = 0;
    get_count(&count);
    int *all = ARENA_ARRAY(int, count);
    get_all(all);
    while (count > 0 && all[count - 1] != architecture)
        count--;
    return count > 0;
}

const char *cuda_card_architecture(void)
{
    enum {
        ATTRIBUTE_MAJOR = 75,
        ATTRIBUTE_MINOR = 76
    };
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver || !cuda_toolkit_is_present())
        return NULL;
    int (*initialise)(unsigned) = dlsym(driver, "cuInit");
    int (*get_device)(int *, int) = dlsym(driver, "cuDeviceGet");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int device, major, minor;
    if (!initialise || !get_device || !get_attribute || initialise(0) || get_device(&device, 0) ||
        get_attribute(&major, ATTRIBUTE_MAJOR, device) ||
        get_attribute(&minor, ATTRIBUTE_MINOR, device))
        return NULL;
    int architecture = major * 10 + minor;
    bool is_usable = architecture >= OLDEST_ARCHITECTURE && is_supported(architecture);
    return is_usable ? arena_printf("sm_%d", architecture) : NULL;
}

// `part` is PTX, CUBIN or ProgramLog. Text keeps its final NUL.
static GBytes *take_part(NvrtcProgram program, const char *part)
{
    SizeGetter *get_size = nvrtc_function(arena_printf("nvrtcGet%sSize", part));
    BytesGetter *get_bytes = nvrtc_function(arena_printf("nvrtcGet%s", part));
    size_t size = 0;
    get_size(program, &size);
    char *bytes = arena_allocate(size + 1);
    get_bytes(program, bytes);
    return arena_adopt(g_bytes_new_static(bytes, size), (GDestroyNotify)g_bytes_unref);
}

// Those of nvcc's flags that say how arithmetic is done, as NVRTC spells them.
static List *code_flags(const List *nvcc_flags)
{
    List *flags = list_new();
    ListCursor rest = {nvcc_flags, 0, false};
    for (const char *word; (word = list_cursor_next(&rest));) {
        const char *bare = word + strspn(word, "-");
        if (g_regex_match_simple("^(fmad|ftz|prec-div|prec-sqrt)$", bare, 0, 0))
            bare = arena_printf("%s=%s", bare, (const char *)list_cursor_next(&rest));
        if (g_regex_match_simple("^(use_fast_math|(fmad|ftz|prec-div|prec-sqrt)=(true|false))$",
                                 bare, 0, 0))
            list_add(flags, arena_printf("--%s", bare));
    }
    return flags;
}

static CudaImage *build_image(const char *text, const char *target, const List *own_flags,
                              GString *log)
{
    int (*create)(NvrtcProgram *, const char *, const char *, int, const char *const *,
                  const char *const *) = nvrtc_function("nvrtcCreateProgram");
    int (*compile)(NvrtcProgram, int, const char *const *) = nvrtc_function("nvrtcCompileProgram");
    int (*destroy)(NvrtcProgram *) = nvrtc_function("nvrtcDestroyProgram");
    CudaImage *image = ARENA_NEW(CudaImage);
    image->is_ptx = g_str_has_prefix(target, "compute_");
    image->architecture = (int)strtol(strchr(target, '_') + 1, NULL, 10);
    List *flags = list_of(arena_printf("--gpu-architecture=%s", target));
    command_add(flags, "--disable-warnings", image->is_ptx ? NULL : "--ptxas-options=-v", NULL);
    list_add_all(flags, own_flags);
    if (nvrtc_version() >= 1204)
        list_add(flags, "--minimal");
    // From 12.9 on NVRTC would start the driver, to reach its cache.
    if (nvrtc_version() >= 1209)
        list_add(flags, "--no-cache");
    NvrtcProgram program;
    if (create(&program, text, JOB_CUDA, 0, NULL, NULL) != 0)
        fail("NVRTC cannot start");
    int status = compile(program, list_count(flags), (const char *const *)flags->pdata);
    const char *messages = g_bytes_get_data(take_part(program, "ProgramLog"), NULL);
    if (status != 0)
        fail("NVRTC refused the kernels:\n%s", messages);
    g_string_append(log, messages ? messages : "");
    image->bytes = take_part(program, image->is_ptx ? "PTX" : "CUBIN");
    destroy(&program);
    return image;
}

const char *cuda_build(const char *text, const List *architectures, const List *nvcc_flags,
                       List *images, GString *log)
{
    const List *flags = code_flags(nvcc_flags);
    FOR_EACH (const char, name, architectures) {
        if (!g_str_has_prefix(name, "sm_"))
            continue;
        int architecture = (int)strtol(name + strlen("sm_"), NULL, 10);
        if (architecture < OLDEST_ARCHITECTURE || !is_supported(architecture))
            return arena_printf("--gpu-arch: the CUDA toolkit cannot build Heddle's kernels for %s",
                                name);
        list_add(images, build_image(text, name, flags, log));
    }
    if (strstr(text, "__CUDA_ARCH__"))
        list_add(images,
                 build_image(text, arena_printf("compute_%d", NEWER_ARCHITECTURE), flags, log));
    list_add(images,
             build_image(text, arena_printf("compute_%d", OLDEST_ARCHITECTURE), flags, log));
    return NULL;
}
