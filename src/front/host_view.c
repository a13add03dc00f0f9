// Needs the host preprocessor's output; gives its files, active lines, macros and pragmas.
#include "front/host_view.h"

#include "front/lexer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    HostView *view;
    HostFile *file;   // NULL before the first real file
    List *predefined; // Where macros go while `file` is NULL
    int line;
    int last_token_line;
} Scan;

static const char *whole_path(const char *path)
{
    return arena_adopt(g_canonicalize_filename(path, NULL), g_free);
}

const HostFile *host_view_file(const HostView *view, const char *path)
{
    const HostFile *file = g_hash_table_lookup(view->files_by_path, path);
    return file ? file : g_hash_table_lookup(view->files_by_path, whole_path(path));
}

const char *host_view_macro(const HostView *view, const char *name)
{
    const HostMacro *macro = g_hash_table_lookup(view->macros, name);
    if (!macro || macro->rest[0] == '(')
        return NULL;
    return macro->rest + strspn(macro->rest, " ");
}

static HostFile *file_named(HostView *view, const char *name, bool is_system)
{
    HostFile *file = (HostFile *)host_view_file(view, name);
    if (!file) {
        file = ARENA_NEW(HostFile);
        file->name = name;
        file->is_system = is_system;
        file->is_line_active = arena_adopt(g_byte_array_new(), (GDestroyNotify)g_byte_array_unref);
        file->pragmas = list_new();
        list_add(view->files, file);
        g_hash_table_insert(view->files_by_path, (void *)whole_path(name), file);
    }
    g_hash_table_insert(view->files_by_path, (void *)name, file);
    return file;
}

// # 12 "name" 1 3
static void read_marker(Scan *scan, char *text)
{
    char *open = strchr(text, '"');
    char *close = strrchr(text, '"');
    if (open == close)
        return;
    *close = '\0';
    const char *name = strchr(open, '\\') ? arena_adopt(g_strcompress(open + 1), g_free) : open + 1;
    HostFile *previous = scan->file;
    scan->line = (int)strtol(text + 2, NULL, 10);
    bool is_system = strchr(close + 1, '3') != NULL;
    if (g_str_equal(name, "<built-in>") || g_str_equal(name, "<command-line>") ||
        g_str_equal(name, "<command line>")) {
        scan->file = NULL;
        scan->predefined =
            g_str_equal(name, "<built-in>") ? scan->view->built_in : scan->view->command_line;
    } else {
        scan->file = file_named(scan->view, name, is_system);
    }
    if (scan->file != previous)
        scan->last_token_line = 0;
}

static void read_macro(Scan *scan, const char *text, bool is_definition)
{
    size_t length = strcspn(text, " (");
    char *name = memcpy(arena_allocate(length + 1), text, length);
    HostMacro *macro = ARENA_NEW(HostMacro);
    *macro = (HostMacro){name, is_definition ? text + length : NULL, scan->file};
    if (!scan->file)
        list_add(scan->predefined, macro);
    if (is_definition)
        g_hash_table_insert(scan->view->macros, name, macro);
}

static void read_pragma(Scan *scan, const char *text)
{
    HostPragma *pragma = ARENA_NEW(HostPragma);
    *pragma = (HostPragma){text, scan->line, scan->last_token_line != scan->line};
    list_add(scan->file->pragmas, pragma);
    scan->view->has_heddle_pragmas |= g_str_has_prefix(text, "heddle");
}

static void mark_active(Scan *scan)
{
    enum {
        MOST_LINES = 1 << 24
    };
    GByteArray *lines = scan->file->is_line_active;
    if (scan->line < 0 || scan->line >= MOST_LINES)
        return;
    while (lines->len <= (guint)scan->line)
        g_byte_array_append(lines, &(guint8){0}, 1);
    lines->data[scan->line] = 1;
}

static void read_code(HostView *view, const char *text)
{
    Lexer lexer = lexer_of(text);
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (token_is(token, "for"))
            view->has_loops = true;
        else if (token_is(token, "while"))
            view->has_loops |= !(lexer_accept(&lexer, "(") && lexer_accept(&lexer, "0") &&
                                 lexer_accept(&lexer, ")"));
        else if (token_is(token, "main"))
            view->mentions_main |= lexer_accept(&lexer, "(");
    }
}

static void read_line(Scan *scan, char *text)
{
    if (g_str_has_prefix(text, "# ")) {
        read_marker(scan, text);
        return;
    }
    if (g_str_has_prefix(text, "#define "))
        read_macro(scan, text + strlen("#define "), true);
    else if (g_str_has_prefix(text, "#undef "))
        read_macro(scan, text + strlen("#undef "), false);
    text += strspn(text, " \t");
    if (scan->file && !scan->file->is_system && *text) {
        mark_active(scan);
        if (g_str_has_prefix(text, "#pragma ")) {
            read_pragma(scan, text + strlen("#pragma "));
        } else if (*text != '#') {
            scan->last_token_line = scan->line;
            read_code(scan->view, text);
        }
    }
    scan->line++;
}

HostView *host_view_read(char *output)
{
    HostView *view = ARENA_NEW(HostView);
    view->files = list_new();
    view->files_by_path = table_new_by_name();
    view->built_in = list_new();
    view->command_line = list_new();
    view->macros = table_new_by_name();
    Scan scan = {.view = view, .predefined = view->built_in};
    for (char *line = output, *next; line; line = next) {
        next = strchr(line, '\n');
        if (next)
            *next++ = '\0';
        read_line(&scan, line);
    }
    return view;
}
