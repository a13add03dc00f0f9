// `heddle cc`: builds each source that has regions, and hands everything else to the host compiler.
#include "driver/commands.h"

#include "driver/build.h"
#include "driver/installation.h"
#include "driver/mpi.h"
#include "driver/nvcc.h"
#include "driver/system.h"
#include "heddle_runtime.h"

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

// Standard input and pipes can be read only once.
static bool is_stream(const char *path)
{
    return g_str_equal(path, "-") ||
           (file_exists(path) &&
            (g_str_has_prefix(path, "/dev/") || !g_file_test(path, G_FILE_TEST_IS_REGULAR)));
}

// The host compiler cannot build a CUDA source in Heddle's place, so a stream is saved to a file.
static void save_stream(const CommandLine *line, Argument *input)
{
    const char *copy = arena_printf("%s/stream%d/%s", work_folder(), list_find(line->inputs, input),
                                    path_name(input->word));
    file_copy(g_str_equal(input->word, "-") ? "/dev/stdin" : input->word, copy);
    input->word = copy;
}

static List *find_jobs(const CommandLine *line)
{
    List *jobs = list_new();
    FOR_EACH (Argument, input, is_well_formed(line) ? line->inputs : NULL) {
        bool is_read_once = is_stream(input->word);
        if (input->language == LANGUAGE_CUDA && is_read_once)
            save_stream(line, input);
        else if (input->language == LANGUAGE_CUDA)
            file_require(input->word);
        if (input->language == LANGUAGE_CUDA ||
            (input->language != LANGUAGE_OTHER && !is_read_once && file_exists(input->word)))
            list_add(jobs, job_new(line, input));
    }
    return jobs;
}

// `heddle cc` compiles C++ too, so the objects that it is given may need that library.
static bool may_link_cxx(const CommandLine *line)
{
    FOR_EACH (const Argument, input, line->inputs)
        if (input->language == LANGUAGE_OTHER && !line->is_cxx_driver)
            return !g_getenv("HEDDLE_CC") && program_on_path("g++");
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
        bool is_built = job && job->source == argument && build_is_done(job);
        built_count += is_built;
        if (is_built && line->stage == STAGE_LINK)
            command_add(command, "-Xlinker", build_output(job), NULL);
        else if (!is_built && argument->role == ROLE_INPUT)
            add_input(argument, is_cxx, &language, command);
        else if (!is_built && (argument->role != ROLE_LANGUAGE || !list_count(line->inputs) ||
                               line->stage == STAGE_EARLY))
            argument_add(argument, command);
        if (job && job->source == argument) {
            build_silence_pragmas(job, command);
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
