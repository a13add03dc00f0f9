// Needs a statement's cursor; gives its bytes in the main file and the pragmas that stand before
// it.
//
// Statements are placed in the order of the text, and each takes the pragmas that no earlier one
// did.
#include "front/reader.h"

void placement_enter(Reader *reader, CXCursor body)
{
    const List *pragmas = reader->file ? reader->file->pragmas : NULL;
    int begin = cursor_span(reader->file, body).begin;
    int low = 0;
    for (int high = list_count(pragmas); low < high;) {
        int middle = (low + high) / 2;
        if (((const PlacedPragma *)list_at(pragmas, middle))->offset <= begin)
            low = middle + 1;
        else
            high = middle;
    }
    reader->next_pragma = low;
}

void placement_skip(Reader *reader, int offset)
{
    const List *pragmas = reader->file ? reader->file->pragmas : NULL;
    while (reader->next_pragma < list_count(pragmas) &&
           ((const PlacedPragma *)list_at(pragmas, reader->next_pragma))->offset < offset)
        reader->next_pragma++;
}

// Moves the pragmas up to `offset` to the source, and gives where the first of them begins.
static int take_pragmas(Reader *reader, Source *source, int offset)
{
    const List *pragmas = reader->file ? reader->file->pragmas : NULL;
    int begin = offset;
    for (; reader->next_pragma < list_count(pragmas); reader->next_pragma++) {
        const PlacedPragma *placed = list_at(pragmas, reader->next_pragma);
        if (placed->offset > offset)
            break;
        Pragma *pragma = read_pragma(reader, placed);
        if (!pragma)
            continue;
        if (!source->pragmas)
            source->pragmas = list_new();
        list_add(source->pragmas, pragma);
        begin = MIN(begin, placed->offset);
    }
    return begin;
}

static void mark_scop(Reader *reader, Source *source)
{
    const PlacedPragma *last =
        reader->next_pragma ? list_at(reader->file->pragmas, reader->next_pragma - 1) : NULL;
    if (!last || !last->is_in_scop)
        return;
    Pragma *pragma = ARENA_NEW(Pragma);
    *pragma = (Pragma){.kind = PRAGMA_SCOP, .location = source->location, .text = "scop"};
    if (!source->pragmas)
        source->pragmas = list_new();
    list_add(source->pragmas, pragma);
}

// libclang leaves the semicolon out of a statement that ends in an expression.
static bool lacks_semicolon(CXCursor cursor)
{
    Cursors children;
    switch (cursor.kind) {
    case CXCursor_CompoundStmt:
    case CXCursor_DeclStmt:
    case CXCursor_NullStmt:
    case CXCursor_CXXTryStmt:
        return false;
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_IfStmt:
    case CXCursor_SwitchStmt:
    case CXCursor_CXXForRangeStmt:
    case CXCursor_LabelStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
    case CXCursor_UnexposedStmt:
        children = cursor_children(cursor);
        return !children.count || lacks_semicolon(children.at[children.count - 1]);
    default:
        return true;
    }
}

static bool ends_in_macro(const File *file, Span span)
{
    Lexer lexer = lexer_over(file->text, span.begin, span.end);
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token.kind == TOKEN_WORD &&
            GPOINTER_TO_INT(g_hash_table_lookup(file->macro_ends, GINT_TO_POINTER(token.begin))) ==
                span.end)
            return true;
    return false;
}

static int statement_end(const File *file, CXCursor cursor, Span span, int limit)
{
    if (!lacks_semicolon(cursor))
        return span.end;
    Lexer rest = lexer_over(file->text, span.end, file->length);
    Token next = lexer_next(&rest);
    if (token_is(next, ";") && next.end <= limit)
        return next.end;
    bool may_end_later = token_is(next, "(") || token_is(next, "#");
    return !may_end_later && ends_in_macro(file, span) ? span.end : -1;
}

static Source *source_new(Reader *reader, CXSourceLocation location)
{
    return source_unplaced(location_of(reader, location), reader->function_doubt);
}

Source *place_statement(Reader *reader, CXCursor cursor, Span room)
{
    Source *source = source_new(reader, clang_getRangeStart(clang_getCursorExtent(cursor)));
    Span span = cursor_span(reader->file, cursor);
    if (span.begin < 0) {
        const File *included = cursor_file(reader, cursor);
        if (included && list_count(included->pragmas) && !source->doubt)
            source->doubt = "it comes from a file with pragmas that is included inside a function";
        return source;
    }
    int begin = take_pragmas(reader, source, span.begin);
    mark_scop(reader, source);
    if (!reader->file->is_main || begin < room.begin || span.end > room.end)
        return source;
    source->end = statement_end(reader->file, cursor, span, room.end);
    source->begin = source->end < 0 ? -1 : begin;
    source->whole_begin = source->begin;
    source->whole_end = source->end;
    return source;
}

Source *place_block_end(Reader *reader, CXCursor block)
{
    Source *source = source_new(reader, clang_getRangeEnd(clang_getCursorExtent(block)));
    take_pragmas(reader, source, cursor_span(reader->file, block).end - 1);
    return source->pragmas ? source : NULL;
}

List *statement_header_parts(Reader *reader, CXCursor cursor)
{
    CXFile handle;
    unsigned offset;
    clang_getSpellingLocation(clang_getRangeStart(clang_getCursorExtent(cursor)), &handle, NULL,
                              NULL, &offset);
    const File *file = file_of(reader, handle);
    if (!file || !file->text)
        return NULL;
    Lexer lexer = lexer_over(file->text, (int)offset, file->length);
    lexer_next(&lexer);
    lexer_accept(&lexer, "constexpr");
    if (!lexer_accept(&lexer, "("))
        return NULL;
    List *parts = list_new();
    do
        list_add(parts, lexer_take_until(&lexer, ";)"));
    while (lexer_accept(&lexer, ";"));
    return parts;
}
