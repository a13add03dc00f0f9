// Needs libclang's calls, which in C++ include operators and constructors; gives our expressions.
#include "front/reader.h"

Expr *read_argument(Reader *reader, CXCursor call, int index, CXType parameter)
{
    Expr *argument = read_expression(reader, clang_Cursor_getArgument(call, index));
    return is_reference_type(parameter) ? make_address(argument) : argument;
}

// The two arguments, or the items of the one braced list.
static Cursors compared_values(CXCursor call)
{
    int count = clang_Cursor_getNumArguments(call);
    CXCursor *values = ARENA_ARRAY(CXCursor, 2);
    for (int index = 0; index < count && index < 2; index++)
        values[index] = clang_Cursor_getArgument(call, index);
    if (count != 1)
        return (Cursors){count == 2 ? 2 : 0, values};
    CXCursor list = values[0];
    while (list.kind == CXCursor_UnexposedExpr && cursor_children(list).count == 1)
        list = cursor_children(list).at[0];
    return list.kind == CXCursor_InitListExpr ? cursor_children(list) : (Cursors){0};
}

// std::min and std::max of numbers choose exactly as our operators do.
static Expr *read_extremum(Reader *reader, CXCursor call, const char *name)
{
    const Type *type = type_of(reader, call);
    if (!word_is_among(name, "std::min std::max") || !type_is_arithmetic(type))
        return NULL;
    Cursors values = compared_values(call);
    Expr *best = NULL;
    for (int index = 0; index < values.count; index++) {
        Expr *value = read_expression(reader, values.at[index]);
        if (value->type != type)
            return NULL;
        best = best ? expr_raw_binary(g_str_equal(name, "std::min") ? OP_MINIMUM : OP_MAXIMUM, type,
                                      best, value)
                    : value;
    }
    return values.count >= 2 ? best : NULL;
}

// The compiler's own copy constructor or assignment of a plain struct.
static Expr *read_plain_copy(Reader *reader, CXCursor call, CXCursor callee)
{
    CXType owner = clang_getCursorType(clang_getCursorSemanticParent(callee));
    if (!clang_CXXMethod_isDefaulted(callee))
        return NULL;
    const Type *type = read_type(reader, owner);
    bool is_plain = reader->request->is_cuda || type->fields
                        ? are_members_copied_as_bytes(owner)
                        : type->closure || clang_isPODType(owner);
    if (!is_plain)
        return NULL;
    int count = clang_Cursor_getNumArguments(call);
    if (callee.kind == CXCursor_Constructor && count == 1)
        return read_expression(reader, clang_Cursor_getArgument(call, 0));
    if (count != 2 || !g_str_equal(cursor_name(callee), "operator="))
        return NULL;
    Expr *target = read_expression(reader, clang_Cursor_getArgument(call, 0));
    return make_assignment(target, OP_NONE, target->type,
                           read_expression(reader, clang_Cursor_getArgument(call, 1)));
}

// The name or member access through which a call is made, without conversions and parentheses.
static CXCursor called_name(CXCursor call)
{
    CXCursor cursor = call;
    do {
        Cursors children = cursor_expression_children(cursor);
        if (!children.count)
            return clang_getNullCursor();
        cursor = children.at[0];
    } while (
        cursor.kind == CXCursor_UnexposedExpr || cursor.kind == CXCursor_ParenExpr ||
        clang_getCursorUnaryOperatorKind(cursor) == CXUnaryOperator_AddrOf ||
        (cursor.kind == CXCursor_DeclRefExpr && !*cursor_name(cursor))); // A template's argument
    return cursor;
}

// The function that a template's argument names, if the call is made through one.
static CXCursor function_argument(CXCursor call)
{
    CXCursor name = called_name(call);
    return name.kind == CXCursor_DeclRefExpr ? clang_getCursorReferenced(name) : name;
}

// The arguments, after the object's address for a method; NULL if they do not fit the callee.
static List *read_arguments(Reader *reader, CXCursor call, CXCursor callee)
{
    List *arguments = list_new();
    CXType signature = clang_getCursorType(callee);
    int count = clang_Cursor_getNumArguments(call);
    int first = 0;
    CXCursor name = called_name(call);
    bool is_named = clang_equalCursors(clang_getCursorReferenced(name), callee) &&
                    name.kind != CXCursor_CallExpr;
    bool is_operator = g_str_has_prefix(cursor_name(callee), "operator");
    if (!is_named && !is_operator)
        return NULL;
    if (callee.kind != CXCursor_FunctionDecl && !clang_CXXMethod_isStatic(callee)) {
        bool is_access = is_named && name.kind == CXCursor_MemberRefExpr;
        if (!is_access && count == 0)
            return NULL;
        Expr *object = is_access ? read_member_object(reader, name)
                                 : read_expression(reader, clang_Cursor_getArgument(call, first++));
        list_add(arguments, make_address(object));
    }
    if (count - first != clang_getNumArgTypes(signature) &&
        !clang_isFunctionTypeVariadic(signature))
        return NULL;
    for (int index = first; index < count; index++)
        list_add(arguments,
                 read_argument(reader, call, index, clang_getArgType(signature, index - first)));
    return arguments;
}

// Such as INFINITY, NAN and numeric_limits<float>::max().
static bool may_be_constant(const Function *function, const List *arguments)
{
    return function->is_from_system &&
           (list_count(arguments) == 0 || word_is_among(function->name, "nan nanf"));
}

// The pointer comes before the arguments. Only one that is a variable may be followed.
static Expr *read_indirect_call(Reader *reader, CXCursor cursor)
{
    static const Function POINTED_TO = {.name = "a pointer", .is_pointed_to = true};
    CXCursor name = called_name(cursor);
    if (clang_getCursorUnaryOperatorKind(name) == CXUnaryOperator_Deref)
        name = called_name(name);
    CXType signature = clang_getPointeeType(clang_getCanonicalType(clang_getCursorType(name)));
    if (signature.kind == CXType_Invalid)
        signature = clang_getCanonicalType(clang_getCursorType(name));
    int count = clang_Cursor_getNumArguments(cursor);
    if (name.kind != CXCursor_DeclRefExpr || reader->request->is_cuda ||
        count != clang_getNumArgTypes(signature) ||
        is_reference_type(clang_getResultType(signature)))
        return read_opaque(reader, cursor, "a call through a pointer");
    List *arguments = list_of(read_expression(reader, name));
    for (int index = 0; index < count; index++)
        list_add(arguments,
                 read_argument(reader, cursor, index, clang_getArgType(signature, index)));
    return make_call(&POINTED_TO, type_of(reader, cursor), arguments);
}

// Before C++17 a temporary is copied into place, by a constructor that compilers leave out.
static bool is_elided_copy(CXCursor call)
{
    return clang_Cursor_isNull(clang_getCursorReferenced(call)) &&
           cursor_children(call).count == 1 && clang_Cursor_getNumArguments(call) == 1;
}

Expr *read_call(Reader *reader, CXCursor cursor)
{
    if (is_elided_copy(cursor))
        return read_expression(reader, clang_Cursor_getArgument(cursor, 0));
    CXCursor callee = clang_getCursorReferenced(cursor);
    if (reader->request->is_cuda && !cursor_is_function(callee))
        callee = function_argument(cursor);
    if (!cursor_is_function(callee) || callee.kind == CXCursor_FunctionTemplate)
        return read_indirect_call(reader, cursor);
    Expr *simple = cursor_is_in_system_header(callee)
                       ? read_extremum(reader, cursor, cursor_qualified_name(callee))
                       : NULL;
    if (simple || (simple = read_plain_copy(reader, cursor, callee)))
        return simple;
    if (callee.kind == CXCursor_Constructor)
        return read_construction(reader, cursor, false);
    if (callee.kind == CXCursor_Destructor)
        return read_opaque(reader, cursor, "a destructor");
    Function *function = read_callee(reader, callee);
    if (function->is_from_system &&
        word_is_among(function->name, "constant_p object_size dynamic_object_size "
                                      "is_constant_evaluated std::is_constant_evaluated"))
        return read_opaque(reader, cursor, "a question to the compiler");
    List *arguments = read_arguments(reader, cursor, callee);
    if (!arguments)
        return read_opaque(reader, cursor, arena_printf("an unusual call of '%s'", function->name));
    const Type *type = read_type(reader, clang_getCursorType(cursor));
    if (may_be_constant(function, arguments) && (simple = read_constant(cursor, type)))
        return simple;
    bool gives_reference = is_reference_type(clang_getCursorResultType(callee));
    Expr *call = make_call(library_stand_in(reader, function, arguments),
                           gives_reference ? function->result : type, arguments);
    return gives_reference ? make_dereference(call) : call;
}
