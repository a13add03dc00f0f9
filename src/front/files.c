// Needs a parsed unit; gives each file's text, directives, macro uses and placed pragmas.
//
// Pragmas are taken from the host's view, which has exactly the active ones, with _Pragma and
// continuation lines resolved. It only knows their lines, so their offsets are found here.
#include "front/reader.h"

File *file_of(Reader *reader, CXFile handle)
{
    if (!handle)
        return NULL;
    File *file = g_hash_table_lookup(reader->files_by_handle, handle);
    FOR_EACH (File, known, file ? NULL : reader->files)
        if (clang_File_isEqual(known->handle, handle))
            file = known;
    if (!file) {
        size_t length = 0;
        file = ARENA_NEW(File);
        file->handle = handle;
        file->name = take_string(clang_getFileName(handle));
        file->text = clang_getFileContents(reader->clang, handle, &length);
        file->length = (int)length;
        file->macro_ends = table_new();
        file->pragmas = list_new();
        file->skipped = list_new();
        file->doubted = list_new();
        list_add(reader->files, file);
    }
    g_hash_table_insert(reader->files_by_handle, handle, file);
    return file;
}

File *cursor_file(Reader *reader, CXCursor cursor)
{
    CXFile handle;
    clang_getExpansionLocation(clang_getCursorLocation(cursor), &handle, NULL, NULL, NULL);
    return file_of(reader, handle);
}

static int offset_in(const File *file, CXSourceLocation location)
{
    CXFile handle;
    unsigned offset;
    clang_getExpansionLocation(location, &handle, NULL, NULL, &offset);
    return file && clang_File_isEqual(handle, file->handle) ? (int)offset : -1;
}

Span cursor_span(const File *file, CXCursor cursor)
{
    CXSourceRange extent = clang_getCursorExtent(cursor);
    CXSourceLocation end = clang_getRangeEnd(extent);
    Span span = {offset_in(file, clang_getRangeStart(extent)), offset_in(file, end)};
    if (span.begin < 0 || span.end < 0)
        return (Span){-1, -1};
    // An end inside a macro's argument is reported at the macro's name.
    unsigned spelled;
    clang_getSpellingLocation(end, NULL, NULL, NULL, &spelled);
    if ((int)spelled != span.end) {
        void *macro_end = g_hash_table_lookup(file->macro_ends, GINT_TO_POINTER(span.end));
        span.end = MAX(span.end + 1, GPOINTER_TO_INT(macro_end));
    }
    return span;
}

Location file_location(Reader *reader, const File *file, int offset)
{
    return location_of(reader, clang_getLocationForOffset(reader->clang, file->handle, offset));
}

void files_note_macro_use(Reader *reader, CXCursor use)
{
    File *file = cursor_file(reader, use);
    if (!file || file->is_system)
        return;
    CXSourceRange extent = clang_getCursorExtent(use);
    g_hash_table_insert(file->macro_ends,
                        GINT_TO_POINTER(offset_in(file, clang_getRangeStart(extent))),
                        GINT_TO_POINTER(offset_in(file, clang_getRangeEnd(extent))));
}

static void note_inclusion(CXFile handle, CXSourceLocation *stack, unsigned depth, void *context)
{
    (void)stack;
    Reader *reader = context;
    File *file = file_of(reader, handle);
    file->is_main |= depth == 0;
    if (file->inclusions++ > 0)
        return;
    CXSourceLocation start = clang_getLocationForOffset(reader->clang, handle, 0);
    file->is_system = !file->is_main && clang_Location_isInSystemHeader(start);
    if (!file->is_system)
        file->directives = lexer_find_directives(file->text, file->length);
}

static void read_skipped_text(Reader *reader)
{
    CXSourceRangeList *ranges = clang_getAllSkippedRanges(reader->clang);
    for (unsigned index = 0; index < ranges->count; index++) {
        CXFile handle;
        CXSourceLocation start = clang_getRangeStart(ranges->ranges[index]);
        clang_getExpansionLocation(start, &handle, NULL, NULL, NULL);
        File *file = file_of(reader, handle);
        if (!file || file->is_system)
            continue;
        Span span = {offset_in(file, start),
                     offset_in(file, clang_getRangeEnd(ranges->ranges[index]))};
        list_add(file->skipped, arena_copy(&span, sizeof span));
    }
    clang_disposeSourceRangeList(ranges);
}

static int line_start(Reader *reader, const File *file, int line)
{
    int offset = offset_in(file, clang_getLocation(reader->clang, file->handle, line, 1));
    return offset < 0 ? file->length : offset;
}

// Where the `ordinal`-th _Pragma is written out in the text, or -1.
static int find_pragma_operator(Lexer lexer, int ordinal)
{
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token_is(token, "_Pragma") && ordinal-- == 0)
            return token.begin;
    return -1;
}

static void add_pragma(File *file, const char *text, int offset, bool is_misplaced)
{
    const PlacedPragma *last = list_count(file->pragmas) ? list_last(file->pragmas) : NULL;
    Token first = lexer_peek(&(Lexer){text, 0, (int)strlen(text)});
    PlacedPragma *pragma = ARENA_NEW(PlacedPragma);
    *pragma = (PlacedPragma){text, offset, is_misplaced, last && last->is_in_scop};
    if (token_is(first, "scop") || token_is(first, "endscop"))
        pragma->is_in_scop = token_is(first, "scop");
    list_add(file->pragmas, pragma);
}

static int compare_pragmas(const void *left, const void *right)
{
    return (*(PlacedPragma *const *)left)->offset - (*(PlacedPragma *const *)right)->offset;
}

static void place_pragmas(Reader *reader, File *file)
{
    const HostFile *host = host_view_file(reader->request->host, file->name);
    int previous_line = 0;
    int ordinal = 0;
    FOR_EACH (const HostPragma, pragma, host ? host->pragmas : NULL) {
        ordinal = pragma->line == previous_line ? ordinal + 1 : 0;
        previous_line = pragma->line;
        if (g_str_has_prefix(pragma->text, "weak") || strstr(pragma->text, "threadprivate"))
            list_add(reader->naming_pragmas, pragma->text);
        if (g_str_has_prefix(pragma->text, "STDC FENV_ACCESS ON"))
            reader->doubt = "the file asks for access to the floating-point environment";
        int begin = line_start(reader, file, pragma->line);
        Lexer line = lexer_over(file->text, begin, line_start(reader, file, pragma->line + 1));
        int written = find_pragma_operator(line, ordinal);
        if (pragma->starts_line) {
            add_pragma(file, pragma->text, lexer_peek(&line).begin, false);
        } else if (written >= 0) {
            add_pragma(file, pragma->text, written, false);
        } else {
            add_pragma(file, pragma->text, lexer_peek(&line).begin, true);
            add_pragma(file, pragma->text, line.end - 1, true);
        }
    }
    g_ptr_array_sort(file->pragmas, compare_pragmas);
}

void files_read(Reader *reader)
{
    clang_getInclusions(reader->clang, note_inclusion, reader);
    read_skipped_text(reader);
    FOR_EACH (File, file, reader->files)
        if (!file->is_system)
            place_pragmas(reader, file);
}
