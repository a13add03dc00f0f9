// Needs a range-based for over an array, a std::array or a std::vector; gives a counted loop.
//
//     for (float &x : v) body      for (first = v.data(), at = 0; at < v.size(); at++)
//                                      { float &x = first[at]; body }
#include "front/reader.h"

static Expr *declare_own(Stmt *block, const char *name, Expr *value, const Source *source)
{
    Variable *variable = variable_new(name, value->type);
    Declaration declaration = {.kind = DECLARED_LOCAL, .location = source->location};
    variable->declaration = arena_copy(&declaration, sizeof declaration);
    Stmt *declare = stmt_declare(variable, value);
    declare->source = source;
    list_add(block->children, declare);
    return expr_variable(variable);
}

// In libstdc++ and libc++ alike, such a vector starts with pointers to its two ends.
const Type *vector_element(Reader *reader, CXType type)
{
    CXCursor declaration = clang_getTypeDeclaration(type);
    if (!g_str_equal(cursor_qualified_name(declaration), "std::vector") ||
        clang_Type_getSizeOf(type) != 3 * sizeof(void *))
        return NULL;
    CXCursor allocator = clang_getTypeDeclaration(clang_Type_getTemplateArgumentAsType(type, 1));
    const Type *element = read_type(reader, clang_Type_getTemplateArgumentAsType(type, 0));
    return element != type_bool && g_str_equal(cursor_qualified_name(allocator), "std::allocator")
               ? element
               : NULL;
}

// Declares where the range starts and gives that, with its length in `count`; or gives NULL.
static Expr *declare_range(Reader *reader, CXCursor range, Stmt *start, const Source *source,
                           Expr **count)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(range));
    Expr *object = read_expression(reader, range);
    if (!expr_is_object(object))
        return NULL;
    if (object->type->fields && list_count(object->type->fields) == 1 &&
        g_str_equal(cursor_qualified_name(clang_getTypeDeclaration(type)), "std::array"))
        object = make_member(object, list_at(object->type->fields, 0));
    if (object->type->kind == TYPE_ARRAY && object->type->count >= 0) {
        *count = expr_index(object->type->count);
        return declare_own(start, "first", make_conversion(decayed_type(object->type), object),
                           source);
    }
    const Type *element = type.kind == CXType_Record ? vector_element(reader, type) : NULL;
    if (!element)
        return NULL;
    Expr *vector = make_dereference(declare_own(start, "range", make_address(object), source));
    Field ends[] = {{"__begin", type_pointer(element), 0},
                    {"__end", type_pointer(element), sizeof(void *)}};
    Expr *first = declare_own(start, "first", make_member(vector, &ends[0]), source);
    *count = declare_own(
        start, "count", make_arithmetic(OP_SUBTRACT, make_member(vector, &ends[1]), first), source);
    return first;
}

// What the loop's variable starts as, or NULL if that takes more than a plain copy.
static Expr *element_for(const Variable *variable, CXCursor declaration, Expr *element)
{
    if (variable->declaration->is_reference)
        return variable->type->element == element->type ? make_address(element) : NULL;
    if (type_is_arithmetic(variable->type) && type_is_arithmetic(element->type))
        return make_conversion(variable->type, element);
    return variable->type == element->type && clang_isPODType(clang_getCursorType(declaration))
               ? element
               : NULL;
}

Stmt *read_range_header(Reader *reader, CXCursor cursor, const Source *source)
{
    Cursors children = cursor_children(cursor);
    if (children.count != 3 || children.at[0].kind != CXCursor_VarDecl ||
        list_count(statement_header_parts(reader, cursor)) != 1)
        return NULL;
    Stmt *loop = stmt_new(STMT_SOURCE_LOOP), *start = stmt_block(list_new());
    Expr *count = NULL, *first = declare_range(reader, children.at[1], start, source, &count);
    if (!first)
        return NULL;
    Variable *variable = read_variable(reader, children.at[0]);
    Expr *at = declare_own(start, arena_printf("%s_at", variable->name), expr_index(0), source);
    Expr *value =
        element_for(variable, children.at[0], make_dereference(make_arithmetic(OP_ADD, first, at)));
    if (!value)
        return NULL;
    list_add(reader->scope, variable);
    Stmt *declare = stmt_declare(variable, value);
    loop->repeat.start = start;
    loop->repeat.condition = expr_raw_binary(OP_LESS, type_bool, at, count);
    loop->repeat.next = make_compound_assignment(OP_ADD, at, expr_index(1));
    loop->repeat.body = stmt_block(list_of(declare));
    start->source = declare->source = loop->repeat.body->source = source;
    return loop;
}
