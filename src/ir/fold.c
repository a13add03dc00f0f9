// Needs an operation; gives its value or a plainer form where constants decide that, or NULL.
#include "ir/fold.h"

// Whether dropping the expression loses no effect.
static bool is_pure(const Expr *expr)
{
    if (expr->kind == EXPR_ASSIGN || expr->kind == EXPR_CALL || expr->kind == EXPR_OPAQUE)
        return false;
    for (int index = 0; index < expr->count; index++)
        if (!is_pure(expr->operands[index]))
            return false;
    return true;
}

static Operator opposite_comparison(Operator op)
{
    static const Operator PAIRS[][2] = {
        {OP_LESS, OP_GREATER_EQUAL}, {OP_GREATER, OP_LESS_EQUAL}, {OP_EQUAL, OP_NOT_EQUAL}};
    for (size_t pair = 0; pair < G_N_ELEMENTS(PAIRS); pair++)
        for (int side = 0; side < 2; side++)
            if (PAIRS[pair][side] == op)
                return PAIRS[pair][1 - side];
    return OP_NONE;
}

static Expr *fold_not(Expr *operand)
{
    if (operand->kind != EXPR_BINARY || !operator_is_comparison(operand->op))
        return NULL;
    // A NaN fails both an ordering and its opposite.
    if (!type_is_integral(operand->operands[0]->type))
        return NULL;
    return expr_binary(opposite_comparison(operand->op), operand->operands[0],
                       operand->operands[1]);
}

Expr *fold_unary(Operator op, Expr *operand)
{
    if (operand->kind == EXPR_INTEGER) {
        uint64_t bits = (uint64_t)operand->integer;
        if (op == OP_NOT)
            return expr_bool(bits == 0);
        return expr_integer(operand->type, (int64_t)(op == OP_NEGATE ? -bits : ~bits));
    }
    if (operand->kind == EXPR_REAL && op == OP_NEGATE)
        return expr_real(operand->type, -operand->real);
    bool undoes = operand->kind == EXPR_UNARY && operand->op == op;
    if (undoes && operand->operands[0]->type == operand->type)
        return operand->operands[0];
    return op == OP_NOT ? fold_not(operand) : NULL;
}

static int compare_integers(const Expr *left, const Expr *right)
{
    if (left->integer == right->integer)
        return 0;
    if (left->type->is_signed)
        return left->integer < right->integer ? -1 : 1;
    return (uint64_t)left->integer < (uint64_t)right->integer ? -1 : 1;
}

static bool comparison_holds(Operator op, int order)
{
    if (order < 0)
        return op == OP_LESS || op == OP_LESS_EQUAL || op == OP_NOT_EQUAL;
    if (order > 0)
        return op == OP_GREATER || op == OP_GREATER_EQUAL || op == OP_NOT_EQUAL;
    return op == OP_LESS_EQUAL || op == OP_GREATER_EQUAL || op == OP_EQUAL;
}

static Expr *fold_division(Operator op, const Expr *left, const Expr *right)
{
    const Type *type = left->type;
    if (right->integer == 0 || (type->is_signed && right->integer == -1))
        return NULL;
    if (!type->is_signed) {
        uint64_t dividend = (uint64_t)left->integer, divisor = (uint64_t)right->integer;
        return expr_integer(
            type, (int64_t)(op == OP_REMAINDER ? dividend % divisor : dividend / divisor));
    }
    int64_t quotient = left->integer / right->integer, remainder = left->integer % right->integer;
    if (op == OP_FLOOR_DIVIDE && remainder < 0)
        quotient--;
    return expr_integer(type, op == OP_REMAINDER ? remainder : quotient);
}

static Expr *fold_shift(Operator op, const Expr *left, const Expr *right)
{
    const Type *type = left->type;
    if (right->integer < 0 || right->integer >= 8 * type->size)
        return NULL;
    uint64_t bits = (uint64_t)left->integer;
    if (op == OP_SHIFT_LEFT)
        return expr_integer(type, (int64_t)(bits << right->integer));
    return expr_integer(type, type->is_signed ? left->integer >> right->integer
                                              : (int64_t)(bits >> right->integer));
}

static Expr *fold_integers(Operator op, Expr *left, Expr *right)
{
    uint64_t first = (uint64_t)left->integer, second = (uint64_t)right->integer;
    if (operator_is_comparison(op))
        return expr_bool(comparison_holds(op, compare_integers(left, right)));
    switch (op) {
    case OP_ADD:
        return expr_integer(left->type, (int64_t)(first + second));
    case OP_SUBTRACT:
        return expr_integer(left->type, (int64_t)(first - second));
    case OP_MULTIPLY:
        return expr_integer(left->type, (int64_t)(first * second));
    case OP_BIT_AND:
        return expr_integer(left->type, (int64_t)(first & second));
    case OP_BIT_OR:
        return expr_integer(left->type, (int64_t)(first | second));
    case OP_BIT_XOR:
        return expr_integer(left->type, (int64_t)(first ^ second));
    case OP_DIVIDE:
    case OP_REMAINDER:
    case OP_FLOOR_DIVIDE:
        return fold_division(op, left, right);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        return fold_shift(op, left, right);
    case OP_MINIMUM:
        return compare_integers(left, right) <= 0 ? left : right;
    case OP_MAXIMUM:
        return compare_integers(left, right) >= 0 ? left : right;
    default:
        return NULL;
    }
}

static Expr *fold_logic(Operator op, Expr *left, Expr *right)
{
    bool decisive = op == OP_OR;
    if (left->type != type_bool || right->type != type_bool)
        return NULL;
    if (left->kind == EXPR_INTEGER)
        return left->integer == decisive ? left : right;
    if (right->kind == EXPR_INTEGER && right->integer != decisive)
        return left;
    if (!is_pure(left))
        return NULL;
    return right->kind == EXPR_INTEGER || expr_equal(left, right) ? right : NULL;
}

// x + a + b with constants a and b, in a signed or wrapping type alike.
static Expr *fold_constant_offset(Operator op, Expr *left, const Expr *right)
{
    if (left->type != type_index || right->integer == INT64_MIN)
        return NULL;
    int64_t amount = op == OP_ADD ? right->integer : -right->integer;
    bool is_sum = left->kind == EXPR_BINARY && (left->op == OP_ADD || left->op == OP_SUBTRACT);
    if (!is_sum || left->operands[1]->kind != EXPR_INTEGER)
        return right->integer < 0 ? expr_offset(left, amount) : NULL;
    int64_t inner = left->operands[1]->integer, total;
    bool overflows = left->op == OP_ADD ? __builtin_add_overflow(amount, inner, &total)
                                        : __builtin_sub_overflow(amount, inner, &total);
    return overflows ? NULL : expr_offset(left->operands[0], total);
}

static Expr *fold_constant_right(Operator op, Expr *left, Expr *right)
{
    bool ignores_zero = op == OP_ADD || op == OP_SUBTRACT || op == OP_SHIFT_LEFT ||
                        op == OP_SHIFT_RIGHT || op == OP_BIT_OR || op == OP_BIT_XOR;
    bool ignores_one = op == OP_MULTIPLY || op == OP_DIVIDE || op == OP_FLOOR_DIVIDE;
    if ((ignores_zero && right->integer == 0) || (ignores_one && right->integer == 1))
        return left;
    bool gives_zero =
        (op == OP_MULTIPLY && right->integer == 0) || (op == OP_REMAINDER && right->integer == 1);
    if (gives_zero && is_pure(left))
        return expr_integer(left->type, 0);
    return op == OP_ADD || op == OP_SUBTRACT ? fold_constant_offset(op, left, right) : NULL;
}

static Expr *fold_equal_operands(Operator op, Expr *operand)
{
    if (op == OP_MINIMUM || op == OP_MAXIMUM)
        return operand;
    if (op == OP_SUBTRACT)
        return expr_integer(operand->type, 0);
    return operator_is_comparison(op) ? expr_bool(comparison_holds(op, 0)) : NULL;
}

Expr *fold_binary(Operator op, Expr *left, Expr *right)
{
    if (op == OP_AND || op == OP_OR)
        return fold_logic(op, left, right);
    if (!type_is_integral(left->type) || !type_is_integral(right->type))
        return NULL;
    if (left->kind == EXPR_INTEGER && right->kind == EXPR_INTEGER)
        return fold_integers(op, left, right);
    if (right->kind == EXPR_INTEGER)
        return fold_constant_right(op, left, right);
    if (left->kind == EXPR_INTEGER && (op == OP_ADD || op == OP_MULTIPLY))
        return fold_constant_right(op, right, left);
    return expr_equal(left, right) && is_pure(left) ? fold_equal_operands(op, left) : NULL;
}

static Expr *integer_to_real(const Type *type, const Expr *operand)
{
    uint64_t bits = (uint64_t)operand->integer;
    bool is_signed = operand->type->is_signed;
    if (type == type_float)
        return expr_real(type, is_signed ? (float)operand->integer : (float)bits);
    return expr_real(type, is_signed ? (double)operand->integer : (double)bits);
}

// Whether every value of one integral type is a value of the other.
static bool holds_all_of(const Type *wide, const Type *narrow)
{
    if (wide->kind != TYPE_INTEGER || !type_is_integral(narrow))
        return false;
    if (wide->is_signed == narrow->is_signed)
        return wide->size >= narrow->size;
    return wide->is_signed && wide->size > narrow->size;
}

static bool is_widened_float(const Expr *expr)
{
    return expr->kind == EXPR_CAST && expr->operands[0]->type == type_float;
}

// A double has room for the product of two floats, so it is rounded once either way.
static Expr *fold_float_product(const Expr *product)
{
    if (!expr_is_operation(product, OP_MULTIPLY) || product->type != type_double ||
        !is_widened_float(product->operands[0]) || !is_widened_float(product->operands[1]))
        return NULL;
    return expr_multiply(product->operands[0]->operands[0], product->operands[1]->operands[0]);
}

Expr *fold_cast(const Type *type, Expr *operand)
{
    if (type == operand->type)
        return operand;
    if (operand->kind == EXPR_INTEGER && type_is_integral(operand->type)) {
        if (type_is_integral(type))
            return expr_integer(type, operand->integer);
        return type_is_float(type) ? integer_to_real(type, operand) : NULL;
    }
    if (operand->kind == EXPR_REAL && type_is_float(type))
        return expr_real(type, operand->real);
    if (type == type_float)
        return fold_float_product(operand);
    bool is_widened =
        operand->kind == EXPR_CAST && holds_all_of(operand->type, operand->operands[0]->type);
    return is_widened && type_is_integral(type) ? expr_cast(type, operand->operands[0]) : NULL;
}
