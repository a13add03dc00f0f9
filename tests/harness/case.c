// Reads a test program's sources, and gives what their comments ask for.
#include "case.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED: %s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    exit(EXIT_FAILURE);
}

// What follows `opening` in the line, up to the end of the comment, or NULL.
static char *comment_after(const char *line, const char *opening)
{
    const char *start = strstr(line, opening);
    if (!start)
        return NULL;
    start += strlen(opening);
    const char *end = strstr(start, "*/");
    return g_strstrip(end ? g_strndup(start, end - start) : g_strdup(start));
}

static void add_words(GPtrArray *words, const char *text)
{
    if (!text)
        return;
    for (char **word = g_strsplit(text, " ", -1); *word; word++)
        if (**word)
            g_ptr_array_add(words, *word);
}

static void add_limit(Case *test, const char *text, const char *place)
{
    if (!g_regex_match_simple("^\\w+ [<>]= \\d+$", text, 0, 0))
        fail("cannot read the limit '%s'", text);
    char **parts = g_strsplit(text, " ", 3);
    Limit limit = {parts[0], parts[1][0] == '<', g_ascii_strtoll(parts[2], NULL, 10), place};
    g_array_append_val(test->limits, limit);
}

static void add_mark(Case *test, MarkKind kind, const char *name, int line, char *text)
{
    if (!text)
        return;
    Mark mark = {kind, g_strdup_printf("%s:%d", name, line), text};
    g_array_append_val(test->marks, mark);
}

static void read_line(Case *test, const char *name, int number, const char *line)
{
    add_mark(test, MARK_ACCELERATED, name, number, comment_after(line, "/* accelerated */"));
    add_mark(test, MARK_ORIGINAL, name, number, comment_after(line, "/* original */"));
    add_mark(test, MARK_REMARK, name, number, comment_after(line, "/* remark:"));
    add_words(test->flags, comment_after(line, "// flags:"));
    add_words(test->variables, comment_after(line, "// env:"));
    add_words(test->disabled, comment_after(line, "// disable:"));
    add_words(test->targets, comment_after(line, "// targets:"));
    const char *limit = comment_after(line, "// limit:");
    bool is_marked = strstr(line, "/* accelerated */") != NULL;
    if (limit)
        add_limit(test, limit, is_marked ? g_strdup_printf("%s:%d", name, number) : NULL);
    test->limits_cpu |= g_strcmp0(comment_after(line, "// limits hold on the CPU"), "") == 0;
    test->is_strict |= g_strcmp0(comment_after(line, "// strict"), "") == 0;
}

static void read_source(Case *test, char *path)
{
    bool is_cxx = g_str_has_suffix(path, ".cpp");
    bool is_cuda = g_str_has_suffix(path, ".cu");
    if (!is_cxx && !is_cuda && !g_str_has_suffix(path, ".c"))
        return;
    char *text;
    GError *error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        fail("%s", error->message);
    test->is_cxx |= is_cxx;
    test->is_cuda |= is_cuda;
    g_ptr_array_add(test->sources, path);
    const char *name = g_path_get_basename(path);
    char **lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++)
        read_line(test, name, i + 1, lines[i]);
}

Case *case_read(const char *path)
{
    Case *test = g_new(Case, 1);
    *test = (Case){
        .sources = g_ptr_array_new(),
        .flags = g_ptr_array_new(),
        .variables = g_ptr_array_new(),
        .disabled = g_ptr_array_new(),
        .targets = g_ptr_array_new(),
        .marks = g_array_new(false, false, sizeof(Mark)),
        .limits = g_array_new(false, false, sizeof(Limit)),
    };
    char *absolute = g_canonicalize_filename(path, NULL);
    GDir *folder = g_dir_open(absolute, 0, NULL);
    if (folder) {
        for (const char *name; (name = g_dir_read_name(folder));)
            read_source(test, g_build_filename(absolute, name, NULL));
        g_dir_close(folder);
    } else {
        read_source(test, absolute);
    }
    if (!test->sources->len)
        fail("%s is no program", path);
    if (test->limits->len && !case_has_mark(test, MARK_ACCELERATED))
        fail("a limit needs a marked line");
    return test;
}

bool case_has_mark(const Case *test, MarkKind kind)
{
    for (guint i = 0; i < test->marks->len; i++)
        if (g_array_index(test->marks, Mark, i).kind == kind)
            return true;
    return false;
}
