// Needs libclang's and the host's views of a file; says which functions may differ between them.
//
// Doubt starts at each branch of an #if that only one of the two took, at each error of libclang's
// and at each macro that names a compiler. It spreads by name, through macros and declarations.
#include "front/reader.h"

static const char OTHER_CODE[] = "it depends on which compiler reads it";

// A macro or a declaration: if its text is in doubt, then so are its names.
typedef struct {
    File *file;
    Span span;
    const char *macro;
    CXCursor declaration;
    bool is_doubted;
} Definition;

typedef struct {
    Span span;
    const char *reason;
} Doubt;

static void doubt_span(File *file, Span span, const char *reason)
{
    Doubt doubt = {span, reason};
    list_add(file->doubted, arena_copy(&doubt, sizeof doubt));
}

static void doubt_name(Reader *reader, const char *name, const char *reason)
{
    if (*name)
        g_hash_table_insert(reader->doubted_names, (void *)name, (void *)reason);
}

static bool mentions_any(Lexer lexer, const char *words)
{
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token.kind == TOKEN_WORD && word_is_among(token_text(token), words))
            return true;
    return false;
}

// Whether a macro, given from just after its name, leaves every value and layout alone.
static bool is_harmless_macro(Lexer lexer)
{
    bool has_parameters = lexer.position < lexer.end && lexer.text[lexer.position] == '(';
    if (has_parameters) {
        lexer_next(&lexer);
        lexer_take_until(&lexer, ")");
        lexer_next(&lexer);
    }
    if (mentions_any(lexer,
                     "vector_size __vector_size__ ext_vector_type mode __mode__ packed "
                     "__packed__ pack aligned __aligned__ cleanup __cleanup__ weak __weak__"))
        return false;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (!word_is_among(token_text(token),
                           "__attribute__ _Pragma inline __inline __inline__ restrict __restrict "
                           "__restrict__ extern _Noreturn __extension__"))
            return false;
        if (lexer_accept(&lexer, "(")) {
            lexer_take_until(&lexer, ")");
            lexer_next(&lexer);
        }
    }
    return true;
}

static bool host_took(Reader *reader, const File *file, Span span)
{
    Location first = file_location(reader, file, span.begin);
    Location last = file_location(reader, file, span.end);
    const HostFile *host = host_view_file(reader->request->host, first.file);
    const GByteArray *lines = host ? host->is_line_active : NULL;
    for (int line = first.line + 1; lines && line < last.line && line < (int)lines->len; line++)
        if (lines->data[line])
            return true;
    return false;
}

static bool clang_took(const File *file, Span span)
{
    int times = file->inclusions;
    FOR_EACH (const Span, skipped, file->skipped)
        times -= skipped->begin <= span.begin && span.end <= skipped->end;
    return times > 0;
}

// A branch of an #if, with what stands directly in it.
typedef struct {
    int begin;
    bool has_code;
    List *directives;
} Branch;

static void compare_branch(Reader *reader, File *file, const Branch *branch, int end)
{
    Span span = {branch->begin, end};
    if ((!branch->has_code && !list_count(branch->directives)) ||
        host_took(reader, file, span) == clang_took(file, span))
        return;
    if (branch->has_code)
        doubt_span(file, span, OTHER_CODE);
    FOR_EACH (const Directive, directive, branch->directives) {
        Lexer lexer = lexer_over(file->text, directive->operands, directive->end);
        Token first = lexer_next(&lexer);
        if (g_str_equal(directive->name, "undef") ||
            (g_str_equal(directive->name, "define") && !is_harmless_macro(lexer)))
            doubt_name(reader, token_text(first), OTHER_CODE);
        else if (g_str_equal(directive->name, "pragma") && token_is(first, "pack"))
            reader->doubt = OTHER_CODE;
        else if (g_str_has_prefix(directive->name, "include"))
            doubt_span(file, (Span){directive->begin, directive->end}, OTHER_CODE);
    }
}

static void compare_branches(Reader *reader, File *file)
{
    List *open = list_new();
    bool renumbers = false;
    FOR_EACH (const Directive, directive, file->directives) {
        Branch *branch = list_count(open) ? list_last(open) : NULL;
        bool continues = word_is_among(directive->name, "elif elifdef elifndef else");
        if (branch)
            branch->has_code |= directive->follows_code;
        if (branch && (continues || g_str_equal(directive->name, "endif"))) {
            compare_branch(reader, file, branch, directive->begin);
            g_ptr_array_remove_index(open, open->len - 1);
        } else if (branch && word_is_among(directive->name, "define undef include pragma")) {
            list_add(branch->directives, directive);
        }
        if (continues || word_is_among(directive->name, "if ifdef ifndef")) {
            Branch next = {directive->end, false, list_new()};
            list_add(open, arena_copy(&next, sizeof next));
        }
        renumbers |= g_str_equal(directive->name, "line");
    }
    if (renumbers && mentions_any(lexer_over(file->text, 0, file->length), "pragma _Pragma"))
        reader->doubt = "#line directives hide where its pragmas stand";
}

// Headers that only one of the two compilers opened.
static void compare_files(Reader *reader)
{
    const HostView *host = reader->request->host;
    GHashTable *shared = table_new();
    FOR_EACH (File, file, reader->files) {
        const HostFile *twin = host_view_file(host, file->name);
        if (twin)
            g_hash_table_add(shared, (void *)twin);
        else if (!file->is_system)
            doubt_span(file, (Span){0, file->length}, OTHER_CODE);
    }
    GHashTableIter macros;
    g_hash_table_iter_init(&macros, host->macros);
    for (HostMacro *macro; g_hash_table_iter_next(&macros, NULL, (void **)&macro);)
        if (macro->file && !macro->file->is_system && !g_hash_table_contains(shared, macro->file) &&
            !is_harmless_macro(lexer_of(macro->rest)))
            doubt_name(reader, macro->name, OTHER_CODE);
}

static void doubt_errors(Reader *reader)
{
    for (unsigned index = 0; index < clang_getNumDiagnostics(reader->clang); index++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(reader->clang, index);
        enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(diagnostic);
        const char *reason = arena_printf("libclang cannot read it (%s)",
                                          take_string(clang_getDiagnosticSpelling(diagnostic)));
        CXFile handle;
        unsigned offset;
        clang_getExpansionLocation(clang_getDiagnosticLocation(diagnostic), &handle, NULL, NULL,
                                   &offset);
        File *file = file_of(reader, handle);
        if (severity == CXDiagnostic_Fatal || (severity == CXDiagnostic_Error && !file))
            reader->doubt = reason;
        else if (severity == CXDiagnostic_Error)
            doubt_span(file, (Span){(int)offset, (int)offset + 1}, reason);
        clang_disposeDiagnostic(diagnostic);
    }
}

static const char *doubt_in(Reader *reader, const File *file, Span span)
{
    FOR_EACH (const Doubt, doubt, file->doubted)
        if (doubt->span.begin < span.end && span.begin < doubt->span.end)
            return doubt->reason;
    Lexer lexer = lexer_over(file->text, span.begin, span.end);
    const char *reason = NULL;
    int code_begin = span.begin;
    for (Token token; !reason && (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        // What a directive tests does not matter, so long as both compilers take the same branch.
        if (token.starts_line)
            code_begin = token_is(token, "#") ? span.end : token.begin;
        if (token.kind == TOKEN_WORD && token.begin >= code_begin)
            reason = g_hash_table_lookup(reader->doubted_names, token_text(token));
    }
    return reason;
}

static void doubt_declared_names(Reader *reader, CXCursor declaration, const char *reason)
{
    doubt_name(reader, cursor_name(declaration), reason);
    Cursors members = cursor_children(declaration);
    for (int index = 0; index < members.count; index++)
        if (clang_isDeclaration(members.at[index].kind) &&
            members.at[index].kind != CXCursor_ParmDecl)
            doubt_declared_names(reader, members.at[index], reason);
}

static void add_macro_definitions(List *definitions, File *file)
{
    FOR_EACH (const Directive, directive, file->directives) {
        if (!g_str_equal(directive->name, "define"))
            continue;
        Lexer lexer = lexer_over(file->text, directive->operands, directive->end);
        Token name = lexer_next(&lexer);
        Definition macro = {.file = file, .span = {name.end, lexer.end}, .macro = token_text(name)};
        if (!is_harmless_macro(lexer) && clang_took(file, macro.span))
            list_add(definitions, arena_copy(&macro, sizeof macro));
    }
}

// A function's body is left out: its callers do not depend on it unless they inline it.
static Span interface_span(const File *file, CXCursor declaration)
{
    Span span = cursor_span(file, declaration);
    if (span.begin >= 0 && cursor_is_function(declaration)) {
        Lexer lexer = lexer_over(file->text, span.begin, span.end);
        lexer_take_until(&lexer, "{");
        span.end = lexer.position;
    }
    return span;
}

static void spread_doubt(Reader *reader, const List *declarations)
{
    List *definitions = list_new();
    FOR_EACH (File, file, reader->files)
        add_macro_definitions(definitions, file);
    FOR_EACH (const CXCursor, cursor, declarations) {
        File *file = cursor_file(reader, *cursor);
        Definition definition = {file, interface_span(file, *cursor), NULL, *cursor, false};
        if (definition.span.begin >= 0)
            list_add(definitions, arena_copy(&definition, sizeof definition));
    }
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        FOR_EACH (Definition, definition, definitions) {
            const char *reason = definition->is_doubted
                                     ? NULL
                                     : doubt_in(reader, definition->file, definition->span);
            if (!reason)
                continue;
            definition->is_doubted = has_spread = true;
            if (definition->macro)
                doubt_name(reader, definition->macro, reason);
            else
                doubt_declared_names(reader, definition->declaration, reason);
        }
    }
}

void doubt_find(Reader *reader, const List *declarations)
{
    static const char *const COMPILER_NAMES[] = {
        "__GNUC__",      "__GNUC_MINOR__",  "__GNUC_PATCHLEVEL__",   "__GNUG__",
        "__clang__",     "__clang_major__", "__clang_minor__",       "__clang_patchlevel__",
        "__VERSION__",   "__COUNTER__",     "__GXX_ABI_VERSION",     "__GNUC_PREREQ",
        "__has_builtin", "__has_attribute", "__has_cpp_attribute",   "__has_c_attribute",
        "__has_feature", "__has_extension", "__BIGGEST_ALIGNMENT__", "__TIME__",
        "__TIMESTAMP__", "__DATE__"};
    for (size_t index = 0; index < G_N_ELEMENTS(COMPILER_NAMES); index++)
        doubt_name(reader, COMPILER_NAMES[index], OTHER_CODE);
    FOR_EACH (const HostMacro, macro, reader->request->host->command_line)
        for (size_t index = 0; macro->rest && index < G_N_ELEMENTS(COMPILER_NAMES); index++)
            if (strstr(macro->rest, COMPILER_NAMES[index]))
                doubt_name(reader, macro->name, OTHER_CODE);
    FOR_EACH (File, file, reader->files)
        compare_branches(reader, file);
    compare_files(reader);
    doubt_errors(reader);
    spread_doubt(reader, declarations);
}

const char *doubt_about(Reader *reader, CXCursor declaration)
{
    const File *file = cursor_file(reader, declaration);
    if (reader->doubt || !file)
        return reader->doubt;
    Span span = cursor_span(file, declaration);
    if (span.begin < 0)
        return "it spans several files";
    if (!file->is_system)
        return doubt_in(reader, file, span);
    return clang_isInvalidDeclaration(declaration) ? "libclang cannot read it" : NULL;
}
