// `heddle cc`: builds each source that has regions, and hands everything else to the host compiler.
//
// Messages about the user's code always come from the host compiler reading the untouched file. As
// long as it has nothing to say about the spliced copy, that one run is enough.
#include "driver/commands.h"

#include "driver/installation.h"
#include "driver/mpi.h"
#include "driver/nvcc.h"
#include "driver/source_copy.h"
#include "driver/system.h"
#include "front/lexer.h"
#include "heddle_runtime.h"

#include <stdio.h>
#include <string.h>

// Files in a job's folder.
#define BUILT "built"                 // There once the source needs no more from the host compiler
#define KNOWN_PRAGMAS "known-pragmas" // There if it has pragmas that only Heddle understands

static const char *output_of(const Job *job)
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

static void silence_known_pragmas(const Job *job, List *command)
{
    if (file_exists(job_file(job, KNOWN_PRAGMAS)))
        list_add(command, "-Wno-unknown-pragmas");
}

// Compiles the untouched source, for the host's own messages and status.
static int check_original(const Job *job)
{
    List *command = job_compiler(job);
    silence_known_pragmas(job, command);
    command_add(command, job->source->word, "-S", "-o", job_file(job, "original.s"), NULL);
    return command_run(host_command_shortened(command), NULL);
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
        return command_run(host_command_shortened(command), NULL);
    }
    command_line_add(job->line, ROLE_STAGE | ROLE_OUTPUT, command);
    command_add(command, job->source->word, "-fsyntax-only", "-w", NULL);
    return command_run(host_command_shortened(command), NULL);
}

// Clang needs an OpenMP library of its own, so gcc builds the kernels where it can.
static List *kernel_compiler(const Job *job)
{
    const char *gcc = arena_adopt(g_find_program_in_path("gcc"), g_free);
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
        const char *output = output_of(job);
        command_add(command, "-dumpdir", path_folder(output), "-dumpbase",
                    path_without_suffix(path_name(output)), NULL);
    }
}

static int compile_spliced(const Job *job, const char *extra_flag)
{
    List *command = job_compiler(job);
    silence_known_pragmas(job, command);
    name_side_files(job, command);
    source_copy_add(job, command);
    command_add(command, "-fno-lto", stage_flag(job), "-o", job_file(job, "spliced.out"),
                extra_flag, NULL);
    return command_run(host_command_shortened(command), job_file(job, "errors"));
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
    if (status == 0 && g_str_equal(output_of(job), "-"))
        fputs(text->str, stdout);
    else if (status == 0)
        file_write(output_of(job), text->str, -1);
    return status;
}

static int merge(const Job *job)
{
    if (job->line->stage == STAGE_ASSEMBLY)
        return merge_assembly(job);
    List *command = kernel_compiler(job);
    command_add(command, "-r", "-nostdlib", "-fno-use-linker-plugin", job_file(job, "spliced.out"),
                job_file(job, "kernels.out"), "-o", output_of(job), NULL);
    return command_run(command, job_file(job, "errors"));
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
    if (kernel_status != 0)
        return job_give_up(job, "the host compiler refused Heddle's kernels",
                           job_file(job, "kernel-errors"));
    if ((status = write_dependencies(job)) != 0)
        return status;
    if (merge(job) != 0)
        return job_give_up(job, "Heddle could not add its kernels to the output", errors);
    file_write(job_file(job, BUILT), "", 0);
    return 0;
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
    return command_run(host_command_shortened(command), NULL);
}

static int build_cuda_translated(const Job *job)
{
    GPid kernels = start_kernels(job);
    int status = compile_cuda_host(job), kernel_status = command_wait(kernels);
    if (status != 0 || (status = write_dependencies(job)) != 0)
        return status;
    if (kernel_status != 0)
        return job_give_up(job, "the host compiler refused Heddle's kernels",
                           job_file(job, "kernel-errors"));
    if (merge(job) != 0)
        return job_give_up(job, "Heddle could not add its kernels to the output",
                           job_file(job, "errors"));
    return 0;
}

static int build_cuda_source(Job *job)
{
    if (job->line->stage == STAGE_ASSEMBLY)
        fail("%s: -S does not work on CUDA sources; use -c", job->source->word);
    int status = nvcc_translate(job);
    if (status == 0)
        status = file_exists(job_file(job, JOB_FOREIGN)) ? nvcc_compile(job, output_of(job))
                                                         : build_cuda_translated(job);
    if (status == 0)
        file_write(job_file(job, BUILT), "", 0);
    return status;
}

static int build_source(void *item)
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

// A command that the host compiler will refuse is left for it to refuse.
static bool is_well_formed(const CommandLine *line)
{
    if (line->output && line->stage != STAGE_LINK && list_count(line->inputs) > 1)
        return false;
    FOR_EACH (const Argument, input, line->inputs)
        if (line->output && files_are_same(input->word, line->output))
            return false;
    return line->stage != STAGE_EARLY;
}

static List *find_jobs(const CommandLine *line)
{
    List *jobs = list_new();
    FOR_EACH (const Argument, input, is_well_formed(line) ? line->inputs : NULL) {
        if (input->language == LANGUAGE_CUDA && !g_file_test(input->word, G_FILE_TEST_IS_REGULAR))
            fail("cannot read %s: there is no such file", input->word);
        // Standard input and pipes can be read only once.
        if (input->language != LANGUAGE_OTHER && !g_str_has_prefix(input->word, "/dev/") &&
            g_file_test(input->word, G_FILE_TEST_IS_REGULAR))
            list_add(jobs, job_new(line, input));
    }
    return jobs;
}

// `heddle cc` compiles C++ too, so the objects that it is given may need that library.
static bool may_link_cxx(const CommandLine *line)
{
    FOR_EACH (const Argument, input, line->inputs)
        if (input->language == LANGUAGE_OTHER && !line->is_cxx_driver)
            return !g_getenv("HEDDLE_CC") && arena_adopt(g_find_program_in_path("g++"), g_free);
    return false;
}

// The linker takes from these only what the program uses.
static void add_runtime(const CommandLine *line, List *command)
{
    if (g_strcmp0(command_line_find(line, "-r"), "-r") == 0 || command_line_find(line, "-m32") ||
        command_line_find(line, "-mx32"))
        return;
    if (line->options.uses_mpi && !command_line_find(line, "-shared"))
        mpi_add_to_link(command);
    command_add(command, "-Wl,--push-state,--no-whole-archive,--as-needed", "-Xlinker",
                installed_runtime_library(), NULL);
    if (!command_line_find(line, "-nostdlib") && !command_line_find(line, "-nodefaultlibs"))
        command_add(command, "-lgomp", "-lm", may_link_cxx(line) ? "-lstdc++" : NULL, NULL);
    command_add(command, "-Wl,--pop-state,--export-dynamic-symbol=" HEDDLE_STATE_NAME, NULL);
}

// Says -x only where the language changes, since the host warns of one that no input follows.
static void add_input(const Argument *input, bool is_cxx_driver, const char **language,
                      List *command)
{
    const char *wanted =
        is_cxx_driver && input->language == LANGUAGE_C ? "c" : input->forced_language;
    if (input->language == LANGUAGE_CUDA) {
        wanted = "c++"; // It is only preprocessed.
        list_add_all(command, nvcc_source_flags());
    }
    if (!g_str_equal(wanted, *language))
        command_add(command, "-x", *language = wanted, NULL);
    list_add(command, input->word);
}

// The user's command, without the sources that are built; NULL if nothing is left to do.
static List *remaining_command(const CommandLine *line, const List *jobs)
{
    bool is_cxx = line->is_cxx_driver;
    FOR_EACH (const Argument, input, line->inputs)
        is_cxx |= input->language == LANGUAGE_CXX || input->language == LANGUAGE_CUDA;
    List *command = host_compiler(is_cxx);
    const char *language = "none";
    int built_count = 0;
    ListCursor later_jobs = {jobs, 0, false};
    const Job *job = list_cursor_next(&later_jobs);
    FOR_EACH (const Argument, argument, line->arguments) {
        bool is_built = job && job->source == argument && file_exists(job_file(job, BUILT));
        built_count += is_built;
        if (is_built && line->stage == STAGE_LINK)
            command_add(command, "-Xlinker", output_of(job), NULL);
        else if (!is_built && argument->role == ROLE_INPUT)
            add_input(argument, is_cxx, &language, command);
        else if (!is_built && (argument->role != ROLE_LANGUAGE || !list_count(line->inputs) ||
                               line->stage == STAGE_EARLY))
            argument_add(argument, command);
        if (job && job->source == argument) {
            silence_known_pragmas(job, command);
            job = list_cursor_next(&later_jobs);
        }
    }
    if (line->options.is_strict)
        list_add(command, "-ffp-contract=off");
    if (line->toolkit_headers)
        command_add(command, "-I", line->toolkit_headers, NULL);
    if (line->stage == STAGE_LINK && g_strcmp0(command_line_find(line, "-r"), "-r") != 0)
        nvcc_adapt_link(command);
    if (line->stage == STAGE_LINK && (list_count(line->inputs) || command_line_find(line, "-l") ||
                                      command_line_find(line, "-Wl,")))
        add_runtime(line, command);
    bool is_done =
        line->stage != STAGE_LINK && built_count && built_count == list_count(line->inputs);
    return is_done ? NULL : host_command_shortened(command);
}

int run_cc(const CommandLine *line)
{
    List *jobs = find_jobs(line);
    // With --mpi, the work folder must be removed afterwards.
    if (list_count(jobs) == 0 && !line->options.uses_mpi)
        command_execute(remaining_command(line, jobs));
    int status = work_in_parallel(jobs, build_source);
    List *command = status == 0 ? remaining_command(line, jobs) : NULL;
    if (command)
        status = command_run(command, NULL);
    FOR_EACH (const Job, job, status == 0 ? jobs : NULL)
        job_print_notes(job);
    return status;
}
