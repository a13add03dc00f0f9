// Runs the host's preprocessor and heddle-translate on one source file.
#include "driver/job.h"

#include "driver/installation.h"
#include "driver/nvcc.h"
#include "driver/system.h"
#include "support/words.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_TRIES = 4
};

Job *job_new(const CommandLine *line, const Argument *source)
{
    Job *job = ARENA_NEW(Job);
    const char *folder = arena_printf("%s/%d", work_folder(), list_find(line->inputs, source));
    g_mkdir_with_parents(folder, 0777);
    *job = (Job){line, source, folder, NULL};
    return job;
}

const char *job_file(const Job *job, const char *name)
{
    return path_join(job->folder, name);
}

bool job_is_cxx(const Job *job)
{
    return job->source->language != LANGUAGE_C;
}

List *job_compiler(const Job *job)
{
    List *command = host_compiler(job_is_cxx(job));
    bool is_cuda = job->source->language == LANGUAGE_CUDA;
    list_add_all(command, is_cuda ? nvcc_source_flags() : NULL);
    command_line_add(job->line, ROLES_TO_COMPILE, command);
    if (!is_cuda && job->line->toolkit_headers)
        command_add(command, "-I", job->line->toolkit_headers, NULL);
    if (job->line->options.is_strict)
        list_add(command, "-ffp-contract=off");
    command_add(command, "-x", job_is_cxx(job) ? "c++" : "c", NULL);
    return command;
}

bool job_preprocess(Job *job)
{
    List *command = list_new();
    // These would change the form of the output, or leave files behind.
    FOR_EACH (const char, word, job_compiler(job))
        if (!word_is_among(word, "-P -C -CC -dM -dN -dU -fdirectives-only -fpch-preprocess") &&
            !g_str_has_prefix(word, "-save-temps"))
            list_add(command, word);
    if (job->source->language == LANGUAGE_CUDA)
        list_add(command, nvcc_device_macro(job->line));
    const char *output = job_file(job, JOB_PREPROCESSED);
    command_add(command, "-E", "-dD", "-dI", "-w", "-fno-working-directory", job->source->word,
                "-o", output, NULL);
    if (host_run(command, job_file(job, "errors")) != 0)
        return false;
    job->host = host_view_read((char *)arena_printf("%s", file_text(output)));
    return true;
}

const char *job_obstacle(const Job *job)
{
    static const char *const FLAGS[] = {
        "--coverage",        "-fprofile-arcs", "-ftest-coverage",     "-fprofile-generate",
        "-ffreestanding",    "-ftrapv",        "-frounding-math",     "-fsignaling-nans",
        "-fsso-struct",      "-mms-bitfields", "-mgeneral-regs-only", "-fsingle-precision-constant",
        "-fexec-charset",    "-fpreprocessed", "-traditional",        "-funsigned-bitfields",
        "-fsanitize=thread", "-emit-llvm"};
    for (size_t index = 0; index < G_N_ELEMENTS(FLAGS); index++)
        if (command_line_find(job->line, FLAGS[index]))
            return arena_printf("Heddle's kernels cannot honour %s", FLAGS[index]);
#ifdef __aarch64__
    const char *machine = "__aarch64__";
#else
    const char *machine = "__x86_64__";
#endif
    if (!host_view_macro(job->host, machine) || !host_view_macro(job->host, "__LP64__") ||
        !host_view_macro(job->host, "__linux__"))
        return "the program is built for another kind of machine than Heddle's runtime";
    const char *method = host_view_macro(job->host, "__FLT_EVAL_METHOD__");
    if (method && !word_is_among(method, "0 16"))
        return "the host compiler computes floats with extra precision";
    return NULL;
}

static void add_note(const Job *job, const char *note)
{
    const char *path = job_file(job, "warnings");
    file_write(path, arena_printf("%s%s\n", file_text(path), note), -1);
}

void job_print_notes(const Job *job)
{
    fputs(file_text(job_file(job, "warnings")), stderr);
    fputs(file_text(job_file(job, JOB_NOTES)), stderr);
}

static bool are_faults_fatal(void)
{
    const char *value = g_getenv("HEDDLE_FATAL");
    return value && *value && !g_str_equal(value, "0");
}

int job_give_up(const Job *job, const char *what, const char *details)
{
    remove(job_file(job, JOB_SPLICED));
    remove(job_file(job, JOB_NOTES));
    // A CUDA source has no original that the host compiler could build.
    if (are_faults_fatal() || job->source->language == LANGUAGE_CUDA) {
        fprintf(stderr, "%s%s:1:1: error: %s\n", file_text(details), job->source->word, what);
        return 1;
    }
    add_note(job, arena_printf("%s:1:1: warning: %s, so this file is not accelerated "
                               "(HEDDLE_FATAL=1 shows why)",
                               job->source->word, what));
    return 0;
}

static List *translator_command(const Job *job)
{
    GString *words = arena_string();
    FOR_EACH (const char, word, job->line->words)
        g_string_append_len(words, word, (gssize)strlen(word) + 1);
    file_write(job_file(job, JOB_WORDS), words->str, (gssize)words->len);
    List *command = list_of(installed_program("heddle-translate"));
    command_add(command, job->folder, arena_printf("%d", job->line->task),
                job->line->is_cxx_driver ? "c++" : "cc",
                arena_printf("%d", list_find(job->line->inputs, job->source)), NULL);
    if (g_getenv("HEDDLE_KEEP"))
        fprintf(stderr, "heddle: running %s\n", command_text(command));
    return command;
}

int job_translate(const Job *job)
{
    List *command = translator_command(job);
    const char *errors = job_file(job, "errors");
    for (int tries = 1;; tries++) {
        remove(job_file(job, JOB_SUSPECT));
        int status = command_run(command, errors);
        if (status == 0) {
            fputs(are_faults_fatal() ? file_text(errors) : "", stderr);
            return 0;
        }
        if (status == STATUS_USER_ERROR) {
            job_print_notes(job);
            return 1;
        }
        bool is_late = status == 128 + SIGXCPU;
        const char *suspect = file_text(job_file(job, JOB_SUSPECT));
        if (!*suspect || is_late || tries == MOST_TRIES || are_faults_fatal()) {
            const char *what = is_late ? "Heddle's analysis took too long" : "Heddle failed";
            if (*suspect)
                what = arena_printf("%s at line %ld", what, strtol(suspect, NULL, 10));
            return job_give_up(job, what, errors);
        }
        const char *refused = job_file(job, JOB_REFUSED);
        file_write(refused, arena_printf("%s%s", file_text(refused), suspect), -1);
        add_note(job,
                 arena_printf("%s:%ld:1: warning: Heddle failed on the loops here, so they may "
                              "not be accelerated (HEDDLE_FATAL=1 shows why)",
                              job->source->word, strtol(suspect, NULL, 10)));
    }
}

List *job_kernel_flags(const Job *job)
{
    List *flags = list_new();
    command_add(flags, "-O2", "-fopenmp", "-fPIC", "-fno-math-errno", "-fno-trapping-math",
                "-fno-strict-aliasing", "-w", "-Wno-psabi",
                job->line->options.is_strict ? "-ffp-contract=off" : "-ffp-contract=fast", NULL);
    FOR_EACH (const Argument, argument, job->line->arguments) {
        const char *word = argument->word;
        if (argument->role == ROLE_FLAG && !argument->operand &&
            !g_str_has_prefix(word, "-masm=") &&
            (g_str_has_prefix(word, "-m") || g_str_has_prefix(word, "-fsanitize") ||
             g_str_has_prefix(word, "-fno-sanitize") || g_str_has_prefix(word, "-fcf-protection") ||
             g_str_has_prefix(word, "--sysroot=") || g_str_equal(word, "-fwrapv")))
            list_add(flags, word);
    }
    // Tuned for some processors, gcc leaves a chain of multiply-adds unfused. Equal rows of a
    // matrix would then round differently in two kernels, and its zero pivot would be missed.
    list_add(flags, "--param=avoid-fma-max-bits=0");
    // gcc 12's loop vectoriser miscompiles a sum that takes a row's elements out of order. Kernels
    // bring their own vectors, and loops marked `omp simd` are still vectorised.
    command_add(flags, "-fno-tree-vectorize", "-ftree-slp-vectorize", NULL);
    // A masked vector access may start outside its array, in lanes that it does not touch.
    list_add(flags, "-fno-sanitize=bounds,object-size");
    // gcc 12 can rewrite a[4 * i] as an offset from address 0, and then drop the call of its
    // function.
    list_add(flags, "-fno-delete-null-pointer-checks");
    return flags;
}
