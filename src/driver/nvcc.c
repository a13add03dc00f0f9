// Takes a CUDA source through the host's preprocessor and the translator, and hands it to nvcc
// where it needs more than Heddle has.
#include "driver/nvcc.h"

#include "driver/installation.h"
#include "driver/system.h"

#include <stdio.h>
#include <string.h>

#define TOOLKIT_HEADER                                                                             \
    "(?:cublas|cufft|curand|cusparse|cusolver|cudnn|cutensor|cupti|cuda[_/A-Z]|thrust/|cub/|"      \
    "cooperative_groups|mma[.]h|npp|nccl|nv(?:rtc|ml|tx|Tools|jpeg|graph)|crt/"                    \
    "|texture_|surface_|device_[a-z]+|sm_[0-9])"
// As the host compiler says that it lacks one, and shows that it found one among the system's.
static const char MISSING_HEADER[] =
    "^(.+?:[0-9]+:[0-9]+): [^:\n]+: '?(" TOOLKIT_HEADER "[^:' \n]*)";
static const char FOUND_HEADER[] =
    "^#include [<\"](" TOOLKIT_HEADER "[^>\"\n]*).*\n# ([0-9]+) \"(.*)\"\n# 1 \".*\" 1 3";

static GRegex *regex_new(const char *pattern)
{
    return arena_adopt(g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL),
                       (GDestroyNotify)g_regex_unref);
}

void nvcc_note_foreign(const Job *job, const char *place, const char *what)
{
    file_write(job_file(job, JOB_FOREIGN), arena_printf("%s\n%s", place, what), -1);
}

static const char *group_text(const GMatchInfo *match, int group)
{
    return arena_adopt(g_match_info_fetch(match, group), g_free);
}

static int explain_failed_preprocessing(const Job *job)
{
    const char *errors = file_text(job_file(job, "errors"));
    GMatchInfo *match = NULL;
    bool is_toolkit = g_regex_match(regex_new(MISSING_HEADER), errors, 0, &match);
    arena_adopt(match, (GDestroyNotify)g_match_info_unref);
    if (is_toolkit)
        nvcc_note_foreign(job, group_text(match, 1),
                          arena_printf("the header <%s>", group_text(match, 2)));
    else
        fputs(errors, stderr);
    return is_toolkit ? 0 : 1;
}

// Some systems have the toolkit's headers on the usual path. They must not mix with Heddle's.
static bool notes_toolkit_header(const Job *job)
{
    GMatchInfo *match = NULL;
    g_regex_match(regex_new(FOUND_HEADER), file_text(job_file(job, JOB_PREPROCESSED)), 0, &match);
    for (arena_adopt(match, (GDestroyNotify)g_match_info_unref); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        const char *header = group_text(match, 1);
        if (file_exists(arena_printf("%s/cuda/include/%s", installed_runtime_sources(), header)))
            continue;
        const char *file = arena_adopt(g_strcompress(group_text(match, 3)), g_free);
        nvcc_note_foreign(job, arena_printf("%s:%s:10", file, group_text(match, 2)),
                          arena_printf("the header <%s>", header));
        return true;
    }
    return false;
}

static bool expand(const Job *job, const char *name, bool is_for_device)
{
    List *command = job_compiler(job);
    command_add(command, "-E", job->source->word, "-o", job_file(job, name),
                is_for_device ? nvcc_device_macro(job->line) : NULL, NULL);
    return host_run(command, job_file(job, "preprocessor-errors")) == 0;
}

// Where the user's own files first name __CUDA_ARCH__, or NULL.
static const char *find_architecture_test(const Job *job)
{
    FOR_EACH (const HostFile, file, job->host->files) {
        const char *text = file->is_system ? "" : file_text(file->name);
        const char *found = strstr(text, "__CUDA_ARCH__");
        int line = 1;
        for (const char *at = text; found && at < found; at++)
            line += *at == '\n';
        if (found)
            return arena_printf("%s:%d:1", file->name, line);
    }
    return NULL;
}

// The text without its line markers and its layout.
static const char *bare_text(const char *path)
{
    return arena_adopt(
        g_regex_replace_literal(regex_new("^# [0-9].*$|\\s"), file_text(path), -1, 0, "", 0, NULL),
        g_free);
}

int nvcc_translate(Job *job)
{
    if (!job_preprocess(job))
        return explain_failed_preprocessing(job);
    if (notes_toolkit_header(job))
        return 0;
    bool is_expanded = expand(job, JOB_EXPANDED, false);
    fputs(file_text(job_file(job, "preprocessor-errors")), stderr);
    if (!is_expanded)
        return 1;
    const char *test = find_architecture_test(job);
    if (test &&
        (!expand(job, "for-device", true) || !g_str_equal(bare_text(job_file(job, JOB_EXPANDED)),
                                                          bare_text(job_file(job, "for-device")))))
        file_write(job_file(job, JOB_TWO_SIDED), test, -1);
    if (job_obstacle(job))
        fail("%s cannot be compiled: %s", job->source->word, job_obstacle(job));
    return job_translate(job);
}

const char *nvcc_chosen_toolkit(void)
{
    return g_getenv("CUDA_PATH") ? g_getenv("CUDA_PATH") : g_getenv("CUDA_HOME");
}

const char *nvcc_program(void)
{
    const char *chosen = nvcc_chosen_toolkit();
    const char *on_path = chosen ? NULL : program_on_path("nvcc");
    if (on_path && !files_are_same(on_path, "/proc/self/exe"))
        return on_path;
    const char *path = path_join(chosen ? chosen : "/usr/local/cuda", "bin/nvcc");
    return file_exists(path) ? path : NULL;
}

static void print_foreign(const Job *job, const char *severity, const char *outcome)
{
    const char *text = file_text(job_file(job, JOB_FOREIGN)), *what = strrchr(text, '\n');
    fprintf(stderr, "%.*s: %s: Heddle cannot compile %s, %s\n", (int)(what - text), text, severity,
            what + 1, outcome);
}

int nvcc_refuse(const Job *job, const char *why)
{
    const char *errors = file_text(job_file(job, JOB_INVALID));
    if (*errors)
        fputs(errors, stderr);
    else
        print_foreign(job, "error", why);
    return 1;
}

// To nvcc a comma separates the values of a list.
static const char *with_commas_escaped(const char *word)
{
    GString *text = g_string_append(arena_string(), word);
    g_string_replace(text, ",", "\\,", 0);
    return text->str;
}

static List *nvcc_command(const Job *job, const char *nvcc)
{
    const CommandLine *line = job->line;
    List *command = list_of(nvcc);
    list_add_all(command, line->nvcc_flags);
    FOR_EACH (const char, name, line->options.gpu_architectures)
        if (g_str_has_prefix(name, "sm_"))
            command_add(
                command, "-gencode",
                arena_printf("arch=compute_%s,code=[%s,compute_%s]", name + 3, name, name + 3),
                NULL);
    FOR_EACH (const Argument, argument, line->arguments) {
        const char *word = argument->word;
        if (!(argument->role & (ROLES_TO_COMPILE | ROLE_DEPENDENCY)) ||
            g_str_has_prefix(word, "-idirafter"))
            continue;
        if (g_regex_match_simple("^-([IDUM]|O[0-3]$|g$|w$|std=c|isystem$|include$)", word, 0, 0))
            command_add(command, with_commas_escaped(word),
                        argument->operand ? with_commas_escaped(argument->operand) : NULL, NULL);
        else
            command_add(command, "-Xcompiler", with_commas_escaped(word),
                        argument->operand ? "-Xcompiler" : NULL, argument->operand, NULL);
    }
    command_add(command, "-DcudaThreadSynchronize=cudaDeviceSynchronize",
                "-DcudaThreadExit=cudaDeviceReset", NULL);
    return command;
}

int nvcc_compile(const Job *job, const char *output)
{
    const char *nvcc = nvcc_program(), *errors = job_file(job, "errors");
    if (!nvcc)
        return nvcc_refuse(job, "and nvcc was not found; set CUDA_PATH to the toolkit's folder");
    List *command = nvcc_command(job, nvcc);
    command_add(command, "-x", "cu", "-c", job->source->word, "-o", output, NULL);
    int status = command_run(command, errors);
    if (status != 0 && file_exists(job_file(job, JOB_INVALID)))
        return nvcc_refuse(job, NULL);
    print_foreign(job, "warning",
                  "so nvcc compiles this file and the program needs an NVIDIA card");
    fputs(file_text(errors), stderr);
    return status;
}
