// Needs libclang's unary and binary operators; gives our expressions.
#include "front/reader.h"

static Expr *read_step(Expr *target, Operator op, bool yields_old_value)
{
    bool is_number = type_is_arithmetic(target->type);
    const Type *type = is_number ? type_promoted(target->type) : target->type;
    Expr *step = make_assignment(target, op, type, expr_number(is_number ? type : type_index, 1));
    step->assign.yields_old_value = yields_old_value;
    return step;
}

static Expr *read_complex_unary(Reader *reader, CXCursor cursor, Expr *operand)
{
    enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(cursor);
    if (kind == CXUnaryOperator_Real || kind == CXUnaryOperator_Imag)
        return make_complex_part(operand, kind == CXUnaryOperator_Imag);
    if (kind == CXUnaryOperator_Minus)
        return make_complex_negation(reader, operand);
    return kind == CXUnaryOperator_Extension ? operand
                                             : read_opaque(reader, cursor, "an unusual operator");
}

Expr *read_unary(Reader *reader, CXCursor cursor)
{
    Expr *operand = read_expression(reader, cursor_children(cursor).at[0]);
    enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(cursor);
    if (operand->type->is_complex && kind != CXUnaryOperator_AddrOf)
        return read_complex_unary(reader, cursor, operand);
    Expr *unary;
    switch (kind) {
    case CXUnaryOperator_PostInc:
    case CXUnaryOperator_PreInc:
        return read_step(operand, OP_ADD, kind == CXUnaryOperator_PostInc);
    case CXUnaryOperator_PostDec:
    case CXUnaryOperator_PreDec:
        return read_step(operand, OP_SUBTRACT, kind == CXUnaryOperator_PostDec);
    case CXUnaryOperator_AddrOf:
        return make_address(operand);
    case CXUnaryOperator_Deref:
        return make_dereference(operand);
    case CXUnaryOperator_Plus:
        return as_copy(reader, operand);
    case CXUnaryOperator_Extension:
        return operand;
    case CXUnaryOperator_Minus:
    case CXUnaryOperator_Not:
        unary = make_unary(EXPR_UNARY, operand->type, operand);
        unary->op = kind == CXUnaryOperator_Minus ? OP_NEGATE : OP_COMPLEMENT;
        return unary;
    case CXUnaryOperator_LNot:
        unary = make_unary(EXPR_UNARY, type_bool, make_conversion(type_bool, operand));
        unary->op = OP_NOT;
        return unary;
    default:
        return read_opaque(reader, cursor, "an unusual operator");
    }
}

static Operator binary_operator(enum CXBinaryOperatorKind kind)
{
    static const Operator OPERATORS[CXBinaryOperator_Comma + 1] = {
        [CXBinaryOperator_Mul] = OP_MULTIPLY,    [CXBinaryOperator_MulAssign] = OP_MULTIPLY,
        [CXBinaryOperator_Div] = OP_DIVIDE,      [CXBinaryOperator_DivAssign] = OP_DIVIDE,
        [CXBinaryOperator_Rem] = OP_REMAINDER,   [CXBinaryOperator_RemAssign] = OP_REMAINDER,
        [CXBinaryOperator_Add] = OP_ADD,         [CXBinaryOperator_AddAssign] = OP_ADD,
        [CXBinaryOperator_Sub] = OP_SUBTRACT,    [CXBinaryOperator_SubAssign] = OP_SUBTRACT,
        [CXBinaryOperator_Shl] = OP_SHIFT_LEFT,  [CXBinaryOperator_ShlAssign] = OP_SHIFT_LEFT,
        [CXBinaryOperator_Shr] = OP_SHIFT_RIGHT, [CXBinaryOperator_ShrAssign] = OP_SHIFT_RIGHT,
        [CXBinaryOperator_And] = OP_BIT_AND,     [CXBinaryOperator_AndAssign] = OP_BIT_AND,
        [CXBinaryOperator_Xor] = OP_BIT_XOR,     [CXBinaryOperator_XorAssign] = OP_BIT_XOR,
        [CXBinaryOperator_Or] = OP_BIT_OR,       [CXBinaryOperator_OrAssign] = OP_BIT_OR,
        [CXBinaryOperator_LT] = OP_LESS,         [CXBinaryOperator_LE] = OP_LESS_EQUAL,
        [CXBinaryOperator_GT] = OP_GREATER,      [CXBinaryOperator_GE] = OP_GREATER_EQUAL,
        [CXBinaryOperator_EQ] = OP_EQUAL,        [CXBinaryOperator_NE] = OP_NOT_EQUAL,
        [CXBinaryOperator_LAnd] = OP_AND,        [CXBinaryOperator_LOr] = OP_OR};
    return kind <= CXBinaryOperator_Comma ? OPERATORS[kind] : OP_NONE;
}

Expr *read_binary(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(cursor);
    Operator op = binary_operator(kind);
    if (op == OP_NONE && kind != CXBinaryOperator_Assign && kind != CXBinaryOperator_Comma)
        return read_opaque(reader, cursor, "an unusual operator");
    Expr *left = read_expression(reader, children.at[0]);
    Expr *right = read_expression(reader, children.at[1]);
    if (kind == CXBinaryOperator_Comma)
        return expr_new(EXPR_SEQUENCE, right->type, 2, (Expr *[]){left, right});
    if (kind == CXBinaryOperator_Assign)
        return make_assignment(left, OP_NONE, left->type, right);
    bool updates = cursor.kind == CXCursor_CompoundAssignOperator;
    if (left->type->is_complex || right->type->is_complex) {
        Expr *result =
            (updates ? make_complex_update : make_complex_arithmetic)(reader, op, left, right);
        return result ? result : read_opaque(reader, cursor, "an unusual operator");
    }
    if (updates)
        return make_compound_assignment(op, left, right);
    if (op == OP_AND || op == OP_OR)
        return expr_raw_binary(op, type_bool, make_conversion(type_bool, left),
                               make_conversion(type_bool, right));
    if (operator_is_comparison(op))
        return expr_raw_binary(op, type_bool, left, right);
    return make_arithmetic(op, left, right);
}
