// `heddle emit`: writes a folder with the sources, the runtime and a Makefile.
//
// The user's files keep their places relative to one another, so their includes work as they are.
#include "driver/commands.h"

#include "driver/installation.h"
#include "driver/system.h"
#include "heddle_runtime.h"
#include "support/words.h"

#include <string.h>

typedef struct {
    const CommandLine *line;
    List *originals;  // The user's sources and headers, by absolute path
    const char *root; // The deepest folder that holds them all, with its final slash
    GString *rules, *objects;
} Export;

static const char *lexical_path(const char *path)
{
    return arena_adopt(g_canonicalize_filename(path, NULL), g_free);
}

static void find_originals(Export *export, const List *jobs)
{
    FOR_EACH (const Job, job, jobs)
        FOR_EACH (const HostFile, file, job->host->files)
            if (!file->is_system && g_file_test(file->name, G_FILE_TEST_IS_REGULAR))
                list_add(export->originals, lexical_path(file->name));
    export->root = path_folder(list_at(export->originals, 0));
    FOR_EACH (const char, path, export->originals)
        while (!g_str_has_prefix(path, export->root))
            export->root =
                path_folder(arena_printf("%.*s", (int)strlen(export->root) - 1, export->root));
}

// Where a file or folder of the user's lies in the export; NULL if it is outside.
static const char *inside(const Export *export, const char *path)
{
    const char *whole = lexical_path(path);
    if (g_str_equal(arena_printf("%s/", whole), export->root))
        return ".";
    return g_str_has_prefix(whole, export->root) ? whole + strlen(export->root) : NULL;
}

static const char *destination(const Export *export, const char *name)
{
    const char *path = path_join(export->line->output, name);
    FOR_EACH (const char, original, export->originals)
        if (files_are_same(original, path))
            fail("writing %s would overwrite a source; name another folder with -o", path);
    return path;
}

// Quoted for the shell and then for make.
static const char *recipe_text(const List *words)
{
    GString *text = g_string_append(arena_string(), command_text(words));
    if (strchr(text->str, '\n'))
        fail("a Makefile cannot hold a flag or file name with a line break");
    g_string_replace(text, "$", "$$", 0);
    return text->str;
}

static List *source_flags(const Export *export, const Job *job)
{
    List *flags = list_new();
    FOR_EACH (const Argument, argument, export->line->arguments) {
        const char *word = argument->word;
        if (g_str_has_prefix(word, "-I") || word_is_among(word, "-iquote -include -imacros")) {
            const char *path = argument->operand ? argument->operand : word + 2;
            const char *moved = inside(export, path);
            command_add(flags, argument->operand ? word : "-I", moved ? moved : path, NULL);
        } else if (argument->role & ROLES_TO_COMPILE) {
            argument_add(argument, flags);
        }
    }
    if (export->line->options.is_strict)
        list_add(flags, "-ffp-contract=off");
    command_add(flags, "-idirafter", "heddle_runtime", "-x", job_is_cxx(job) ? "c++" : "c", NULL);
    return flags;
}

// make cannot name every file, so an unusual name is built every time.
static void add_rule(Export *export, const char *compiler, List *flags, const char *source)
{
    char *object = arena_printf("%s.o", path_without_suffix(source));
    g_strcanon(object, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".", '_');
    while (word_is_among(object, export->objects->str))
        object = arena_printf("_%s", object);
    bool is_plain = g_regex_match_simple("^[-\\w./+]+$", source, 0, 0);
    command_add(flags, "-c", source[0] == '-' ? path_join(".", source) : source, NULL);
    g_string_append_printf(export->objects, " %s", object);
    g_string_append_printf(export->rules, "\n%s: %s\n\t%s %s -o $@\n", object,
                           is_plain ? source : "always", compiler, recipe_text(flags));
}

static void export_job(Export *export, const Job *job)
{
    const char *source = inside(export, job->source->word);
    add_rule(export, job_is_cxx(job) ? "$(CXX) $(CXXFLAGS)" : "$(CC) $(CFLAGS)",
             source_flags(export, job), source);
    if (!file_exists(job_file(job, JOB_SPLICED)))
        return;
    file_copy(job_file(job, JOB_SPLICED), destination(export, source));
    static const char *const GENERATED[] = {JOB_KERNELS, JOB_OPENCL, JOB_CUDA};
    for (size_t index = 0; index < G_N_ELEMENTS(GENERATED); index++) {
        const char *name = arena_printf("%s_%s", path_without_suffix(source), GENERATED[index]);
        if (file_exists(job_file(job, GENERATED[index])))
            file_copy(job_file(job, GENERATED[index]), destination(export, name));
    }
    List *flags = job_kernel_flags(job);
    list_add(flags, "-Iheddle_runtime");
    add_rule(export, "$(CC)", flags,
             arena_printf("%s_%s", path_without_suffix(source), JOB_KERNELS));
}

static void export_runtime(const Export *export, const char *folder)
{
    const char *from = path_join(installed_runtime_sources(), folder);
    const char *to = path_join("heddle_runtime", folder);
    FOR_EACH (const char, name, folder_list(from))
        if (g_str_has_suffix(name, ".c") || g_str_has_suffix(name, ".h"))
            file_copy(path_join(from, name), destination(export, path_join(to, name)));
}

static void write_makefile(const Export *export, const List *jobs)
{
    bool has_cxx = false;
    bool has_main = false;
    FOR_EACH (const Job, job, jobs) {
        has_cxx |= job_is_cxx(job);
        has_main |= job->host->mentions_main;
    }
    List *link_flags = list_new();
    command_line_add(export->line, ROLE_LINK, link_flags);
    list_add(link_flags, "-Wl,--export-dynamic-symbol=" HEDDLE_STATE_NAME);
    const char *text = arena_printf(
        "# Written by `heddle emit --target=%s`. It needs a C compiler with OpenMP, and not "
        "Heddle.\n"
        "CFLAGS ?= -O2\nCXXFLAGS ?= -O2\n"
        "OBJECTS =%s\n"
        "RUNTIME = $(patsubst %%.c,%%.o,$(wildcard heddle_runtime/*.c))\n\n"
        "all: %s\n\n"
        "program: $(OBJECTS) $(RUNTIME)\n\t%s $(LDFLAGS) $^ %s -fopenmp -lm -ldl -o $@\n\n"
        "# Link it with -fopenmp -lm.\n"
        "library.a: $(OBJECTS) $(RUNTIME)\n\t$(AR) rcs $@ $^\n%s\n"
        "heddle_runtime/%%.o: heddle_runtime/%%.c\n\t$(CC) -O2 -fPIC -fopenmp -c $< -o $@\n\n"
        "clean:\n\trm -f program library.a $(OBJECTS) $(RUNTIME)\n\n"
        ".PHONY: all always clean\n",
        export->line->target, export->objects->str, has_main ? "program" : "library.a",
        has_cxx ? "$(CXX)" : "$(CC)", recipe_text(link_flags), export->rules->str);
    file_write(destination(export, "Makefile"), text, -1);
}

int run_emit(const CommandLine *line)
{
    if (!line->target)
        fail("emit needs --target=cpu, --target=opencl or --target=cuda");
    if (!line->output)
        fail("emit needs -o and the folder to write");
    const char *makefile = file_text(path_join(line->output, "Makefile"));
    if (*makefile && !g_str_has_prefix(makefile, "# Written by `heddle emit"))
        fail("%s holds a Makefile that Heddle did not write; name another folder", line->output);
    List *jobs = translate_sources(line);
    Export export = {line, list_new(), NULL, arena_string(), arena_string()};
    find_originals(&export, jobs);
    FOR_EACH (const char, original, export.originals)
        destination(&export, inside(&export, original));
    FOR_EACH (const char, original, export.originals)
        file_copy(original, destination(&export, inside(&export, original)));
    FOR_EACH (const Job, job, jobs)
        export_job(&export, job);
    export_runtime(&export, "");
    export_runtime(&export, "heddle");
    write_makefile(&export, jobs);
    return 0;
}
