// Needs a file and the host's view of it; has libclang parse the same program, and gives the unit.
#include "front/reader.h"

// Built-in macros that follow from the host's flags, and that programs test.
static bool follows_flags(const char *name)
{
    static const char *const PREFIXES[] = {
        "_OPENMP",  "_OPENACC", "_REENTRANT", "__SSE",       "__SSSE",     "__AVX",
        "__FMA",    "__F16C",   "__BMI",      "__POPCNT",    "__LZCNT",    "__AES",
        "__PCLMUL", "__SHA",    "__OPTIMIZE", "__FAST_MATH", "__SANITIZE", "__FP_FAST_FMA"};
    for (size_t index = 0; index < G_N_ELEMENTS(PREFIXES); index++)
        if (g_str_has_prefix(name, PREFIXES[index]))
            return true;
    return false;
}

static const char *macro_flag(const HostMacro *macro)
{
    if (!macro->rest)
        return arena_printf("-U%s", macro->name);
    int parameters = macro->rest[0] == '(' ? (int)strcspn(macro->rest, ")") + 1 : 0;
    const char *body = macro->rest + parameters;
    return arena_printf("-D%s%.*s=%s", macro->name, parameters, macro->rest,
                        body + strspn(body, " "));
}

static const char *standard_flag(const HostView *host, bool is_cxx)
{
    typedef struct {
        long newest;
        const char *name;
    } Standard;
    static const Standard C[] = {
        {199409, "89"}, {199901, "99"}, {201112, "11"}, {201710, "17"}, {G_MAXLONG, "2x"}};
    static const Standard CXX[] = {{199711, "++98"}, {201103, "++11"}, {201402, "++14"},
                                   {201703, "++17"}, {202002, "++20"}, {G_MAXLONG, "++2b"}};
    const char *text = host_view_macro(host, is_cxx ? "__cplusplus" : "__STDC_VERSION__");
    long version = text ? strtol(text, NULL, 10) : 0;
    const Standard *standard = is_cxx ? CXX : C;
    while (version > standard->newest)
        standard++;
    return arena_printf("-std=%s%s", host_view_macro(host, "__STRICT_ANSI__") ? "c" : "gnu",
                        standard->name);
}

// Headers that only the host compiler ships, such as omp.h.
static const char *host_headers_flag(const HostView *host)
{
    FOR_EACH (const HostFile, file, host->files) {
        const char *folder = strstr(file->name, "/lib/gcc/");
        const char *end = folder && !strstr(folder, "..") ? strstr(folder, "/include/") : NULL;
        if (end)
            return arena_printf("-idirafter%.*s/include", (int)(end - file->name), file->name);
    }
    return NULL;
}

static List *clang_arguments(const FrontRequest *request)
{
    const HostView *host = request->host;
    List *arguments = list_of(request->is_cxx ? "-xc++" : "-xc");
    const char *const CUDA[] = {"-xcuda", "-nocudainc", "-nocudalib", "--cuda-host-only",
                                "--cuda-path=/nonexistent"};
    for (size_t index = 0; request->is_cuda && index < G_N_ELEMENTS(CUDA); index++)
        list_add(arguments, CUDA[index]);
    list_add(arguments, standard_flag(host, request->is_cxx));
    list_add(arguments, "-Wno-everything");
    list_add(arguments, "-ferror-limit=0");
    list_add(arguments, "-fno-spell-checking");
    if (host_view_macro(host, "__CHAR_UNSIGNED__"))
        list_add(arguments, "-funsigned-char");
    FOR_EACH (const HostMacro, macro, host->built_in)
        if (follows_flags(macro->name))
            list_add(arguments, macro_flag(macro));
    FOR_EACH (const HostMacro, macro, host->command_line)
        list_add(arguments, macro_flag(macro));
    // glibc has these only for gcc.
    for (const char *const *name = (const char *const[]){"CMPLX", "CMPLXF", NULL}; *name; name++) {
        const HostMacro *macro = g_hash_table_lookup(host->macros, *name);
        if (macro && macro->file && macro->file->is_system)
            list_add(arguments, macro_flag(macro));
    }
    // Fortified headers hide library calls behind wrappers that differ by compiler.
    list_add(arguments, "-U_FORTIFY_SOURCE");
    list_add_all(arguments, request->flags);
    if (host_headers_flag(host))
        list_add(arguments, host_headers_flag(host));
    return arguments;
}

typedef struct {
    Reader *reader;
    List *declarations; // CXCursor: the user's, outside functions
    List *definitions;  // CXCursor: the main file's functions
} Survey;

static enum CXChildVisitResult survey_cursor(CXCursor cursor, CXCursor parent, void *context)
{
    Survey *survey = context;
    if (cursor.kind == CXCursor_MacroDefinition || cursor_is_in_system_header(cursor))
        return CXChildVisit_Continue;
    if (cursor.kind == CXCursor_MacroExpansion)
        files_note_macro_use(survey->reader, cursor);
    const File *file = cursor_file(survey->reader, cursor);
    if (!clang_isDeclaration(cursor.kind) || !file)
        return CXChildVisit_Continue;
    if (cursor.kind == CXCursor_Namespace || cursor.kind == CXCursor_LinkageSpec)
        return CXChildVisit_Recurse;
    CXCursor *kept = arena_copy(&cursor, sizeof cursor);
    bool is_member = parent.kind != CXCursor_TranslationUnit && parent.kind != CXCursor_Namespace &&
                     parent.kind != CXCursor_LinkageSpec;
    if (!is_member)
        list_add(survey->declarations, kept);
    if (cursor.kind == CXCursor_VarDecl && !is_member)
        g_hash_table_insert(survey->reader->globals, (void *)cursor_name(cursor), kept);
    if (cursor_is_function(cursor) && clang_isCursorDefinition(cursor) && file->is_main)
        list_add(survey->definitions, kept);
    bool has_methods = cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_ClassDecl ||
                       cursor.kind == CXCursor_ClassTemplate;
    return has_methods && file->is_main ? CXChildVisit_Recurse : CXChildVisit_Continue;
}

static Unit *read_unit(Reader *reader)
{
    files_read(reader);
    Survey survey = {reader, list_new(), list_new()};
    clang_visitChildren(clang_getTranslationUnitCursor(reader->clang), survey_cursor, &survey);
    if (!reader->request->text)
        doubt_find(reader, survey.declarations);

    Unit *unit = ARENA_NEW(Unit);
    unit->path = reader->request->path;
    unit->is_cxx = reader->request->is_cxx;
    unit->functions = list_new();
    FOR_EACH (const File, file, reader->files)
        if (file->is_main) {
            unit->length = file->length;
            unit->text = memcpy(arena_allocate(unit->length + 1), file->text, unit->length);
        }
    List *functions = list_new();
    if (reader->request->is_cuda) {
        unit->errors = kernels_read_errors(reader);
        unit->kernels = list_count(unit->errors) ? NULL : kernels_read(reader);
        unit->lending_runs = list_new();
        FOR_EACH (const CXCursor, definition, survey.definitions)
            lending_find(reader, *definition, unit->lending_runs);
    }
    FOR_EACH (const CXCursor, definition, reader->request->is_cuda ? NULL : survey.definitions)
        list_add(functions, read_function(reader, *definition));
    declarations_read_bodies(reader);

    FOR_EACH (Function, instance, reader->instances)
        if (instance->body)
            list_add(unit->functions, instance);
    FOR_EACH (Function, function, functions)
        if (function->body)
            list_add(unit->functions, function);
    return unit;
}

// nvcc takes `<< <` and `>> >`, as some editors lay a launch out. libclang gets each file that has
// them with the brackets joined, and every other byte in its place.
static GArray *files_with_launches_joined(const FrontRequest *request)
{
    GArray *files = arena_adopt(g_array_new(false, false, sizeof(struct CXUnsavedFile)),
                                (GDestroyNotify)g_array_unref);
    GRegex *spaced = arena_adopt(
        g_regex_new("operator\\s*<<(*SKIP)(*F)|(?|(<<)([ \t]+)(<)|(>>)([ \t]+)(>)(?=\\s*\\())",
                    G_REGEX_RAW, 0, NULL),
        (GDestroyNotify)g_regex_unref);
    FOR_EACH (const HostFile, file, request->is_cuda ? request->host->files : NULL) {
        char *text = NULL;
        if (file->is_system || !g_file_get_contents(file->name, &text, NULL, NULL) ||
            !g_regex_match(spaced, arena_adopt(text, g_free), 0, NULL))
            continue;
        text = arena_adopt(g_regex_replace(spaced, text, -1, 0, "\\1\\3\\2", 0, NULL), g_free);
        struct CXUnsavedFile joined = {file->name, text, strlen(text)};
        g_array_append_val(files, joined);
    }
    return files;
}

Unit *front_read(FrontRequest *request)
{
    request->errors = list_new();
    Reader reader = {.request = request,
                     .has_openmp = host_view_macro(request->host, "_OPENMP") != NULL,
                     .has_openacc = host_view_macro(request->host, "_OPENACC") != NULL,
                     .files = list_new(),
                     .files_by_handle = table_new(),
                     .types = table_new(),
                     .records = table_new(),
                     .captures = table_new(),
                     .variables = cursor_table_new(),
                     .functions = cursor_table_new(),
                     .globals = table_new_by_name(),
                     .naming_pragmas = list_new(),
                     .doubted_names = table_new_by_name(),
                     .instances = list_new(),
                     .unread = list_new()};
    List *arguments = clang_arguments(request);
    GArray *changed = files_with_launches_joined(request);
    if (request->text)
        g_array_append_val(
            changed, ((struct CXUnsavedFile){request->path, request->text, strlen(request->text)}));
    CXIndex index = clang_createIndex(false, false);
    enum CXErrorCode error = clang_parseTranslationUnit2(
        index, request->path, (const char *const *)arguments->pdata, list_count(arguments),
        (struct CXUnsavedFile *)changed->data, changed->len,
        CXTranslationUnit_DetailedPreprocessingRecord, &reader.clang);
    Unit *unit = error == CXError_Success ? read_unit(&reader) : NULL;
    clang_disposeTranslationUnit(reader.clang);
    clang_disposeIndex(index);
    return unit;
}

Unit *front_read_text(const char *name, const char *text, List *flags)
{
    HostView *host = host_view_read(arena_printf("%s", ""));
    return front_read(&(FrontRequest){.path = name, .flags = flags, .host = host, .text = text});
}
