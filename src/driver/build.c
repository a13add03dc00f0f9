// Builds one source with its kernels, into one object or assembly file.
//
// Messages about the user's code always come from the host compiler reading the untouched file. As
// long as it has nothing to say about the spliced copy, that one run is enough.
#include "driver/build.h"

#include "driver/installation.h"
#include "driver/nvcc.h"
#include "driver/source_copy.h"
#include "driver/system.h"
#include "front/lexer.h"

#include <stdio.h>
#include <string.h>

// Files in a job's folder.
#define BUILT "built"                 // There once the source needs no more from the host compiler
#define KNOWN_PRAGMAS "known-pragmas" // There if it has pragmas that only Heddle understands

const char *build_output(const Job *job)
{
    if (job->line->stage == STAGE_LINK)
        return job_file(job, "merged.o");
    if (job->line->output)
        return job->line->output;
    return arena_printf("%s.%s", path_without_suffix(path_name(job->source->word)),
                        job->line->stage == STAGE_ASSEMBLY ? "s" : "o");
}

static void note_known_pragmas(const Job *job)
{
    FOR_EACH (const HostFile, file, job->host->files)
        FOR_EACH (const HostPragma, pragma, file->pragmas) {
            Lexer lexer = lexer_of(pragma->text);
            if (word_is_among(token_text(lexer_next(&lexer)), "heddle scop endscop pencil"))
                file_write(job_file(job, KNOWN_PRAGMAS), "", 0);
        }
}

void build_silence_pragmas(const Job *job, List *command)
{
    if (file_exists(job_file(job, KNOWN_PRAGMAS)))
        list_add(command, "-Wno-unknown-pragmas");
}

// Compiles the untouched source, for the host's own messages and status.
static int check_original(const Job *job)
{
    List *command = job_compiler(job);
    build_silence_pragmas(job, command);
    command_add(command, job->source->word, "-S", "-o", job_file(job, "original.s"), NULL);
    return host_run(command, NULL);
}

// Has the host compiler write -MD's file, under the name and target that it would have chosen.
static int write_dependencies(const Job *job)
{
    List *command = job_compiler(job);
    int length = list_count(command);
    command_line_add(job->line, ROLE_DEPENDENCY, command);
    if (list_count(command) == length)
        return 0;
    if (job->source->language == LANGUAGE_CUDA) {
        // The host compiler can only preprocess it, and would then choose other names.
        const char *object =
            job->line->output
                ? job->line->output
                : arena_printf("%s.o", path_without_suffix(path_name(job->source->word)));
        if (!command_line_find(job->line, "-MF"))
            command_add(command, "-MF", arena_printf("%s.d", path_without_suffix(object)), NULL);
        if (!command_line_find(job->line, "-MT") && !command_line_find(job->line, "-MQ"))
            command_add(command, "-MQ", object, NULL);
        command_add(command, job->source->word, "-E", "-w", "-o", job_file(job, "unused"), NULL);
        return host_run(command, NULL);
    }
    command_line_add(job->line, ROLE_STAGE | ROLE_OUTPUT, command);
    command_add(command, job->source->word, "-fsyntax-only", "-w", NULL);
    return host_run(command, NULL);
}

// Clang needs an OpenMP library of its own, so gcc builds the kernels where it can.
static List *kernel_compiler(const Job *job)
{
    const char *gcc = program_on_path("gcc");
    return gcc && host_view_macro(job->host, "__clang__") ? list_of(gcc) : host_compiler(false);
}

static const char *stage_flag(const Job *job)
{
    return job->line->stage == STAGE_ASSEMBLY ? "-S" : "-c";
}

static GPid start_kernels(const Job *job)
{
    List *command = kernel_compiler(job);
    list_add_all(command, job_kernel_flags(job));
    command_add(command, "-pipe", "-I", installed_runtime_sources(), stage_flag(job),
                job_file(job, JOB_KERNELS), "-o", job_file(job, "kernels.out"), NULL);
    return command_start(command, job_file(job, "kernel-errors"));
}

// Files that gcc writes beside its output, such as split debug information, keep their names.
static void name_side_files(const Job *job, List *command)
{
    const CommandLine *line = job->line;
    bool splits_debug = command_line_find(line, "-gsplit-dwarf");
    if (line->stage == STAGE_LINK || host_view_macro(job->host, "__clang__")) {
        command_add(command, splits_debug ? "-gno-split-dwarf" : NULL, NULL);
    } else if (!command_line_find(line, "-dumpbase") &&
               (splits_debug || command_line_find(line, "-fstack-usage") ||
                command_line_find(line, "-save-temps"))) {
        const char *output = build_output(job);
        command_add(command, "-dumpdir", path_folder(output), "-dumpbase",
                    path_without_suffix(path_name(output)), NULL);
    }
}

static int compile_spliced(const Job *job, const char *extra_flag)
{
    List *command = job_compiler(job);
    build_silence_pragmas(job, command);
    name_side_files(job, command);
    source_copy_add(job, command);
    command_add(command, "-fno-lto", stage_flag(job), "-o", job_file(job, "spliced.out"),
                extra_flag, NULL);
    return host_run(command, job_file(job, "errors"));
}

// One assembly file has one name space, so the kernels' local labels get names of their own.
static int merge_assembly(const Job *job)
{
    GString *text = g_string_append(arena_string(), file_text(job_file(job, "spliced.out")));
    char **lines = arena_adopt(g_strsplit(file_text(job_file(job, "kernels.out")), "\n", 0),
                               (GDestroyNotify)g_strfreev);
    for (; *lines; lines++) {
        GString *line = g_string_append(arena_string(), *lines);
        if (!strchr(*lines, '"'))
            g_string_replace(line, ".L", ".Lheddle", 0);
        g_string_append_printf(text, "%s\n", line->str);
    }
    file_write(job_file(job, "merged.s"), text->str, -1);
    List *command = kernel_compiler(job);
    command_add(command, "-c", job_file(job, "merged.s"), "-o", job_file(job, "merged.o"), NULL);
    int status = command_run(command, job_file(job, "errors"));
    if (status == 0 && g_str_equal(build_output(job), "-"))
        fputs(text->str, stdout);
    else if (status == 0)
        file_write(build_output(job), text->str, -1);
    return status;
}

static int merge(const Job *job)
{
    if (job->line->stage == STAGE_ASSEMBLY)
        return merge_assembly(job);
    List *command = kernel_compiler(job);
    command_add(command, "-r", "-nostdlib", "-fno-use-linker-plugin", job_file(job, "spliced.out"),
                job_file(job, "kernels.out"), "-o", build_output(job), NULL);
    return command_run(command, job_file(job, "errors"));
}

// Comes once the user's own code is compiled.
static int add_kernels(const Job *job, int kernel_status)
{
    if (kernel_status != 0)
        return job_give_up(job, "the host compiler refused Heddle's kernels",
                           job_file(job, "kernel-errors"));
    int status = write_dependencies(job);
    if (status != 0)
        return status;
    if (merge(job) != 0)
        return job_give_up(job, "Heddle could not add its kernels to the output",
                           job_file(job, "errors"));
    file_write(job_file(job, BUILT), "", 0);
    return 0;
}

static int build_translated(const Job *job)
{
    const char *errors = job_file(job, "errors");
    GPid kernels = start_kernels(job);
    int spliced_status = compile_spliced(job, NULL);
    bool is_checked = spliced_status != 0 || *file_text(errors);
    int status = is_checked ? check_original(job) : 0;
    if (status == 0 && spliced_status != 0)
        spliced_status = compile_spliced(job, "-w");
    int kernel_status = command_wait(kernels);
    if (status != 0)
        return status;
    if (spliced_status != 0)
        return job_give_up(job, "the host compiler refused Heddle's glue", errors);
    return add_kernels(job, kernel_status);
}

static int compile_cuda_host(const Job *job)
{
    List *command = host_compiler(true);
    command_line_add(job->line, ROLE_FLAG, command);
    const char *version = host_view_macro(job->host, "__cplusplus");
    if (g_strcmp0(version, "199711L") == 0)
        fail("%s: CUDA sources need C++11 or later", job->source->word);
    if (job->line->options.is_strict)
        list_add(command, "-ffp-contract=off");
    command_add(command, "-frtti", "-fno-lto", "-fno-strict-aliasing", "-Wno-unknown-pragmas", "-x",
                "c++-cpp-output", "-c", job_file(job, JOB_SPLICED), "-o",
                job_file(job, "spliced.out"), NULL);
    return host_run(command, NULL);
}

static int build_cuda_translated(const Job *job)
{
    GPid kernels = start_kernels(job);
    int status = compile_cuda_host(job), kernel_status = command_wait(kernels);
    return status != 0 ? status : add_kernels(job, kernel_status);
}

static int build_cuda_source(Job *job)
{
    if (job->line->stage == STAGE_ASSEMBLY)
        fail("%s: -S does not work on CUDA sources; use -c", job->source->word);
    int status = nvcc_translate(job);
    if (status != 0)
        return status;
    if (!file_exists(job_file(job, JOB_FOREIGN)))
        return build_cuda_translated(job);
    status = nvcc_compile(job, build_output(job));
    if (status == 0)
        file_write(job_file(job, BUILT), "", 0);
    return status;
}

int build_source(void *item)
{
    Job *job = item;
    if (job->source->language == LANGUAGE_CUDA)
        return build_cuda_source(job);
    if (!job_preprocess(job))
        return 0;
    if (job->line->options.uses_mpi && host_view_macro(job->host, "MPI_VERSION"))
        fail("%s uses MPI itself, so it cannot be built with --mpi", job->source->word);
    note_known_pragmas(job);
    if (!job->host->has_loops && !job->host->has_heddle_pragmas && !job->line->options.dump_after)
        return 0;
    const char *obstacle = job_obstacle(job);
    if (obstacle) {
        if (job->line->shows_remarks)
            file_write(job_file(job, JOB_NOTES),
                       arena_printf("%s:1:1: remark: no loop is accelerated: %s\n",
                                    job->source->word, obstacle),
                       -1);
        return 0;
    }
    int status = job_translate(job);
    return status == 0 && file_exists(job_file(job, JOB_SPLICED)) ? build_translated(job) : status;
}

bool build_is_done(const Job *job)
{
    return file_exists(job_file(job, BUILT));
}
