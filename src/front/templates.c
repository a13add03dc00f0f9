// Needs an instance of a template; gives the test by which the template's text can tell that it is
// this instance. All instances share that text, those that Heddle never saw included.
#include "front/reader.h"

#include <stdlib.h>

static Cursors template_parameters(CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    int count = 0;
    for (int index = 0; index < children.count; index++)
        if (children.at[index].kind == CXCursor_TemplateTypeParameter ||
            children.at[index].kind == CXCursor_NonTypeTemplateParameter ||
            children.at[index].kind == CXCursor_TemplateTemplateParameter)
            children.at[count++] = children.at[index];
    return (Cursors){count, children.at};
}

// Any other might need a name that is declared later, or none at all.
static bool is_built_in(CXType type)
{
    return type.kind >= CXType_Bool && type.kind <= CXType_Double;
}

static const char *argument_test(CXCursor instance, unsigned index, CXCursor parameter)
{
    const char *name = cursor_name(parameter);
    enum CXTemplateArgumentKind kind = clang_Cursor_getTemplateArgumentKind(instance, index);
    if (*name && kind == CXTemplateArgumentKind_Type) {
        CXType type = clang_getCanonicalType(clang_Cursor_getTemplateArgumentType(instance, index));
        return is_built_in(type) ? arena_printf("__is_same(%s, %s)", name,
                                                take_string(clang_getTypeSpelling(type)))
                                 : NULL;
    }
    CXType type = clang_getCanonicalType(clang_getCursorType(parameter));
    if (!*name || kind != CXTemplateArgumentKind_Integral ||
        (!is_built_in(type) && type.kind != CXType_Enum))
        return NULL;
    long long value =
        type.kind >= CXType_Bool && type.kind <= CXType_UInt128
            ? (long long)clang_Cursor_getTemplateArgumentUnsignedValue(instance, index)
            : clang_Cursor_getTemplateArgumentValue(instance, index);
    return arena_printf("static_cast< long >(%s) == %lld", name, value);
}

// A specialisation that the user wrote out has text of its own.
static bool has_text_of(CXCursor definition, CXCursor pattern)
{
    return !clang_Cursor_isNull(pattern) &&
           clang_equalLocations(clang_getRangeEnd(clang_getCursorExtent(definition)),
                                clang_getRangeEnd(clang_getCursorExtent(pattern)));
}

bool cursor_is_in_template(CXCursor cursor)
{
    for (; clang_isDeclaration(cursor.kind); cursor = clang_getCursorSemanticParent(cursor))
        if (cursor.kind == CXCursor_FunctionTemplate || cursor.kind == CXCursor_ClassTemplate ||
            cursor.kind == CXCursor_ClassTemplatePartialSpecialization ||
            !clang_Cursor_isNull(clang_getSpecializedCursorTemplate(cursor)))
            return true;
    return false;
}

const char *read_instance_test(Reader *reader, CXCursor definition)
{
    CXCursor pattern = clang_getCursorDefinition(clang_getSpecializedCursorTemplate(definition));
    if (!has_text_of(definition, pattern))
        return NULL;
    // A method takes the arguments of its class, and names them anew if it is defined outside it.
    bool is_own = pattern.kind == CXCursor_FunctionTemplate;
    CXCursor instance = is_own ? definition : clang_getCursorSemanticParent(definition);
    Cursors parameters = template_parameters(pattern);
    if (!is_own && clang_getCursorSemanticParent(pattern).kind != CXCursor_ClassTemplate)
        return NULL;
    if (parameters.count == 0)
        parameters = template_parameters(clang_getCursorSemanticParent(pattern));
    if (cursor_is_in_template(clang_getCursorSemanticParent(instance)) || parameters.count == 0 ||
        parameters.count != clang_Cursor_getNumTemplateArguments(instance))
        return NULL;
    const char *version = host_view_macro(reader->request->host, "__cplusplus");
    GString *text = arena_string();
    g_string_append(text, strtol(version, NULL, 10) >= 201703 ? "if constexpr (" : "if (");
    for (int index = 0; index < parameters.count; index++) {
        const char *test = argument_test(instance, (unsigned)index, parameters.at[index]);
        if (!test)
            return NULL;
        g_string_append_printf(text, "%s%s", index > 0 ? " && " : "", test);
    }
    return g_string_append(text, ") ")->str;
}
