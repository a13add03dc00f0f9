// Needs a `new` or `delete`; gives the C library's call for an array of numbers, whose memory may
// then be a temporary like any other.
#include "front/reader.h"

static const Function MALLOC = {.name = "malloc", .is_from_system = true};
static const Function CALLOC = {.name = "calloc", .is_from_system = true};
static const Function FREE = {.name = "free", .is_from_system = true};

static bool points_to_numbers(const Type *type)
{
    return type->kind == TYPE_POINTER && type_is_arithmetic(type->element);
}

// new T[n] and new T[n](); NULL for any other form.
static const Function *allocator_for(Reader *reader, CXCursor cursor)
{
    Span span = cursor_span(reader->file, cursor);
    Lexer lexer =
        span.begin < 0 ? lexer_of("") : lexer_over(reader->file->text, span.begin, span.end);
    if (!lexer_accept(&lexer, "new") || lexer_peek(&lexer).kind != TOKEN_WORD)
        return NULL;
    lexer_take_until(&lexer, "[({");
    if (!lexer_accept(&lexer, "["))
        return NULL;
    lexer_take_until(&lexer, "]");
    lexer_next(&lexer);
    if (lexer_peek(&lexer).kind == TOKEN_END)
        return &MALLOC;
    bool is_zeroed = (lexer_accept(&lexer, "(") && lexer_accept(&lexer, ")")) ||
                     (lexer_accept(&lexer, "{") && lexer_accept(&lexer, "}"));
    return is_zeroed ? &CALLOC : NULL;
}

Expr *read_new(Reader *reader, CXCursor cursor)
{
    const Type *type = read_type(reader, clang_getCursorType(cursor));
    Cursors operands = cursor_expression_children(cursor);
    const Function *allocator =
        points_to_numbers(type) && !reader->request->is_cuda ? allocator_for(reader, cursor) : NULL;
    // The zeros may or may not be listed; anything more is a part of the type, as in decltype(x).
    if (allocator == &CALLOC && operands.count > 1)
        operands.count -= cursor_span(reader->file, operands.at[operands.count - 1]).begin < 0 ||
                          operands.at[operands.count - 1].kind == CXCursor_InitListExpr;
    if (!allocator || operands.count != 1)
        return read_opaque(reader, cursor, "new or delete");
    const Type *size_type = type_integer(8, false);
    Expr *sizes[] = {make_conversion(size_type, read_expression(reader, operands.at[0])),
                     expr_integer(size_type, type->element->size)};
    if (allocator == &MALLOC)
        sizes[0] = make_arithmetic(OP_MULTIPLY, sizes[0], sizes[1]);
    return make_conversion(
        type, expr_call(allocator, type_pointer(type_void), allocator == &MALLOC ? 1 : 2, sizes));
}

Expr *read_delete(Reader *reader, CXCursor cursor)
{
    Expr *pointer = read_expression(reader, cursor_expression_children(cursor).at[0]);
    if (points_to_numbers(pointer->type) && !reader->request->is_cuda)
        return expr_call(&FREE, type_void, 1, &pointer);
    return make_opaque(type_void, "new or delete", 1, &pointer);
}
