// Builds and compares expressions; see expr.h.
#include "ir/expr.h"

#include <math.h>
#include <string.h>

#include "ir/fold.h"

Variable *variable_new(const char *name, const Type *type)
{
    Variable *variable = ARENA_NEW(Variable);
    *variable = (Variable){.name = name, .type = type};
    return variable;
}

Array *array_new_local(const char *name, const Type *element, Storage storage, int rank,
                       const int64_t *extents)
{
    Array *array = ARENA_NEW(Array);
    *array = (Array){.name = name, .element = element, .storage = storage, .rank = rank};
    for (int dimension = 0; dimension < rank; dimension++)
        array->extents[dimension] = extents[dimension];
    return array;
}

// Stands for the stride of a temporary's rows, which only its window knows.
static const int64_t UNKNOWN_ROW = 1021;

Array *array_new_temporary(const char *name, const Type *element, int rank)
{
    Array *array = ARENA_NEW(Array);
    *array = (Array){.name = name,
                     .element = element,
                     .storage = STORAGE_TEMPORARY,
                     .rank = rank,
                     .starts_undefined = true,
                     .is_dead_after = true};
    int64_t stride = 1;
    for (int dimension = rank - 1; dimension >= 0; dimension--) {
        array->strides[dimension] = expr_index(stride);
        stride *= rank - dimension < 6 ? UNKNOWN_ROW : 2;
    }
    return array;
}

Expr *expr_new(ExprKind kind, const Type *type, int count, Expr *const *operands)
{
    Expr *expr = ARENA_NEW(Expr);
    expr->kind = kind;
    expr->type = type;
    expr->count = count;
    if (count > 0)
        expr->operands = arena_copy(operands, (size_t)count * sizeof(Expr *));
    return expr;
}

static Expr *refold(const Expr *expr, Expr *const *operands)
{
    if (expr->kind == EXPR_UNARY)
        return fold_unary(expr->op, operands[0]);
    if (expr->kind == EXPR_BINARY)
        return fold_binary(expr->op, operands[0], operands[1]);
    if (expr->kind == EXPR_CAST)
        return fold_cast(expr->type, operands[0]);
    if (expr->kind == EXPR_SELECT && operands[0]->kind == EXPR_INTEGER)
        return operands[operands[0]->integer ? 1 : 2];
    return NULL;
}

Expr *expr_with_operands(const Expr *expr, Expr *const *operands)
{
    Expr *folded = refold(expr, operands);
    if (folded && folded->type == expr->type)
        return folded;
    Expr *copy = arena_copy(expr, sizeof *expr);
    copy->operands = arena_copy(operands, (size_t)expr->count * sizeof(Expr *));
    return copy;
}

static int64_t wrap_to_type(const Type *type, int64_t value)
{
    if (type->kind == TYPE_BOOL)
        return value != 0;
    if (type->kind != TYPE_INTEGER || type->size == 8)
        return value;
    int64_t modulus = INT64_C(1) << (8 * type->size);
    value &= modulus - 1;
    return value > type_highest(type) ? value - modulus : value;
}

Expr *expr_integer(const Type *type, int64_t value)
{
    Expr *expr = expr_new(EXPR_INTEGER, type, 0, NULL);
    expr->integer = wrap_to_type(type, value);
    return expr;
}

Expr *expr_index(int64_t value)
{
    return expr_integer(type_index, value);
}

Expr *expr_bool(bool value)
{
    return expr_integer(type_bool, value);
}

Expr *expr_real(const Type *type, double value)
{
    Expr *expr = expr_new(EXPR_REAL, type, 0, NULL);
    expr->real = type == type_float ? (float)value : value;
    return expr;
}

Expr *expr_number(const Type *type, int value)
{
    return expr_cast(type, expr_cast(type_lane(type), expr_index(value)));
}

Expr *expr_variable(Variable *variable)
{
    Expr *expr = expr_new(EXPR_VARIABLE, variable->type, 0, NULL);
    expr->variable = variable;
    return expr;
}

Expr *expr_unary(Operator op, Expr *operand)
{
    Expr *expr = fold_unary(op, operand);
    if (expr)
        return expr;
    expr = expr_new(EXPR_UNARY, op == OP_NOT ? type_bool : operand->type, 1, &operand);
    expr->op = op;
    return expr;
}

// Comparing vectors gives a mask with lanes of the same width.
static const Type *binary_type(Operator op, const Expr *left, const Expr *right)
{
    const Type *type = right->type->kind == TYPE_VECTOR ? right->type : left->type;
    if (!operator_is_comparison(op) && op != OP_AND && op != OP_OR)
        return type;
    if (type->kind != TYPE_VECTOR)
        return type_bool;
    return type_vector(type_integer(type->element->size, true), (int)type->count);
}

Expr *expr_binary(Operator op, Expr *left, Expr *right)
{
    if (op == OP_LATEST_MINIMUM || op == OP_LATEST_MAXIMUM)
        return expr_binary(op == OP_LATEST_MINIMUM ? OP_MINIMUM : OP_MAXIMUM, right, left);
    Expr *expr = fold_binary(op, left, right);
    if (expr)
        return expr;
    return expr_raw_binary(op, binary_type(op, left, right), left, right);
}

Expr *expr_select(Expr *condition, Expr *if_true, Expr *if_false)
{
    if (condition->kind == EXPR_INTEGER)
        return condition->integer ? if_true : if_false;
    const Type *type = if_false->type->kind == TYPE_VECTOR ? if_false->type : if_true->type;
    return expr_new(EXPR_SELECT, type, 3, (Expr *[]){condition, if_true, if_false});
}

Expr *expr_cast(const Type *type, Expr *operand)
{
    Expr *folded = fold_cast(type, operand);
    return folded ? folded : expr_new(EXPR_CAST, type, 1, &operand);
}

Expr *expr_math(const char *name, const Type *type, int count, Expr *const *operands)
{
    Expr *expr = expr_new(EXPR_MATH, type, count, operands);
    expr->name = name;
    return expr;
}

Expr *expr_intrinsic(const char *name, const Type *type, int count, Expr *const *operands)
{
    Expr *expr = expr_new(EXPR_INTRINSIC, type, count, operands);
    expr->name = name;
    return expr;
}

Expr *expr_load(Array *array, Expr *const *subscripts)
{
    return expr_load_vector(array, subscripts, 1);
}

Expr *expr_load_vector(Array *array, Expr *const *subscripts, int lanes)
{
    Expr *expr = expr_new(EXPR_LOAD, type_vector(array->element, lanes), array->rank, subscripts);
    expr->array = array;
    return expr;
}

Expr *expr_add(Expr *left, Expr *right)
{
    return expr_binary(OP_ADD, left, right);
}

Expr *expr_subtract(Expr *left, Expr *right)
{
    return expr_binary(OP_SUBTRACT, left, right);
}

Expr *expr_multiply(Expr *left, Expr *right)
{
    return expr_binary(OP_MULTIPLY, left, right);
}

Expr *expr_minimum(Expr *left, Expr *right)
{
    return expr_binary(OP_MINIMUM, left, right);
}

Expr *expr_maximum(Expr *left, Expr *right)
{
    return expr_binary(OP_MAXIMUM, left, right);
}

Expr *expr_less(Expr *left, Expr *right)
{
    return expr_binary(OP_LESS, left, right);
}

Expr *expr_and(Expr *left, Expr *right)
{
    return expr_binary(OP_AND, left, right);
}

Expr *expr_or(Expr *left, Expr *right)
{
    return expr_binary(OP_OR, left, right);
}

Expr *expr_not(Expr *operand)
{
    return expr_unary(OP_NOT, operand);
}

Expr *expr_offset(Expr *value, int64_t amount)
{
    if (amount < 0 && amount != INT64_MIN)
        return expr_subtract(value, expr_integer(value->type, -amount));
    return expr_add(value, expr_integer(value->type, amount));
}

Expr *expr_scale(Expr *value, int64_t factor)
{
    return expr_multiply(expr_integer(value->type, factor), value);
}

Expr *expr_divide_up(Expr *value, int64_t divisor)
{
    return expr_binary(OP_FLOOR_DIVIDE, expr_offset(value, divisor - 1),
                       expr_integer(value->type, divisor));
}

bool expr_is_integer(const Expr *expr, int64_t value)
{
    return expr->kind == EXPR_INTEGER && expr->integer == value;
}

bool expr_is_constant(const Expr *expr)
{
    return expr->kind == EXPR_INTEGER || expr->kind == EXPR_REAL;
}

const void *place_object(const Expr *place)
{
    return place->kind == EXPR_LOAD ? (const void *)place->array : (const void *)place->variable;
}

const char *place_name(const Expr *place)
{
    return place->kind == EXPR_LOAD ? place->array->name : place->variable->name;
}

bool arrays_may_meet(const List *first, const List *second)
{
    FOR_EACH (const Array, array, first)
        FOR_EACH (const Array, other, second)
            if (array == other || (array->may_coincide && other->may_coincide))
                return true;
    return false;
}

static bool heads_equal(const Expr *left, const Expr *right)
{
    switch (left->kind) {
    case EXPR_INTEGER:
        return left->integer == right->integer;
    case EXPR_REAL:
        return left->real == right->real && signbit(left->real) == signbit(right->real);
    case EXPR_VARIABLE:
        return left->variable == right->variable;
    case EXPR_UNARY:
    case EXPR_BINARY:
        return left->op == right->op;
    case EXPR_MATH:
    case EXPR_INTRINSIC:
        return strcmp(left->name, right->name) == 0;
    case EXPR_LOAD:
        return left->array == right->array;
    case EXPR_MEMBER:
        return left->member.offset == right->member.offset;
    case EXPR_CALL:
        return left->function == right->function;
    case EXPR_SELECT:
    case EXPR_CAST:
    case EXPR_ADDRESS:
    case EXPR_DEREFERENCE:
    case EXPR_SEQUENCE:
    case EXPR_LIST:
        return true;
    case EXPR_ASSIGN:
    case EXPR_OPAQUE:
        return false;
    }
    return false;
}

bool expr_equal(const Expr *left, const Expr *right)
{
    if (left == right)
        return true;
    if (!left || !right || left->kind != right->kind || left->type != right->type ||
        left->count != right->count || !heads_equal(left, right))
        return false;
    for (int index = 0; index < left->count; index++)
        if (!expr_equal(left->operands[index], right->operands[index]))
            return false;
    return true;
}

bool exprs_have(const List *exprs, const Expr *expr)
{
    FOR_EACH (const Expr, other, exprs)
        if (expr_equal(other, expr))
            return true;
    return false;
}

bool operator_is_comparison(Operator op)
{
    return op >= OP_LESS && op <= OP_NOT_EQUAL;
}

static Expr *extreme_value(const Type *type, bool is_highest)
{
    if (type_is_float(type))
        return expr_real(type, is_highest ? INFINITY : -INFINITY);
    if (!is_highest)
        return expr_integer(type, type_lowest(type));
    return expr_integer(type, type->is_signed ? type_highest(type) : -1);
}

bool operator_is_extreme(Operator op)
{
    return op >= OP_MINIMUM && op <= OP_LATEST_MAXIMUM;
}

Expr *operator_identity(Operator op, const Type *type)
{
    switch (op) {
    case OP_ADD: // -0.0 + x is x for every x, which does not hold of 0.0 + -0.0.
        return type_is_float(type) ? expr_real(type, -0.0) : expr_integer(type, 0);
    case OP_MULTIPLY:
        return expr_number(type, 1);
    case OP_MINIMUM:
    case OP_LATEST_MINIMUM:
        return extreme_value(type, true);
    case OP_MAXIMUM:
    case OP_LATEST_MAXIMUM:
        return extreme_value(type, false);
    case OP_BIT_AND:
        return expr_integer(type, -1);
    default:
        g_assert(op == OP_BIT_OR || op == OP_BIT_XOR);
        return expr_integer(type, 0);
    }
}

bool expr_is_operation(const Expr *expr, Operator op)
{
    return (expr->kind == EXPR_BINARY || expr->kind == EXPR_UNARY) && expr->op == op;
}

bool expr_is_sum_or_product(const Expr *expr)
{
    return expr_is_operation(expr, OP_ADD) || expr_is_operation(expr, OP_SUBTRACT) ||
           expr_is_operation(expr, OP_MULTIPLY) || expr_is_operation(expr, OP_NEGATE);
}

bool expr_is_division(const Expr *expr)
{
    return expr_is_operation(expr, OP_DIVIDE) || expr_is_operation(expr, OP_REMAINDER) ||
           expr_is_operation(expr, OP_FLOOR_DIVIDE);
}

Expr *expr_without_casts(Expr *expr)
{
    while (expr->kind == EXPR_CAST)
        expr = expr->operands[0];
    return expr;
}

Expr *expr_raw_binary(Operator op, const Type *type, Expr *left, Expr *right)
{
    Expr *binary = expr_new(EXPR_BINARY, type, 2, (Expr *[]){left, right});
    binary->op = op;
    return binary;
}

List *expr_operands_of(Expr *expr, Operator op)
{
    if (!expr_is_operation(expr, op))
        return list_of(expr);
    List *operands = expr_operands_of(expr->operands[0], op);
    list_add_all(operands, expr_operands_of(expr->operands[1], op));
    return operands;
}

bool expr_is_intrinsic(const Expr *expr, const char *name)
{
    return expr->kind == EXPR_INTRINSIC && g_str_equal(expr->name, name);
}
