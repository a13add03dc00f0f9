// Needs an expression without loads; gives its value. It builds no trees, as it runs for each part
// of each launch.
#include "report/evaluate.h"

#include <math.h>

static void bind_key(GHashTable *bindings, const void *key, double value)
{
    double *cell = g_hash_table_lookup(bindings, key);
    if (cell == NULL)
        g_hash_table_insert(bindings, (void *)key, cell = ARENA_NEW(double));
    *cell = value;
}

void bind_value(GHashTable *bindings, const Variable *variable, double value)
{
    bind_key(bindings, variable, value);
}

void bind_intrinsic(GHashTable *bindings, const char *name, double value)
{
    bind_key(bindings, g_intern_string(name), value);
}

static int64_t whole(double value)
{
    return fabs(value) < 0x1p62 ? (int64_t)value : 0;
}

static double apply(Operator op, double left, double right)
{
    switch (op) {
    case OP_NEGATE:
        return -left;
    case OP_NOT:
        return left == 0;
    case OP_COMPLEMENT:
        return -left - 1;
    case OP_MULTIPLY:
        return left * right;
    case OP_DIVIDE:
        return right != 0 ? left / right : 0;
    case OP_REMAINDER:
        return right != 0 ? fmod(left, right) : 0;
    case OP_FLOOR_DIVIDE:
        return right != 0 ? floor(left / right) : 0;
    case OP_ADD:
        return left + right;
    case OP_SUBTRACT:
        return left - right;
    case OP_SHIFT_LEFT:
        return left * exp2(right);
    case OP_SHIFT_RIGHT:
        return floor(left / exp2(right));
    case OP_LESS:
        return left < right;
    case OP_LESS_EQUAL:
        return left <= right;
    case OP_GREATER:
        return left > right;
    case OP_GREATER_EQUAL:
        return left >= right;
    case OP_EQUAL:
        return left == right;
    case OP_NOT_EQUAL:
        return left != right;
    case OP_BIT_AND:
        return (double)(whole(left) & whole(right));
    case OP_BIT_XOR:
        return (double)(whole(left) ^ whole(right));
    case OP_BIT_OR:
        return (double)(whole(left) | whole(right));
    case OP_AND:
        return left != 0 && right != 0;
    case OP_OR:
        return left != 0 || right != 0;
    case OP_MINIMUM:
    case OP_LATEST_MINIMUM:
        return fmin(left, right);
    case OP_MAXIMUM:
    case OP_LATEST_MAXIMUM:
        return fmax(left, right);
    case OP_NONE:
        break;
    }
    return left;
}

static double evaluate_unrounded(const Expr *expr, GHashTable *bindings)
{
    if (expr->kind == EXPR_INTEGER)
        return (double)expr->integer;
    if (expr->kind == EXPR_REAL)
        return expr->real;
    if (expr->kind == EXPR_VARIABLE) {
        const double *cell = g_hash_table_lookup(bindings, expr->variable);
        return cell != NULL ? *cell : 1;
    }
    const double *bound = expr->kind == EXPR_INTRINSIC
                              ? g_hash_table_lookup(bindings, g_intern_string(expr->name))
                              : NULL;
    if (bound != NULL)
        return *bound;
    double first = expr->count > 0 ? evaluate(expr->operands[0], bindings) : 1;
    if (expr->kind == EXPR_SELECT)
        return evaluate(expr->operands[first != 0 ? 1 : 2], bindings);
    if (expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY)
        return apply(expr->op, first, expr->count > 1 ? evaluate(expr->operands[1], bindings) : 0);
    return first;
}

double evaluate(const Expr *expr, GHashTable *bindings)
{
    double value = evaluate_unrounded(expr, bindings);
    if (expr->type->kind == TYPE_BOOL)
        return value != 0;
    return type_is_integral(expr->type) ? trunc(value) : value;
}
