// Needs a command line that may be nvcc's; gives one that the host compiler takes.
#include "driver/nvcc.h"

#include "driver/installation.h"
#include "driver/spelling.h"
#include "driver/system.h"

#include <stdlib.h>
#include <string.h>

// Each may be given with one dash or two. The first two lists mean nothing to Heddle.
static const char SWITCHES[] =
    "G device-debug lineinfo generate-line-info use_fast_math expt-relaxed-constexpr "
    "expt-extended-lambda extended-lambda Wno-deprecated-gpu-targets restrict res-usage "
    "resource-usage forward-unknown-to-host-compiler allow-unsupported-compiler "
    "extra-device-vectorization src-in-ptx";
static const char VALUED[] =
    "Xptxas ptxas-options Xcudafe Xnvlink maxrregcount rdc relocatable-device-code cudart "
    "default-stream fmad ftz prec-div prec-sqrt diag-suppress ccbin compiler-bindir threads code "
    "gpu-code machine Xfatbin diag-error diag-warn";
static const char WARNING_KINDS[] =
    "all-warnings cross-execution-space-call reorder default-stream-launch missing-launch-bounds "
    "ext-lambda-captures-this deprecated-declarations";
static const char ARCHITECTURES[] = "arch gpu-architecture gencode generate-code";
static const char FOR_HOST[] = "Xcompiler compiler-options linker-options";

static void add_architectures(const char *value, List *words)
{
    for (const char *name = value; (name = strstr(name, "sm_")) != NULL; name++) {
        const char *flag = arena_printf("--gpu-arch=sm_%ld", strtol(name + 3, NULL, 10));
        if (strtol(name + 3, NULL, 10) >= OLDEST_ARCHITECTURE &&
            !g_ptr_array_find_with_equal_func(words, flag, g_str_equal, NULL))
            list_add(words, flag);
    }
}

static void add_host_flags(const char *name, const char *value, List *words)
{
    FOR_EACH (const char, part, split_at(value, ", \""))
        list_add(words, name[0] == 'l' ? arena_printf("-Wl,%s", part) : part);
}

// Gives whether the word is one of nvcc's own flags.
static bool take_flag(CommandLine *line, const char *word, ListCursor *rest, List *words)
{
    Flag flag = flag_split(word);
    if (word_is_among(flag.bare, "dc device-c")) {
        list_add(line->nvcc_flags, "-rdc=true");
        list_add(words, "-c");
        return true;
    }
    if (word_is_among(flag.bare, SWITCHES)) {
        list_add(line->nvcc_flags, word);
        return true;
    }
    bool is_architecture = word_is_among(flag.name, ARCHITECTURES);
    if (!is_architecture && !word_is_among(flag.name, VALUED) &&
        !word_is_among(flag.name, FOR_HOST))
        return false;
    const char *value = flag.value ? flag.value : list_cursor_next(rest);
    if (!value)
        fail("%s needs a value", word);
    if (is_architecture)
        add_architectures(value, words);
    else if (word_is_among(flag.name, FOR_HOST))
        add_host_flags(flag.name, value, words);
    else if (!word_is_among(flag.name, "code gpu-code"))
        command_add(line->nvcc_flags, word, flag.value ? NULL : value, NULL);
    return true;
}

// Each object already holds its device code, so a device link only has to leave an empty one.
static List *device_link_words(const List *words)
{
    const char *output = "a_dlink.o";
    for (int index = 0; index + 1 < list_count(words); index++)
        if (g_str_equal(list_at(words, index), "-o"))
            output = list_at(words, index + 1);
    List *command = list_new();
    command_add(command, "-c", "-x", "c", "/dev/null", "-o", output, NULL);
    return command;
}

static bool is_toolkit_include(const char *folder)
{
    return folder && file_exists(path_join(folder, "cuda_runtime_api.h")) &&
           !file_exists(path_join(folder, "stdio.h"));
}

List *nvcc_translate_words(CommandLine *line)
{
    bool has_cuda = false, links_device_code = false;
    FOR_EACH (const char, word, line->words) {
        links_device_code |= word_is_among(word, "-dlink --device-link");
        has_cuda |=
            g_str_has_suffix(word, ".cu") || g_str_equal(word, "cu") || g_str_equal(word, "-xcu");
    }
    List *words = list_new();
    line->nvcc_flags = list_new();
    if (links_device_code && !has_cuda)
        return device_link_words(line->words);
    ListCursor rest = {line->words, 0, false};
    for (const char *word; (word = list_cursor_next(&rest));) {
        ListCursor ahead = rest;
        const char *next = list_cursor_next(&ahead);
        bool is_apart = word_is_among(word, "-I -isystem");
        const char *folder = is_apart ? next : g_str_has_prefix(word, "-I") ? word + 2 : NULL;
        // NVIDIA's headers must not mix with Heddle's, but C++ files may need those of its
        // libraries.
        if (has_cuda && is_toolkit_include(folder)) {
            line->toolkit_headers = folder;
            rest = is_apart ? ahead : rest;
        } else if (has_cuda && next && word_is_among(word, "-Werror --Werror") &&
                   word_is_among(next, WARNING_KINDS)) {
            command_add(line->nvcc_flags, word, list_cursor_next(&rest), NULL);
        } else if (has_cuda && next && g_str_equal(word, "-std")) {
            list_add(words, arena_printf("-std=%s", (const char *)list_cursor_next(&rest)));
        } else if (word_is_among(word, "-Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -o")) {
            command_add(words, word, list_cursor_next(&rest), NULL);
        } else if (word[0] != '-' || !word[1] || !take_flag(line, word, &rest, words)) {
            list_add(words, word);
        }
    }
    if (has_cuda && !line->toolkit_headers)
        list_add(words, arena_printf("-idirafter%s/cuda/include", installed_runtime_sources()));
    return words;
}

List *nvcc_source_flags(void)
{
    const char *folder = path_join(installed_runtime_sources(), "cuda/include");
    List *flags = list_new();
    command_add(flags, "-isystem", folder, "-include", path_join(folder, "cuda_runtime.h"),
                "-D__CUDACC__", NULL);
    return flags;
}

const char *nvcc_device_macro(const CommandLine *line)
{
    long architecture = OLDEST_ARCHITECTURE;
    FOR_EACH (const char, name, line->options.gpu_architectures)
        if (g_str_has_prefix(name, "sm_") && name == list_at(line->options.gpu_architectures, 0))
            architecture = strtol(name + strlen("sm_"), NULL, 10);
    return arena_printf("-D__CUDA_ARCH__=%ld0", architecture);
}
