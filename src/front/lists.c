// Needs a braced initialiser; gives an EXPR_LIST. libclang shows a list as it was written, so only
// one that spells out its nesting can be read.
#include "front/reader.h"

// One member or element in braces, or NULL if braces were left out or it is not plain.
static Expr *read_listed(Reader *reader, CXCursor cursor, const Type *type)
{
    Expr *value = read_expression(reader, cursor);
    if (type_is_arithmetic(type) && type_is_arithmetic(value->type))
        return make_conversion(type, value);
    if (type->kind == TYPE_ARRAY)
        return value->kind == EXPR_LIST ? value : NULL;
    return value->type == type && value->kind != EXPR_OPAQUE ? value : NULL;
}

// {1, 2, 3} for a struct that holds just an array of numbers, as a std::array does; else NULL.
static Expr *read_wrapped_array(Reader *reader, Cursors children, const Type *type)
{
    const Type *array =
        list_count(type->fields) == 1 ? ((const Field *)list_at(type->fields, 0))->type : NULL;
    if (!array || array->kind != TYPE_ARRAY || !type_is_arithmetic(array->element) ||
        children.count > array->count)
        return NULL;
    Expr **elements = ARENA_ARRAY(Expr *, children.count);
    for (int index = 0; index < children.count; index++) {
        Expr *element = read_expression(reader, children.at[index]);
        if (!type_is_arithmetic(element->type))
            return NULL;
        elements[index] = make_conversion(array->element, element);
    }
    Expr *member = expr_new(EXPR_LIST, array, children.count, elements);
    return expr_new(EXPR_LIST, type, 1, &member);
}

static Expr *read_struct_list(Reader *reader, CXCursor list, const Type *type)
{
    Cursors children = cursor_children(list);
    CXType whole = clang_getCanonicalType(clang_getCursorType(list));
    if (!type->fields ||
        (children.count > 0 && clang_getTypeDeclaration(whole).kind == CXCursor_UnionDecl))
        return NULL;
    int count = list_count(type->fields), next = 0;
    Expr **members = ARENA_ARRAY(Expr *, count);
    for (int index = 0; index < children.count; index++, next++) {
        CXCursor value = children.at[index];
        Cursors parts =
            value.kind == CXCursor_UnexposedExpr ? cursor_children(value) : (Cursors){0};
        if (parts.count == 2 && parts.at[0].kind == CXCursor_MemberRef) {
            value = parts.at[1];
            next = count;
            FOR_EACH (const Field, field, type->fields)
                if (g_str_equal(field->name, cursor_name(parts.at[0])))
                    next = list_find(type->fields, field);
        }
        if (next >= count || members[next])
            return NULL;
        const Field *field = list_at(type->fields, next);
        if (!(members[next] = read_listed(reader, value, field->type)))
            return NULL;
    }
    for (int index = 0; index < count; index++) {
        const Type *member = ((const Field *)list_at(type->fields, index))->type;
        bool is_whole = member->kind == TYPE_ARRAY || member->kind == TYPE_RECORD;
        if (!members[index])
            members[index] = read_omitted_value(reader, whole, index);
        if (!members[index])
            members[index] = is_whole ? expr_new(EXPR_LIST, member, 0, NULL) : make_zero(member);
    }
    return expr_new(EXPR_LIST, type, count, members);
}

Expr *read_list(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    const Type *type = type_of(reader, cursor);
    if (type_is_scalar(type))
        return children.count ? make_conversion(type, read_expression(reader, children.at[0]))
                              : make_zero(type);
    if (type->kind != TYPE_ARRAY) {
        bool is_union =
            clang_getTypeDeclaration(clang_getCanonicalType(clang_getCursorType(cursor))).kind ==
            CXCursor_UnionDecl;
        Expr *members = is_union && children.count == 1 && !reader->request->is_cuda
                            ? read_union_list(reader, cursor)
                            : read_struct_list(reader, cursor, type);
        if (!members && !is_union)
            members = read_wrapped_array(reader, children, type);
        return members ? members : read_opaque(reader, cursor, "the initialiser of a struct");
    }
    if (reader->request->is_cxx && children.count < type->count &&
        read_omitted_value(reader, clang_getCursorType(cursor), 0))
        return read_opaque(reader, cursor, "an initialiser that leaves out some objects");
    Expr **elements = ARENA_ARRAY(Expr *, children.count);
    for (int index = 0; index < children.count; index++) {
        Expr *element = read_expression(reader, children.at[index]);
        bool fits = type->element->kind == TYPE_ARRAY || type->element->kind == TYPE_RECORD
                        ? element->kind == EXPR_LIST
                    : type->element->kind == TYPE_POINTER
                        ? decayed_type(element->type)->kind == TYPE_POINTER
                        : type_is_arithmetic(type->element) && type_is_arithmetic(element->type);
        if (children.count == 1 && expr_is_constant(element) &&
            expr_equal(element, expr_number(element->type, 0)))
            return expr_new(EXPR_LIST, type, 0, NULL);
        bool is_object = reader->request->is_cxx && element->type == type->element;
        if (!fits && !is_object)
            return read_opaque(reader, cursor,
                               "an initialiser that is not a plain list of numbers");
        elements[index] =
            element->kind == EXPR_LIST ? element : make_conversion(type->element, element);
    }
    return expr_new(EXPR_LIST, type, children.count, elements);
}

Expr *read_compound_literal(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_expression_children(cursor);
    if (type_of(reader, cursor)->kind != TYPE_RECORD || children.count != 1)
        return read_opaque(reader, cursor, "a compound literal");
    return read_expression(reader, children.at[0]);
}
