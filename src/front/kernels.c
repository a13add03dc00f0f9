// Needs a CUDA file as libclang parsed it; gives its kernels, with the instances that the file uses
// of each template, and the errors in it.
#include "front/reader.h"

typedef struct {
    Reader *reader;
    List *definitions;
    GHashTable *by_cursor; // KernelDefinition
    GHashTable *visited;
    List *unvisited; // CXCursor: instances of templates, which no walk of the file passes through
} Search;

static bool is_kernel(CXCursor cursor)
{
    return cursor_is_function(cursor) && cursor_has_child(cursor, CXCursor_CUDAGlobalAttr);
}

// Clang names a kernel's host side by a stub.
static const char *plain_symbol(CXCursor kernel)
{
    static const char STUB[] = "__device_stub__";
    const char *name = cursor_name(kernel);
    GString *symbol =
        g_string_append(arena_string(), take_string(clang_Cursor_getMangling(kernel)));
    g_string_replace(symbol, arena_printf("%zu%s%s", strlen(STUB) + strlen(name), STUB, name),
                     arena_printf("%zu%s", strlen(name), name), 1);
    return symbol->str;
}

// NULL unless they come to plain numbers.
static const char *launch_bounds(CXCursor kernel)
{
    GRegex *bounds =
        arena_adopt(g_regex_new("launch_bounds\\(([-+*/(), 0-9Uu]+?)\\)\\)\\)(?!\\))", 0, 0, NULL),
                    (GDestroyNotify)g_regex_unref);
    char **parts = arena_adopt(g_regex_split(bounds, cursor_declaration_text(kernel), 0),
                               (GDestroyNotify)g_strfreev);
    return parts[0] ? parts[1] : NULL;
}

static void add_instance(Search *search, KernelDefinition *definition, CXCursor cursor)
{
    KernelInstance instance = {read_function(search->reader, cursor), NULL};
    instance.function->launch_bounds = launch_bounds(cursor);
    if (definition->is_template)
        instance.symbol = plain_symbol(cursor);
    list_add(definition->instances, arena_copy(&instance, sizeof instance));
}

static void add_definition(Search *search, CXCursor cursor)
{
    KernelDefinition *definition = ARENA_NEW(KernelDefinition);
    *definition =
        (KernelDefinition){cursor_name(cursor), cursor_location(search->reader, cursor),
                           cursor.kind == CXCursor_FunctionTemplate, list_new(), list_new()};
    Cursors children = cursor_children(cursor);
    for (int index = 0; index < children.count; index++) {
        CXCursor child = children.at[index];
        if (child.kind != CXCursor_ParmDecl || !*cursor_name(child))
            continue;
        const char *type = take_string(clang_getTypeSpelling(clang_getCursorType(child)));
        list_add(definition->parameters, arena_printf("%s%s", cursor_name(child),
                                                      g_str_has_suffix(type, "...") ? "..." : ""));
    }
    list_add(search->definitions, definition);
    cursor_table_set(search->by_cursor, cursor, definition);
    if (!definition->is_template)
        add_instance(search, definition, cursor);
}

static enum CXChildVisitResult search_cursor(CXCursor cursor, CXCursor parent, void *context)
{
    Search *search = context;
    if (parent.kind == CXCursor_TranslationUnit && cursor_is_in_system_header(cursor))
        return CXChildVisit_Continue;
    if (is_kernel(cursor) && clang_isCursorDefinition(cursor) &&
        !cursor_table_find(search->by_cursor, cursor))
        add_definition(search, cursor);
    if (cursor.kind != CXCursor_DeclRefExpr && cursor.kind != CXCursor_MemberRefExpr &&
        cursor.kind != CXCursor_CallExpr)
        return CXChildVisit_Recurse;
    CXCursor used = clang_getCursorDefinition(clang_getCursorReferenced(cursor));
    if (cursor_is_function(used) && !cursor_is_in_system_header(used) &&
        !clang_Cursor_isNull(clang_getSpecializedCursorTemplate(used)) &&
        !cursor_table_find(search->visited, used)) {
        cursor_table_set(search->visited, used, search);
        list_add(search->unvisited, arena_copy(&used, sizeof used));
    }
    return CXChildVisit_Recurse;
}

List *kernels_read(Reader *reader)
{
    Search search = {reader, list_new(), cursor_table_new(), cursor_table_new(), list_new()};
    clang_visitChildren(clang_getTranslationUnitCursor(reader->clang), search_cursor, &search);
    FOR_EACH (const CXCursor, instance, search.unvisited) {
        KernelDefinition *definition =
            cursor_table_find(search.by_cursor, clang_getSpecializedCursorTemplate(*instance));
        if (definition && !cursor_table_find(search.by_cursor, *instance))
            add_instance(&search, definition, *instance);
        clang_visitChildren(*instance, search_cursor, &search);
    }
    return search.definitions;
}

List *kernels_read_errors(Reader *reader)
{
    List *errors = list_new();
    for (unsigned index = 0; index < clang_getNumDiagnostics(reader->clang); index++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(reader->clang, index);
        CXSourceLocation place = clang_getDiagnosticLocation(diagnostic);
        if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error &&
            !clang_Location_isInSystemHeader(place)) {
            SourceError error = {location_of(reader, place),
                                 take_string(clang_getDiagnosticSpelling(diagnostic))};
            list_add(errors, arena_copy(&error, sizeof error));
        }
        clang_disposeDiagnostic(diagnostic);
    }
    return errors;
}

Expr *read_volatile_access(CXCursor cursor, Expr *place)
{
    static const Function MARK = {.name = "heddle_device_volatile", .is_from_system = true};
    bool is_local = place->kind == EXPR_VARIABLE && !place->variable->declaration->is_shared &&
                    place->variable->declaration->kind != DECLARED_GLOBAL;
    if (is_local || !type_is_arithmetic(place->type) ||
        !clang_isVolatileQualifiedType(clang_getCanonicalType(clang_getCursorType(cursor))) ||
        !expr_is_object(place))
        return place;
    Expr *address = make_address(place);
    return make_dereference(expr_call(&MARK, address->type, 1, &address));
}
