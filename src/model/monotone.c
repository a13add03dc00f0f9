// Needs an expression and a counter; says whether it takes its extremes at the ends of the loop.
// Rounding never changes the order of two values, so that also holds of (int)(x * scale + 0.5f).
#include "model/footprint.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "support/words.h"

static bool keeps_order(const Type *to, const Type *from)
{
    if (type_is_float(to) || type_is_float(from))
        return to != type_bool;
    return to->size > from->size && (to->is_signed || !from->is_signed);
}

static Expr *as_index(Expr *value)
{
    if (value->type != type_int || value->kind != EXPR_BINARY ||
        (value->op != OP_ADD && value->op != OP_SUBTRACT))
        return expr_cast(type_index, value);
    return expr_binary(value->op, as_index(value->operands[0]), as_index(value->operands[1]));
}

// Such as `v < 0 ? 0 : v >= n ? n - 1 : v`: gives v, or else NULL.
static Expr *clamped_value(Expr *choice, const Variable *counter, bool is_inner)
{
    const Expr *test = choice->operands[0];
    if (test->kind != EXPR_BINARY || test->op < OP_LESS || test->op > OP_GREATER_EQUAL ||
        (choice->type != type_int && choice->type != type_index) ||
        !test->operands[0]->type->is_signed || !type_is_integral(test->operands[0]->type))
        return NULL;
    Expr *value = as_index(test->operands[0]), *limit = as_index(test->operands[1]);
    Expr *rest = choice->operands[2];
    if (!is_inner && rest->kind == EXPR_SELECT)
        rest = clamped_value(rest, counter, true);
    else if (!is_inner &&
             (expr_is_operation(rest, OP_MINIMUM) || expr_is_operation(rest, OP_MAXIMUM)) &&
             expr_mentions(rest->operands[0], counter) != expr_mentions(rest->operands[1], counter))
        rest = rest->operands[expr_mentions(rest->operands[1], counter)];
    int64_t gap, slack = test->op == OP_GREATER_EQUAL ? -1 : test->op == OP_LESS_EQUAL;
    bool is_clamp = rest && index_equal(as_index(rest), value) && !expr_mentions(limit, counter) &&
                    expr_constant_difference(as_index(choice->operands[1]), limit, &gap) &&
                    (gap == 0 || gap == slack);
    return is_clamp ? value : NULL;
}

static bool is_monotone_operation(Expr *expr, const Variable *counter)
{
    bool is_left = expr_mentions(expr->operands[0], counter);
    if ((is_left && expr_mentions(expr->operands[1], counter)) ||
        (!expr->type->is_signed && !type_is_float(expr->type)) ||
        !expr_is_monotone(expr->operands[!is_left], counter))
        return false;
    if (expr->op == OP_DIVIDE || expr->op == OP_FLOOR_DIVIDE || expr->op == OP_SHIFT_RIGHT)
        return is_left;
    return expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_MULTIPLY ||
           expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM;
}

bool expr_is_monotone(Expr *expr, const Variable *counter)
{
    if (!expr_mentions(expr, counter) || (expr->type == type_index && expr_slope(expr, counter)))
        return true;
    if (expr->kind == EXPR_BINARY)
        return is_monotone_operation(expr, counter);
    if (expr->kind == EXPR_SELECT) {
        Expr *value = clamped_value(expr, counter, false);
        return value && expr_is_monotone(value, counter);
    }
    // The source's own int counter is spelled so, and it does not wrap.
    bool is_counter = expr->kind == EXPR_CAST && expr->type == type_int &&
                      expr->operands[0]->kind == EXPR_VARIABLE;
    bool passes_on =
        is_counter ||
        (expr->kind == EXPR_CAST && keeps_order(expr->type, expr->operands[0]->type)) ||
        (expr->kind == EXPR_MATH && word_is_among(expr->name, "floor ceil round rint trunc"));
    return passes_on && expr_is_monotone(expr->operands[0], counter);
}
