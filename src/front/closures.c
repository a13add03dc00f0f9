// Needs a lambda in host code; gives the Closure of its type, if it can be followed. The host
// compiler lays out the captures as it likes, so the body keeps the names of the variables.
#include "front/reader.h"

typedef struct {
    Reader *reader;
    List *declared, *mentioned; // Variable
} Names;

static enum CXChildVisitResult note_name(CXCursor cursor, CXCursor parent, void *context)
{
    (void)parent;
    Names *names = context;
    bool is_use = cursor.kind == CXCursor_DeclRefExpr || cursor.kind == CXCursor_VariableRef;
    CXCursor declaration = is_use ? clang_getCursorReferenced(cursor) : cursor;
    if (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl)
        list_add_once(is_use ? names->mentioned : names->declared,
                      read_variable(names->reader, declaration));
    return CXChildVisit_Recurse;
}

typedef struct {
    bool refers_by_default;
    List *copied, *referred; // Names
} CaptureList;

// Gives false for `*this`, an initialiser, or a list that a macro wrote.
static bool read_capture_list(Lexer lexer, CaptureList *list)
{
    if (!lexer_accept(&lexer, "["))
        return false;
    while (!lexer_accept(&lexer, "]")) {
        bool refers = !lexer_accept(&lexer, "=") && lexer_accept(&lexer, "&");
        if (lexer_peek(&lexer).kind == TOKEN_WORD)
            list_add(refers ? list->referred : list->copied, token_text(lexer_next(&lexer)));
        else
            list->refers_by_default |= refers;
        if (!lexer_accept(&lexer, ",") && !token_is(lexer_peek(&lexer), "]"))
            return false;
    }
    return true;
}

static bool is_referred(const CaptureList *list, const Variable *variable)
{
    return list_has_text(list->referred, variable->name) ||
           (list->refers_by_default && !list_has_text(list->copied, variable->name));
}

static Expr *read_followed(Reader *reader, CXCursor lambda, const CaptureList *list)
{
    Names names = {reader, list_new(), list_new()};
    clang_visitChildren(lambda, note_name, &names);
    Closure closure = {reader->function, reader->self, list_new()};
    List *mentions = list_new();
    FOR_EACH (Variable, variable, names.mentioned) {
        DeclarationKind kind = variable->declaration->kind;
        if (list_has(names.declared, variable) ||
            (kind != DECLARED_LOCAL && kind != DECLARED_PARAMETER))
            continue;
        Expr *name = expr_variable(variable);
        if (!is_referred(list, variable) &&
            (!type_is_scalar(name->type) || variable->declaration->is_reference))
            return NULL;
        if (!is_referred(list, variable))
            list_add(closure.copied, variable);
        list_add(mentions, is_referred(list, variable) ? make_address(name) : name);
    }
    Type *type = (Type *)read_type(reader, clang_getCursorType(lambda));
    type->closure = arena_copy(&closure, sizeof closure);
    return make_opaque(type, "a lambda", list_count(mentions), (Expr **)mentions->pdata);
}

Expr *read_host_lambda(Reader *reader, CXCursor lambda)
{
    Span span = cursor_span(reader->file, lambda);
    placement_skip(reader, span.end);
    CaptureList list = {false, list_new(), list_new()};
    bool is_plain = span.begin >= 0 && !reader->is_in_lasting_initialiser &&
                    read_capture_list(lexer_over(reader->file->text, span.begin, span.end), &list);
    Expr *followed = is_plain ? read_followed(reader, lambda, &list) : NULL;
    return followed ? followed : read_opaque(reader, lambda, "a lambda");
}

bool type_is_lambda(CXType type)
{
    const char *spelling =
        type.kind == CXType_Record ? take_string(clang_getTypeSpelling(type)) : "";
    return strstr(spelling, "(lambda at ") && g_str_has_suffix(spelling, ")");
}
