// Needs a lambda in a CUDA file's device code; gives the struct of its captures. Its body is then a
// method like any other, in which each captured variable stands for a field.
#include "front/reader.h"

typedef struct {
    CXSourceLocation place;
    CXCursor variable;
} Mention;

static enum CXChildVisitResult find_mention(CXCursor cursor, CXCursor parent, void *context)
{
    (void)parent;
    Mention *mention = context;
    if ((cursor.kind != CXCursor_DeclRefExpr && cursor.kind != CXCursor_VariableRef) ||
        !clang_equalLocations(clang_getCursorLocation(cursor), mention->place))
        return CXChildVisit_Recurse;
    mention->variable = clang_getCursorReferenced(cursor);
    return CXChildVisit_Break;
}

static enum CXVisitorResult add_field(CXCursor field, CXClientData fields)
{
    list_add(fields, arena_copy(&field, sizeof field));
    return CXVisit_Continue;
}

// A closure's field has no name, but lies where its variable is captured or first used.
static CXCursor captured_variable(CXCursor lambda, CXCursor field)
{
    Mention mention = {clang_getCursorLocation(field), clang_getNullCursor()};
    clang_visitChildren(lambda, find_mention, &mention);
    return mention.variable;
}

typedef struct {
    Variable *variable;
    Field field;
    bool is_reference;
} Captured;

Expr *read_lambda(Reader *reader, CXCursor lambda)
{
    const Type *closure = read_type(reader, clang_getCursorType(lambda));
    List *fields = list_new(), *captures = list_new(), *values = list_new();
    clang_Type_visitFields(clang_getCursorType(lambda), add_field, fields);
    FOR_EACH (const CXCursor, field, fields) {
        CXCursor declaration = captured_variable(lambda, *field);
        CXType type = clang_getCursorType(*field);
        if (!closure->fields || !is_copied_as_bytes(type) ||
            (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_ParmDecl))
            return read_opaque(reader, lambda, "a lambda that captures more than plain variables");
        Captured captured = {read_variable(reader, declaration),
                             *(const Field *)list_at(closure->fields, list_count(values)),
                             is_reference_type(type)};
        captured.field.name = captured.variable->name;
        bool is_own = clang_equalLocations(clang_getCursorLocation(declaration),
                                           clang_getCursorLocation(*field));
        Expr *value = is_own
                          ? read_expression(reader, clang_Cursor_getVarDeclInitializer(declaration))
                          : read_named_variable(reader, captured.variable);
        list_add(values, captured.is_reference ? make_address(value) : value);
        list_add(captures, arena_copy(&captured, sizeof captured));
    }
    g_hash_table_insert(reader->captures, (void *)closure, captures);
    return expr_new(EXPR_LIST, closure, list_count(values), (Expr **)values->pdata);
}

Expr *read_named_variable(Reader *reader, Variable *variable)
{
    const Type *closure = reader->self ? reader->self->type->element : NULL;
    FOR_EACH (const Captured, captured, g_hash_table_lookup(reader->captures, closure)) {
        if (captured->variable != variable)
            continue;
        Expr *member = make_member(make_dereference(expr_variable(reader->self)), &captured->field);
        return captured->is_reference ? make_dereference(member) : member;
    }
    Expr *name = expr_variable(variable);
    return variable->declaration->is_reference ? make_dereference(name) : name;
}
