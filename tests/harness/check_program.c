// check-program: builds a test program with the host compiler and with Heddle, runs it on each
// target, and holds the results and the statistics against the original and the case's comments.
#include "judge.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_SKIPPED = 77
};

typedef struct {
    const char *name;
    const char *device; // For HEDDLE_DEVICE
    bool is_gpu;
} Target;

static const Target TARGETS[] = {
    {"cpu", "cpu", false},        {"auto", "auto", false},   {"opencl", "opencl", true},
    {"oclgrind", "opencl", true}, {"standin", "cuda", true}, {"gpu", "cuda", true},
};

static const char *const OPTIMISATION_NAMES[] = {
#define OPTIMISATION(name, summary) name,
#include "support/optimisations.def"
#undef OPTIMISATION
};

static char *heddle, *built_program, *target_names, *slow_names, *heddle_flags;
static gboolean is_thorough;
static char *scratch;

static const GOptionEntry OPTIONS[] = {
    {"heddle", 0, 0, G_OPTION_ARG_FILENAME, &heddle, "The compiler (default: $HEDDLE)", "FILE"},
    {"program", 0, 0, G_OPTION_ARG_FILENAME, &built_program, "Run this build of the case", "FILE"},
    {"targets", 0, 0, G_OPTION_ARG_STRING, &target_names,
     "Some of cpu,auto,opencl,oclgrind,standin,gpu", "LIST"},
    {"slow-targets", 0, 0, G_OPTION_ARG_STRING, &slow_names, "Those to skip if QUICK_TESTS is set",
     "LIST"},
    {"flags", 0, 0, G_OPTION_ARG_STRING, &heddle_flags, "More flags for Heddle", "TEXT"},
    {"thorough", 0, 0, G_OPTION_ARG_NONE, &is_thorough,
     "Instead, check --fp=strict, and turn off half of the optimisations", NULL},
    {0},
};

static void remove_scratch(void)
{
    GDir *folder = g_dir_open(scratch, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_remove(g_build_filename(scratch, name, NULL));
    g_rmdir(scratch);
}

// Takes the text out of a file in the scratch folder. One that is not there counts as empty.
static const char *take_file(const char *name)
{
    char *path = g_build_filename(scratch, name, NULL);
    char *text = "";
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        g_file_get_contents(path, &text, NULL, NULL);
    g_remove(path);
    return text;
}

typedef struct {
    char *output, *messages;
} Printed;

// Runs a command in the scratch folder. It must succeed.
static Printed run(GStrvBuilder *builder)
{
    char **command = g_strv_builder_end(builder);
    Printed printed;
    GError *error = NULL;
    int status;
    if (!g_spawn_sync(scratch, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &printed.output,
                      &printed.messages, &status, &error))
        fail("%s", error->message);
    if (!g_spawn_check_wait_status(status, &error))
        fail("%s\n%s\n%.4000s%.400s", error->message, g_strjoinv(" ", command), printed.messages,
             printed.output);
    return printed;
}

static void add_all(GStrvBuilder *command, const GPtrArray *words)
{
    for (guint i = 0; i < words->len; i++)
        g_strv_builder_add(command, words->pdata[i]);
}

static Printed compile(GStrvBuilder *command, const Case *test, const char *output)
{
    g_strv_builder_add(command, "-O2");
    add_all(command, test->flags);
    add_all(command, test->sources);
    g_strv_builder_add_many(command, "-lm", "-o", output, NULL);
    return run(command);
}

// A CUDA program checks itself.
static const char *expected_output(const Case *test)
{
    if (test->is_cuda)
        return "ok";
    Case plain = *test;
    plain.flags = g_ptr_array_new();
    for (guint i = 0; i < test->flags->len; i++)
        if (!g_str_has_prefix(test->flags->pdata[i], "--"))
            g_ptr_array_add(plain.flags, test->flags->pdata[i]);
    GStrvBuilder *command = g_strv_builder_new();
    g_strv_builder_add_many(command, test->is_cxx ? "c++" : "cc", "-ffp-contract=off", NULL);
    compile(command, &plain, "reference");
    g_strv_builder_add(command, "./reference");
    return run(command).output;
}

// `option` may be NULL. Returns the compiler's messages.
static const char *build(const Case *test, const char *option)
{
    GStrvBuilder *command = g_strv_builder_new();
    g_strv_builder_add_many(command, heddle, "cc", option, NULL);
    if (heddle_flags)
        g_strv_builder_addv(command, (const char **)g_strsplit(heddle_flags, " ", -1));
    return compile(command, test, "program").messages;
}

static const char *standin_folder(void)
{
    const char *folder = g_getenv("STANDIN_FOLDER");
    return folder ? folder : g_build_filename(g_path_get_dirname(heddle), "tests/standin", NULL);
}

// What this machine lacks for the target, or NULL.
static const char *missing_for(const Target *target)
{
    if (g_str_equal(target->name, "opencl"))
        return g_file_test("/etc/OpenCL/vendors/pocl.icd", G_FILE_TEST_EXISTS) ? NULL : "PoCL";
    if (g_str_equal(target->name, "oclgrind"))
        return g_find_program_in_path("oclgrind") ? NULL : "Oclgrind";
    if (g_str_equal(target->name, "gpu"))
        return g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS) ? NULL : "an NVIDIA GPU";
    if (g_str_equal(target->name, "standin")) {
        char *library = g_build_filename(standin_folder(), "libcuda.so.1", NULL);
        return g_file_test(library, G_FILE_TEST_EXISTS) ? NULL : "the CUDA toolkit";
    }
    return NULL;
}

// In a case's own list, "cuda" and "opencl" each stand for both ways of running that code.
static bool is_wanted(const Case *test, const Target *target)
{
    if (target_names &&
        !g_strv_contains((const char **)g_strsplit(target_names, ",", -1), target->name))
        return false;
    return !test->targets->len ||
           g_ptr_array_find_with_equal_func(test->targets, target->name, g_str_equal, NULL) ||
           g_ptr_array_find_with_equal_func(test->targets, target->device, g_str_equal, NULL);
}

static bool is_put_off(const Target *target)
{
    return slow_names && g_getenv("QUICK_TESTS") &&
           g_strv_contains((const char **)g_strsplit(slow_names, ",", -1), target->name);
}

static GPtrArray *choose_targets(const Case *test)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (const Target *target = TARGETS; target < TARGETS + G_N_ELEMENTS(TARGETS); target++) {
        if (!is_wanted(test, target))
            continue;
        if (is_put_off(target)) {
            printf("%s: skipped in a quick run\n", target->name);
            continue;
        }
        const char *missing = missing_for(target);
        if (missing)
            printf("%s: skipped, for want of %s\n", target->name, missing);
        else
            g_ptr_array_add(chosen, (void *)target);
    }
    return chosen;
}

static void add_gpu_settings(GStrvBuilder *command, const Case *test, const Target *target)
{
    int count = 1;
    for (guint i = 0; i < test->variables->len; i++)
        sscanf(test->variables->pdata[i], "HEDDLE_DEVICE_COUNT=%d", &count);
    GString *devices = g_string_new("POCL_DEVICES=pthread");
    for (int i = 1; i < count; i++)
        g_string_append(devices, " pthread");
    g_strv_builder_add_many(command, "HEDDLE_DEVICE_COUNT=1", devices->str,
                            g_strdup_printf("STANDIN_DEVICES=%d", count), NULL);
    add_all(command, test->variables);
    // Only with whole stacks can a sanitized program tell the stand-in's leaks from its own.
    if (g_str_equal(target->name, "standin"))
        g_strv_builder_add_many(command, g_strconcat("LD_LIBRARY_PATH=", standin_folder(), NULL),
                                "ASAN_OPTIONS=fast_unwind_on_malloc=0", NULL);
    if (g_str_equal(target->name, "oclgrind"))
        g_strv_builder_add_many(command, "oclgrind", "--data-races", "--max-errors", "3", "--log",
                                "oclgrind.log", NULL);
}

// Returns the statistics.
static const char *check_run(const Case *test, const Target *target, const char *want,
                             bool is_exact)
{
    printf("%s: ", target->name);
    fflush(stdout);
    gint64 start = g_get_monotonic_time();
    GStrvBuilder *command = g_strv_builder_new();
    g_strv_builder_add_many(command, "env", "HEDDLE_STATS=statistics.jsonl",
                            g_strconcat("HEDDLE_DEVICE=", target->device, NULL), NULL);
    if (target->is_gpu)
        add_gpu_settings(command, test, target);
    g_strv_builder_add(command, built_program ? built_program : "./program");
    const char *got = run(command).output;
    const char *complaints = take_file("oclgrind.log");
    if (*complaints)
        fail("%s", complaints);
    judge_output(got, want, is_exact);
    printf("same output (%.1f s)\n", (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    return take_file("statistics.jsonl");
}

static void check_default_build(const Case *test, const GPtrArray *targets, const char *want)
{
    if (!built_program) {
        bool has_remarks = case_has_mark(test, MARK_REMARK);
        judge_remarks(test, build(test, has_remarks ? "--remarks" : NULL));
    }
    for (guint i = 0; i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        const char *statistics = check_run(test, target, want, false);
        if (!g_str_equal(target->device, "auto"))
            judge_statistics(test, statistics, target->device);
    }
}

static void check_strict(const Case *test, const char *want)
{
    printf("with --fp=strict\n");
    build(test, "--fp=strict");
    check_run(test, &TARGETS[0], want, true);
}

// Without an optimisation a loop may stay as it was, so only the results count.
static void check_without(const char *names, const Case *test, const GPtrArray *targets,
                          const char *want)
{
    const char *option = g_strconcat("--disable=", names, NULL);
    printf("with %s\n", option);
    build(test, option);
    for (guint i = 0; i < targets->len; i++)
        check_run(test, targets->pdata[i], want, false);
}

// Each case has its own half, so that over all cases any few optimisations are off together.
static const char *half_of_optimisations(const Case *test)
{
    GRand *random = g_rand_new_with_seed(g_str_hash(g_path_get_basename(test->sources->pdata[0])));
    GStrvBuilder *names = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(OPTIMISATION_NAMES); i++)
        if (g_rand_boolean(random))
            g_strv_builder_add(names, OPTIMISATION_NAMES[i]);
    return g_strjoinv(",", g_strv_builder_end(names));
}

static const char *read_options(int count, char **arguments)
{
    GOptionContext *context = g_option_context_new("CASE");
    g_option_context_add_main_entries(context, OPTIONS, NULL);
    GError *error = NULL;
    if (!g_option_context_parse(context, &count, &arguments, &error))
        fail("%s", error->message);
    if (count != 2)
        fail("%s", g_option_context_get_help(context, true, NULL));
    const char *fallback = g_getenv("HEDDLE") ? g_getenv("HEDDLE") : "build/heddle";
    heddle = g_canonicalize_filename(heddle ? heddle : fallback, NULL);
    if (built_program)
        built_program = g_canonicalize_filename(built_program, NULL);
    return arguments[1];
}

// The developer's own settings must not reach the programs.
static void clear_environment(void)
{
    static const char *const KEPT[] = {"HEDDLE_CC", "HEDDLE_CXX", "HEDDLE_KEEP", NULL};
    for (char **name = g_listenv(); *name; name++)
        if (g_str_has_prefix(*name, "HEDDLE_") && !g_strv_contains(KEPT, *name))
            g_unsetenv(*name);
    g_setenv("HEDDLE_FATAL", "1", true);
}

int main(int count, char **arguments)
{
    Case *test = case_read(read_options(count, arguments));
    GPtrArray *targets = choose_targets(test);
    if (!targets->len)
        return EXIT_SKIPPED;
    clear_environment();
    GError *error = NULL;
    scratch = g_dir_make_tmp("heddle-test-XXXXXX", &error);
    if (!scratch)
        fail("%s", error->message);
    atexit(remove_scratch);

    const char *want = expected_output(test);
    if (is_thorough) {
        if (!test->is_strict)
            check_strict(test, want);
        check_without(half_of_optimisations(test), test, targets, want);
        return EXIT_SUCCESS;
    }
    check_default_build(test, targets, want);
    if (built_program)
        return EXIT_SUCCESS;
    if (test->is_strict)
        check_strict(test, want);
    for (guint i = 0; i < test->disabled->len; i++)
        check_without(test->disabled->pdata[i], test, targets, want);
    return EXIT_SUCCESS;
}
