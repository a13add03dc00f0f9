// Small conveniences over libclang's cursors.
#include "front/reader.h"

static enum CXChildVisitResult collect_child(CXCursor child, CXCursor parent, CXClientData found)
{
    (void)parent;
    g_array_append_val((GArray *)found, child);
    return CXChildVisit_Continue;
}

Cursors cursor_children(CXCursor cursor)
{
    GArray *found = g_array_new(false, false, sizeof(CXCursor));
    clang_visitChildren(cursor, collect_child, found);
    Cursors children = {(int)found->len, arena_copy(found->data, found->len * sizeof(CXCursor))};
    g_array_unref(found);
    return children;
}

Cursors cursor_expression_children(CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    int count = 0;
    for (int index = 0; index < children.count; index++)
        if (clang_isExpression(children.at[index].kind))
            children.at[count++] = children.at[index];
    return (Cursors){count, children.at};
}

const char *take_string(CXString string)
{
    const char *text = clang_getCString(string);
    const char *copy = text ? arena_copy(text, strlen(text) + 1) : "";
    clang_disposeString(string);
    return copy;
}

const char *cursor_name(CXCursor cursor)
{
    return take_string(clang_getCursorSpelling(cursor));
}

const char *cursor_qualified_name(CXCursor cursor)
{
    const char *name = cursor_name(cursor);
    for (CXCursor parent = clang_getCursorSemanticParent(cursor); clang_isDeclaration(parent.kind);
         parent = clang_getCursorSemanticParent(parent)) {
        if (parent.kind == CXCursor_Namespace) {
            if (*cursor_name(parent) && !clang_Cursor_isInlineNamespace(parent))
                name = arena_printf("%s::%s", cursor_name(parent), name);
        } else if (clang_getCursorType(parent).kind == CXType_Record) {
            CXString whole = clang_getTypeSpelling(clang_getCursorType(parent));
            return arena_printf("%s::%s", take_string(whole), name);
        }
    }
    return name;
}

const char *cursor_declaration_text(CXCursor cursor)
{
    CXPrintingPolicy policy = clang_getCursorPrintingPolicy(cursor);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, true);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_SuppressInitializers, true);
    const char *text = take_string(clang_getCursorPrettyPrinted(cursor, policy));
    clang_PrintingPolicy_dispose(policy);
    return text;
}

bool cursor_is_in_system_header(CXCursor cursor)
{
    return clang_Location_isInSystemHeader(clang_getCursorLocation(cursor));
}

bool cursor_is_function(CXCursor cursor)
{
    return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_CXXMethod ||
           cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_Destructor ||
           cursor.kind == CXCursor_ConversionFunction || cursor.kind == CXCursor_FunctionTemplate;
}

Location location_of(Reader *reader, CXSourceLocation location)
{
    CXString name;
    unsigned line, column;
    clang_getPresumedLocation(location, &name, &line, &column);
    const char *text = clang_getCString(name);
    const char *file = reader->file && g_str_equal(text, reader->file->name)
                           ? reader->file->name
                           : g_intern_string(text);
    clang_disposeString(name);
    return (Location){file, (int)line, (int)column};
}

Location cursor_location(Reader *reader, CXCursor cursor)
{
    return location_of(reader, clang_getCursorLocation(cursor));
}

static guint hash_cursor(const void *cursor)
{
    return clang_hashCursor(*(const CXCursor *)cursor);
}

static gboolean are_equal_cursors(const void *left, const void *right)
{
    return clang_equalCursors(*(const CXCursor *)left, *(const CXCursor *)right) != 0;
}

GHashTable *cursor_table_new(void)
{
    return arena_adopt(g_hash_table_new(hash_cursor, are_equal_cursors),
                       (GDestroyNotify)g_hash_table_unref);
}

void *cursor_table_find(GHashTable *table, CXCursor cursor)
{
    CXCursor key = clang_getCanonicalCursor(cursor);
    return g_hash_table_lookup(table, &key);
}

void cursor_table_set(GHashTable *table, CXCursor cursor, void *value)
{
    CXCursor key = clang_getCanonicalCursor(cursor);
    g_hash_table_insert(table, arena_copy(&key, sizeof key), value);
}

static enum CXChildVisitResult find_child(CXCursor child, CXCursor parent, void *wanted)
{
    (void)parent;
    return child.kind == *(enum CXCursorKind *)wanted ? CXChildVisit_Break : CXChildVisit_Continue;
}

bool cursor_has_child(CXCursor cursor, enum CXCursorKind kind)
{
    return clang_visitChildren(cursor, find_child, &kind) != 0;
}
