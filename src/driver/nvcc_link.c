// Needs a link command; gives it Heddle's CUDA runtime, and NVIDIA's if its objects need that.
#define _GNU_SOURCE
#include "driver/nvcc.h"

#include "cuda/cuda.h"
#include "driver/installation.h"
#include "driver/system.h"
#include "support/words.h"

#include <string.h>

static const char NVIDIA_LIBRARY[] =
    "^-l(cublas|cufft|curand|cusparse|cusolver|cudnn|cutensor|npp|nccl)";
static const char NVIDIA_RUNTIME[] = "-lcudart -lcudart_static -lcudadevrt -lcuda";

static bool file_holds(const char *path, const char *mark)
{
    GMappedFile *file = g_mapped_file_new(path, false, NULL);
    bool holds = file && g_mapped_file_get_length(file) > 0 &&
                 memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), mark,
                        strlen(mark));
    if (file)
        g_mapped_file_unref(file);
    return holds;
}

// The objects and archives that a link command names, by path or by -l and -L.
static List *linked_files(const List *command)
{
    List *files = list_new();
    const char *previous = "";
    FOR_EACH (const char, word, command) {
        if ((g_str_has_suffix(word, ".o") || g_str_has_suffix(word, ".a")) &&
            !g_str_equal(previous, "-o"))
            list_add(files, word);
        const char *folder = g_str_equal(previous, "-L")               ? word
                             : g_str_has_prefix(word, "-L") && word[2] ? word + 2
                                                                       : NULL;
        FOR_EACH (const char, other, folder ? command : NULL)
            if (g_str_has_prefix(other, "-l") && !g_str_has_prefix(other, "-lcuda"))
                list_add(files, arena_printf("%s/lib%s.a", folder, other + 2));
        previous = word;
    }
    return files;
}

void nvcc_adapt_link(List *command)
{
    bool has_own = false, has_foreign = false, has_library = false;
    FOR_EACH (const char, path, linked_files(command)) {
        has_own |= file_holds(path, CUDA_OBJECT_MARK);
        has_foreign |= file_holds(path, "__cudaRegisterFatBinary");
    }
    if (!has_own && !has_foreign)
        return;
    FOR_EACH (const char, word, command)
        has_library |= g_regex_match_simple(NVIDIA_LIBRARY, word, 0, 0);
    const char *nvcc = nvcc_program();
    if (has_foreign || has_library) {
        const char *toolkit = nvcc ? path_folder(path_absolute(nvcc)) : "/usr/local/cuda/bin/";
        command_add(command, arena_printf("-L%s../lib64", toolkit),
                    arena_printf("-L%s../lib64/stubs", toolkit), "-Xlinker",
                    arena_printf("-rpath=%s../lib64", toolkit), "-lcudart_static", "-ldl", "-lrt",
                    NULL);
    } else {
        for (int index = list_count(command) - 1; index > 0; index--)
            if (word_is_among(list_at(command, index), NVIDIA_RUNTIME))
                g_ptr_array_remove_index(command, index);
    }
    command_add(command, "-Xlinker",
                path_join(path_folder(installed_runtime_library()), "libheddle_cuda.a"), "-lstdc++",
                "-lpthread", NULL);
}
