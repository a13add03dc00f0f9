// Needs a scalar expression and what varies; gives its vector.
#include "cpu/widener.h"

#include "cpu/range.h"

#include <string.h>

const Type *widener_type(Widener *widener, const Type *type)
{
    if (type == type_bool)
        return widener->mask_type;
    if (type->kind != TYPE_INTEGER && type->kind != TYPE_FLOAT) {
        widener->has_failed = true;
        return widener->mask_type;
    }
    if (type->size > widener->mask_type->element->size)
        widener->result.is_too_wide = true;
    return type_vector(type, widener->lanes->lanes);
}

Expr *mask_for(const Type *vector, Expr *mask)
{
    return expr_cast(type_vector(type_integer(vector->element->size, true), (int)vector->count),
                     mask);
}

Expr *mask_any(Expr *mask)
{
    return expr_intrinsic("any", type_bool, 1, &mask);
}

Expr *vector_blend(Expr *mask, Expr *if_true, Expr *if_false)
{
    return expr_select(mask_for(if_true->type, mask), if_true, if_false);
}

Expr *vector_lane(Expr *vector, Expr *lane)
{
    return expr_intrinsic("lane", vector->type->element, 2, (Expr *[]){vector, lane});
}

Expr *vector_fold(Stmt *block, Operator op, Expr *vector)
{
    if (vector->kind != EXPR_VARIABLE)
        vector = stmt_let(block, "lanes", vector);
    if (vector->type->count == 2)
        return expr_binary(op, vector_lane(vector, expr_index(0)),
                           vector_lane(vector, expr_index(1)));
    const Type *half = type_vector(vector->type->element, (int)vector->type->count / 2);
    return vector_fold(block, op,
                       expr_binary(op, expr_intrinsic("low_half", half, 1, &vector),
                                   expr_intrinsic("high_half", half, 1, &vector)));
}

static Expr *lane_numbers(const Type *type)
{
    return expr_intrinsic("lane_numbers", type, 0, NULL);
}

Expr *widener_first_lanes(Widener *widener, Expr *count)
{
    const Type *type = widener->mask_type;
    return expr_less(lane_numbers(type), expr_cast(type, expr_cast(type->element, count)));
}

Mask *widener_narrow(Widener *widener, Expr *condition)
{
    if (widener->mask->value)
        condition = expr_binary(OP_BIT_AND, widener->mask->value, condition);
    Mask *mask = ARENA_NEW(Mask);
    *mask = (Mask){stmt_let(widener->block, "active", condition), widener->mask, true, false};
    return mask;
}

Expr *widen_uniform(Widener *widener, Expr *expr)
{
    if (!widener->mask->may_be_empty || !widener_needs_a_lane(widener, stmt_evaluate(expr)))
        return expr;
    return expr_select(mask_any(widener->mask->value), expr, expr_number(expr->type, 0));
}

typedef struct {
    Widener *widener;
    Expr *lane;
} InLane;

static Expr *take_lane(Expr *expr, void *context)
{
    const InLane *in = context;
    const Lanes *lanes = in->widener->lanes;
    if (expr->kind == EXPR_VARIABLE && expr->variable == lanes->counter)
        return expr_add(lanes->first, in->lane);
    if (expr->kind == EXPR_VARIABLE) {
        Expr *vector = g_hash_table_lookup(in->widener->varying, expr->variable);
        return vector ? expr_cast(expr->type, vector_lane(vector, in->lane)) : expr;
    }
    Array *wide =
        expr->kind == EXPR_LOAD ? g_hash_table_lookup(in->widener->varying, expr->array) : NULL;
    if (!wide)
        return expr;
    Expr *subscripts[MAX_RANK + 1];
    for (int dimension = 0; dimension < expr->count; dimension++)
        subscripts[dimension] = expr->operands[dimension];
    subscripts[expr->count] = in->lane;
    return expr_load(wide, subscripts);
}

Expr *widener_in_lane(Widener *widener, Expr *expr, Expr *lane)
{
    return expr_simplify(expr_rewrite(expr, take_lane, &(InLane){widener, lane}));
}

// True is all ones in a mask.
static Expr *as_lane_value(const Widener *widener, Expr *scalar)
{
    if (scalar->type != type_bool)
        return scalar;
    return expr_unary(OP_NEGATE, expr_cast(widener->mask_type->element, scalar));
}

Expr *widen_by_lanes(Widener *widener, Expr *expr)
{
    widener->result.goes_by_lanes = true;
    int count = widener->lanes->lanes;
    Expr **values = ARENA_ARRAY(Expr *, count);
    for (int lane = 0; lane < count; lane++) {
        Expr *value = as_lane_value(widener, widener_in_lane(widener, expr, expr_index(lane)));
        if (widener->mask->value) {
            Expr *is_active = vector_lane(widener->mask->value, expr_index(lane));
            value =
                expr_select(expr_cast(type_bool, is_active), value, expr_number(value->type, 0));
        }
        values[lane] = value;
    }
    return expr_intrinsic("make", widener_type(widener, expr->type), count, values);
}

// Whether an index grows by the same constant from each lane to the next.
static bool is_linear(Widener *widener, Expr *expr, int64_t *slope)
{
    Variable *counter = widener->lanes->counter;
    return expr_constant_slope(expr, counter, slope) &&
           !widener_varies(widener, expr_replace(expr, counter, expr_index(0)));
}

static Expr *in_first_lane(Widener *widener, Expr *expr)
{
    return widen_uniform(widener, widener_in_lane(widener, expr, expr_index(0)));
}

// The sums are unsigned, because inactive lanes may overflow.
static Expr *widen_linear(Widener *widener, Expr *expr, int64_t slope, const Type *type)
{
    const Type *lane = type_integer(type->size, false), *vector = widener_type(widener, lane);
    Expr *steps = lane_numbers(vector);
    if (slope != 1)
        steps = expr_multiply(steps, expr_cast(vector, expr_integer(lane, slope)));
    Expr *first = expr_cast(vector, expr_cast(lane, in_first_lane(widener, expr)));
    return expr_cast(widener_type(widener, type), expr_add(first, steps));
}

// An ordering of counters holds in a run of lanes at one end, which scalar code can find.
static Expr *compare_counters(Widener *widener, Expr *expr)
{
    Expr *excess = expr_subtract(expr->operands[0], expr->operands[1]);
    int64_t slope;
    if (!is_linear(widener, excess, &slope) || (slope != 1 && slope != -1))
        return NULL;
    Expr *at_first = in_first_lane(widener, excess);
    Expr *equal_at = slope > 0 ? expr_unary(OP_NEGATE, at_first) : at_first;
    Expr *below[2];
    for (int includes_equal = 0; includes_equal < 2; includes_equal++) {
        Expr *count = expr_simplify(expr_offset(equal_at, includes_equal));
        count = expr_minimum(expr_maximum(count, expr_index(0)), expr_index(widener->lanes->lanes));
        below[includes_equal] = widener_first_lanes(widener, count);
    }
    if (expr->op == OP_EQUAL || expr->op == OP_NOT_EQUAL) {
        Expr *equal = expr_binary(OP_BIT_XOR, below[0], below[1]);
        return expr->op == OP_EQUAL ? equal : expr_unary(OP_COMPLEMENT, equal);
    }
    bool is_less = expr->op == OP_LESS || expr->op == OP_LESS_EQUAL;
    bool is_strict = expr->op == OP_LESS || expr->op == OP_GREATER;
    if (is_less == (slope > 0))
        return below[!is_strict];
    return expr_unary(OP_COMPLEMENT, below[is_strict]);
}

static Expr *widen_under(Widener *widener, Expr *expr, Expr *condition)
{
    Stmt *use = stmt_evaluate(expr);
    if (list_count(stmt_find_exprs(use, EXPR_LOAD)) == 0 &&
        list_count(stmt_find_exprs(use, EXPR_BINARY)) + list_count(expr_find(expr, EXPR_MATH)) == 0)
        return widen_expr(widener, expr);
    Mask *outer = widener->mask;
    int known = list_count(widener->known_loads);
    widener->mask = widener_narrow(widener, condition);
    Expr *vector = widen_expr(widener, expr);
    widener->mask = outer;
    g_ptr_array_set_size(widener->known_loads, known);
    return vector;
}

static Expr *widen_into(Widener *widener, Stmt *block, Expr *expr)
{
    Stmt *outer = widener->block;
    int known = list_count(widener->known_loads);
    widener->block = block;
    Expr *vector = widen_expr(widener, expr);
    widener->block = outer;
    g_ptr_array_set_size(widener->known_loads, known);
    return vector;
}

static Expr *widen_choice(Widener *widener, Expr *condition, Expr *if_true, Expr *if_false)
{
    if (widener_varies(widener, condition)) {
        Expr *holds = stmt_let(widener->block, "holds", widen_expr(widener, condition));
        Expr *chosen = widen_under(widener, if_true, holds);
        Expr *other = widen_under(widener, if_false, expr_unary(OP_COMPLEMENT, holds));
        return vector_blend(holds, chosen, other);
    }
    condition = widen_uniform(widener, condition);
    Stmt *then = stmt_block(NULL), *otherwise = stmt_block(NULL);
    Expr *chosen = widen_into(widener, then, if_true);
    Expr *other = widen_into(widener, otherwise, if_false);
    if (stmt_is_empty(then) && stmt_is_empty(otherwise))
        return expr_select(condition, chosen, other);
    Variable *result = variable_new("chosen", chosen->type);
    stmt_append(then, stmt_assign(expr_variable(result), chosen));
    stmt_append(otherwise, stmt_assign(expr_variable(result), other));
    stmt_append(widener->block, stmt_declare(result, NULL));
    stmt_append(widener->block, stmt_if(condition, then, otherwise));
    return expr_variable(result);
}

static Expr *widen_logic(Widener *widener, Expr *expr)
{
    Expr *left = expr->operands[0], *right = expr->operands[1];
    bool is_and = expr->op == OP_AND;
    if (!widener_varies(widener, left))
        return widen_choice(widener, left, is_and ? right : expr_bool(true),
                            is_and ? expr_bool(false) : right);
    Expr *holds = stmt_let(widener->block, "holds", widen_expr(widener, left));
    Expr *second = widen_under(widener, right, is_and ? holds : expr_unary(OP_COMPLEMENT, holds));
    return expr_binary(is_and ? OP_BIT_AND : OP_BIT_OR, holds, second);
}

// There is no vector division of integers, but that of doubles is exact for ints, and never traps.
static Expr *divide_as_doubles(Widener *widener, const Expr *expr)
{
    Expr *dividend = stmt_let(widener->block, "dividend", widen_expr(widener, expr->operands[0]));
    Expr *divisor = stmt_let(widener->block, "divisor", widen_expr(widener, expr->operands[1]));
    const Type *doubles = widener_type(widener, type_double);
    Expr *ratio = expr_binary(OP_DIVIDE, expr_cast(doubles, dividend), expr_cast(doubles, divisor));
    Expr *quotient = expr_cast(dividend->type, ratio);
    return expr->op == OP_DIVIDE ? quotient
                                 : expr_subtract(dividend, expr_multiply(quotient, divisor));
}

static Expr *widen_division(Widener *widener, Expr *expr)
{
    Expr *divisor = expr->operands[1];
    bool is_by_constant = divisor->kind == EXPR_INTEGER && divisor->integer > 0;
    if (!is_by_constant && expr->op != OP_FLOOR_DIVIDE && expr->type == type_int)
        return divide_as_doubles(widener, expr);
    if (!is_by_constant || expr->op == OP_FLOOR_DIVIDE || expr->type->size == 8)
        return widen_by_lanes(widener, expr);
    return expr_binary(expr->op, widen_expr(widener, expr->operands[0]), divisor);
}

static Expr *widen_binary(Widener *widener, Expr *expr)
{
    Operator op = expr->op;
    Expr *left = expr->operands[0], *right = expr->operands[1];
    if (op == OP_AND || op == OP_OR)
        return widen_logic(widener, expr);
    if (left->type == type_bool && operator_is_comparison(op)) {
        left = expr_cast(type_int, left);
        right = expr_cast(type_int, right);
    }
    if (operator_is_comparison(op) && left->type == type_index) {
        Expr *mask = compare_counters(widener, expr);
        if (mask)
            return mask;
    }
    if (left->type == type_bool && op != OP_BIT_AND && op != OP_BIT_OR && op != OP_BIT_XOR)
        return widen_by_lanes(widener, expr);
    if (type_is_integral(expr->type) &&
        (op == OP_DIVIDE || op == OP_REMAINDER || op == OP_FLOOR_DIVIDE))
        return widen_division(widener, expr);
    Expr *first = widen_expr(widener, left);
    if (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT) {
        right = expr_cast(left->type, right);
        if (!widener_varies(widener, right))
            return expr_binary(op, first, widen_uniform(widener, right));
    }
    Expr *result = expr_binary(op, first, widen_expr(widener, right));
    return operator_is_comparison(op) ? expr_cast(widener->mask_type, result) : result;
}

static Expr *widen_cast(Widener *widener, Expr *expr)
{
    Expr *operand = expr->operands[0];
    const Type *from = operand->type, *to = expr->type;
    int64_t slope;
    if (to == type_bool)
        return widen_expr(widener, expr_binary(OP_NOT_EQUAL, operand, expr_number(from, 0)));
    if (to->kind == TYPE_INTEGER && is_linear(widener, operand, &slope))
        return widen_linear(widener, operand, slope, to);
    Expr *vector = operand->kind == EXPR_LOAD ? widen_load_promoted(widener, operand)
                                              : widen_expr(widener, operand);
    const Type *type = widener_type(widener, to);
    if (from == type_bool)
        return vector_blend(vector, expr_number(type, 1), expr_number(type, 0));
    // Floats convert to and from no integer that is narrower than an int.
    if (type_is_float(from) != type_is_float(to) && MIN(from->size, to->size) < type_int->size)
        vector = expr_cast(widener_type(widener, type_int), vector);
    return expr_cast(type, vector);
}

// Those whose vector form gives the very bits of the scalar one.
static bool is_exact_function(const Widener *widener, const char *name)
{
    static const char *const ANYWHERE[] = {"fabs", "copysign", "sqrt", NULL};
    static const char *const WITH_AVX[] = {"floor",     "ceil", "trunc", "rint",
                                           "nearbyint", "fma",  NULL};
    static const char *const BUT_FOR_ZEROS[] = {"fmin", "fmax", NULL};
    const Lowering *lowering = widener->lowering;
    return g_strv_contains(ANYWHERE, name) ||
           (lowering->machine->level >= 3 && g_strv_contains(WITH_AVX, name)) ||
           (!lowering->options->is_strict && g_strv_contains(BUT_FOR_ZEROS, name));
}

static bool is_library_function(const Widener *widener, const char *name)
{
    static const char *const NAMES[] = {
        "acos",  "acosh", "asin", "asinh", "atan",  "atan2", "atanh", "cbrt",  "cos",
        "cosh",  "erf",   "erfc", "exp",   "exp10", "exp2",  "expm1", "hypot", "log",
        "log10", "log1p", "log2", "pow",   "sin",   "sinh",  "tan",   "tanh",  NULL};
    const Lowering *lowering = widener->lowering;
    return !lowering->is_exact && lowering_allows(lowering, TACTIC_VECTOR_MATH) &&
           g_strv_contains(NAMES, name);
}

static Expr *widen_math(Widener *widener, Expr *expr)
{
    if (g_str_has_prefix(expr->name, "bits_")) {
        Expr *bits = widen_expr(widener, expr->operands[0]);
        return expr_intrinsic("vector_bits", widener_type(widener, expr->type), 1, &bits);
    }
    bool is_exact = is_exact_function(widener, expr->name);
    bool has_one_type = type_is_float(expr->type);
    for (int index = 0; index < expr->count; index++)
        has_one_type &= expr->operands[index]->type == expr->type;
    if (!has_one_type || widener_type(widener, expr->type)->size < 16 ||
        (!is_exact && !is_library_function(widener, expr->name)))
        return widen_by_lanes(widener, expr);
    const Type *type = widener_type(widener, expr->type);
    Expr **operands = ARENA_ARRAY(Expr *, expr->count);
    for (int index = 0; index < expr->count; index++) {
        operands[index] = widen_expr(widener, expr->operands[index]);
        // What inactive lanes hold could send the library down its slow path.
        if (!is_exact && widener->mask->value)
            operands[index] = vector_blend(widener->mask->value, operands[index],
                                           expr_cast(type, expr_real(expr->type, 0.5)));
    }
    if (!is_exact)
        lowering_note(widener->lowering, TACTIC_VECTOR_MATH);
    return expr_math(expr->name, type, expr->count, operands);
}

Expr *widen_expr(Widener *widener, Expr *expr)
{
    int64_t slope;
    if (!widener_varies(widener, expr))
        return expr_cast(widener_type(widener, expr->type),
                         as_lane_value(widener, widen_uniform(widener, expr)));
    if (is_linear(widener, expr, &slope))
        return widen_linear(widener, expr, slope, expr->type);
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return g_hash_table_lookup(widener->varying, expr->variable);
    case EXPR_UNARY:
        if (expr->op == OP_NOT)
            return expr_unary(OP_COMPLEMENT,
                              widen_expr(widener, expr_cast(type_bool, expr->operands[0])));
        return expr_unary(expr->op, widen_expr(widener, expr->operands[0]));
    case EXPR_BINARY:
        return widen_binary(widener, expr);
    case EXPR_SELECT:
        return widen_choice(widener, expr->operands[0], expr->operands[1], expr->operands[2]);
    case EXPR_CAST:
        return widen_cast(widener, expr);
    case EXPR_MATH:
        return widen_math(widener, expr);
    case EXPR_LOAD:
        return widen_load(widener, expr);
    default:
        return widen_by_lanes(widener, expr);
    }
}
