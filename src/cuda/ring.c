// Reads integer arithmetic as polynomials. Two expressions with the same polynomial have the same
// value even where they wrap, since wrapping commutes with sums and products.
#include "cuda/thread.h"

typedef struct {
    Expr *expr, *variable;
} Leaf;

bool expr_is_ring_operation(const Expr *expr)
{
    if (expr->type->kind != TYPE_INTEGER || expr->type->size < type_int->size)
        return false;
    if (expr->kind == EXPR_CAST) {
        const Expr *operand = expr->operands[0];
        return operand->type->kind == TYPE_INTEGER &&
               (operand->type->size >= expr->type->size ||
                (operand->kind == EXPR_VARIABLE && operand->type->size == type_int->size));
    }
    if (expr_is_operation(expr, OP_SHIFT_LEFT))
        return expr->operands[1]->kind == EXPR_INTEGER && (uint64_t)expr->operands[1]->integer < 31;
    return expr_is_operation(expr, OP_ADD) || expr_is_operation(expr, OP_SUBTRACT) ||
           expr_is_operation(expr, OP_MULTIPLY) || expr_is_operation(expr, OP_NEGATE);
}

static Expr *leaf_variable(Expr *expr, List *leaves)
{
    FOR_EACH (const Leaf, leaf, leaves)
        if (expr_equal(leaf->expr, expr))
            return leaf->variable;
    Leaf leaf = {expr, expr_variable(variable_new("leaf", type_index))};
    list_add(leaves, arena_copy(&leaf, sizeof leaf));
    return leaf.variable;
}

Expr *ring_polynomial(Expr *expr, List *leaves)
{
    if (expr->kind == EXPR_INTEGER)
        return expr_index(expr->integer);
    if (!expr_is_ring_operation(expr))
        return leaf_variable(expr, leaves);
    Expr *first = ring_polynomial(expr->operands[0], leaves);
    if (expr->count == 1)
        return expr->kind == EXPR_CAST ? first : expr_unary(OP_NEGATE, first);
    if (expr->op == OP_SHIFT_LEFT)
        return expr_scale(first, (int64_t)1 << expr->operands[1]->integer);
    return expr_binary(expr->op, first, ring_polynomial(expr->operands[1], leaves));
}

Ordering ordering_of(const Expr *test, bool holds)
{
    bool is_less = expr_is_operation(test, OP_LESS) || expr_is_operation(test, OP_LESS_EQUAL);
    bool is_greater =
        expr_is_operation(test, OP_GREATER) || expr_is_operation(test, OP_GREATER_EQUAL);
    if (!(is_less || is_greater) || test->operands[0]->type->kind != TYPE_INTEGER)
        return (Ordering){0};
    bool rises = is_less == holds;
    return (Ordering){test->operands[!rises], test->operands[rises],
                      (test->op == OP_LESS || test->op == OP_GREATER) == holds};
}
