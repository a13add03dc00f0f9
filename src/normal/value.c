// Needs a lowered expression; gives it in its own type, with what is known of its variables filled
// in. Comparisons of counters move to type_index, where the model can read them.
#include "normal/symbolic.h"

enum {
    MAX_WORK = 1000000
};

Expr *expr_lost(const Type *type)
{
    return expr_intrinsic("lost", type, 0, NULL);
}

const Path *symbolic_enter(Symbolic *symbolic, Expr *condition, bool is_loop)
{
    Path path = {condition, is_loop, symbolic->path};
    symbolic->path = arena_copy(&path, sizeof path);
    return path.outer;
}

// The conditions inside the current statement, as far as the guard can follow them.
static Expr *inner_condition(Symbolic *symbolic)
{
    Expr *condition = expr_bool(true);
    for (const Path *path = symbolic->path; path != symbolic->statement_path; path = path->outer) {
        Expr *level = expr_bool(true);
        FOR_EACH (Expr, conjunct, expr_conjuncts(path->condition))
            if (symbolic_grade(symbolic, conjunct) <= GRADE_COUNTED)
                level = expr_and(level, conjunct);
        condition = expr_and(level, condition);
    }
    return condition;
}

static bool is_required(const Stmt *block, const Need *need)
{
    FOR_EACH (const Stmt, stmt, block->children)
        if (stmt->kind == STMT_REQUIRE && expr_equal(stmt->require.value, need->value) &&
            interval_is_within((Interval){stmt->require.lowest, stmt->require.highest},
                               need->range))
            return true;
    return false;
}

void symbolic_require(Symbolic *symbolic, const List *needs)
{
    FOR_EACH (const Need, need, needs) {
        Need here = *need;
        here.condition = expr_and(inner_condition(symbolic), need->condition);
        here.value = draft_without_landmarks(symbolic->draft, need->value);
        if (symbolic->test_needs) {
            list_add(symbolic->test_needs, arena_copy(&here, sizeof here));
            continue;
        }
        if (symbolic->is_trial || is_required(symbolic->block, &here) ||
            interval_is_within(symbolic_interval(symbolic, here.value), here.range))
            continue;
        Stmt *require =
            stmt_requirement(here.value, here.range.lowest, here.range.highest, here.reason);
        stmt_append(symbolic->block, stmt_if(here.condition, require, NULL));
    }
}

static bool is_null(const Expr *base)
{
    return base && base->kind == EXPR_CAST;
}

static Expr *test_for_null(const Symbolic *symbolic, Expr *base)
{
    if (!base || base->kind == EXPR_DEREFERENCE || base->kind == EXPR_INTRINSIC)
        return expr_lost(type_bool);
    if (base->kind == EXPR_SELECT)
        return expr_select(base->operands[0], test_for_null(symbolic, base->operands[1]),
                           test_for_null(symbolic, base->operands[2]));
    const Object *object = draft_object(symbolic->draft, base);
    if (is_null(base) || (object && !object->is_pointee))
        return expr_bool(is_null(base));
    return expr_binary(OP_EQUAL, expr_cast(type_index, base), expr_index(0));
}

Whole symbolic_distance(Symbolic *symbolic, Expr *first, Expr *second)
{
    Whole to = symbolic_whole(symbolic, first), from = symbolic_whole(symbolic, second);
    Expr *bytes = draft_without_landmarks(symbolic->draft, index_difference(to.index, from.index));
    if (!to.base || !from.base)
        bytes = expr_lost(type_index);
    else if (!expr_equal(to.base, from.base))
        bytes = index_sum(bytes, expr_subtract(symbolic_address(symbolic, to.base),
                                               symbolic_address(symbolic, from.base)));
    return (Whole){.index = bytes, .is_exact = true, .needs = needs_joined(to.needs, from.needs)};
}

static Expr *compare_pointers(Symbolic *symbolic, Expr *expr)
{
    for (int side = 0; side < 2; side++) {
        if (!is_null(symbolic_whole(symbolic, expr->operands[side]).base))
            continue;
        Expr *test = test_for_null(symbolic, symbolic_whole(symbolic, expr->operands[!side]).base);
        if (expr->op != OP_EQUAL && expr->op != OP_NOT_EQUAL)
            return expr_lost(type_bool);
        return expr->op == OP_EQUAL ? test : expr_not(test);
    }
    Whole distance = symbolic_distance(symbolic, expr->operands[0], expr->operands[1]);
    symbolic_require(symbolic, distance.needs);
    Expr *unit = expr_index(MAX(index_content(distance.index), 1));
    return expr_binary(expr->op, index_exact_quotient(distance.index, unit), expr_index(0));
}

static Expr *compare_indices(const Symbolic *symbolic, Operator op, Expr *left, Expr *right)
{
    int64_t difference;
    if (expr_constant_difference(left, right, &difference))
        return expr_binary(op, expr_index(difference), expr_index(0));
    Expr *comparison = expr_binary(op, left, right);
    Expr *margin = symbolic->test_needs ? NULL : comparison_margin(comparison);
    Interval range = margin ? symbolic_interval(symbolic, margin) : (Interval){0, 1};
    return range.lowest > 0 || range.highest <= 0 ? expr_bool(range.lowest > 0) : comparison;
}

// `at < n` in an unsigned type, where `at` may have gone below zero, is at >= 0 && at < n.
static Expr *compare_wrapped(Symbolic *symbolic, Expr *expr, int side, Whole wrapped)
{
    const Type *type = expr->operands[0]->type;
    Whole other = symbolic_exact(symbolic, expr->operands[!side]);
    List *needs = needs_joined(wrapped.needs, other.needs);
    if (!other.is_exact)
        return NULL;
    if (type->size < type_index->size &&
        !(needs_add(symbolic, &needs, wrapped.index, (Interval){INT32_MIN, UINT32_MAX},
                    INDEX_WRAPS) &&
          needs_add(symbolic, &needs, other.index, (Interval){0, INT32_MAX}, INDEX_WRAPS)))
        return NULL;
    symbolic_require(symbolic, needs);
    Expr *plain = side ? compare_indices(symbolic, expr->op, other.index, wrapped.index)
                       : compare_indices(symbolic, expr->op, wrapped.index, other.index);
    Expr *is_negative = expr_less(wrapped.index, expr_index(0));
    bool wants_less = (expr->op == OP_LESS || expr->op == OP_LESS_EQUAL) == (side == 0);
    return wants_less ? expr_and(expr_not(is_negative), plain) : expr_or(is_negative, plain);
}

// Two values are equal in their type if they are equal modulo its width.
static Expr *compare_congruent(Symbolic *symbolic, Expr *expr, const Whole sides[2])
{
    List *needs = needs_joined(sides[0].needs, sides[1].needs);
    Expr *difference = index_difference(sides[0].index, sides[1].index);
    if (expr->operands[0]->type->size < type_index->size &&
        !needs_add(symbolic, &needs, difference, (Interval){-(int64_t)UINT32_MAX, UINT32_MAX},
                   INDEX_WRAPS))
        return NULL;
    symbolic_require(symbolic, needs);
    return compare_indices(symbolic, expr->op, sides[0].index, sides[1].index);
}

// Under -fwrapv a long may wrap where it is no subscript and counts no loop.
static bool is_wrapping_long(const Symbolic *symbolic, const Type *type)
{
    return type == type_index && symbolic->draft->options->integers_wrap;
}

// Has the guard show that the sides of a comparison are what their polynomials say.
static bool rule_out_overflow(Symbolic *symbolic, Whole sides[2])
{
    for (int side = 0; side < 2; side++) {
        Whole *whole = &sides[side];
        if (expr_is_sum_or_product(whole->index) &&
            !needs_add(symbolic, &whole->needs, whole->index,
                       (Interval){INT64_MIN / 2, INT64_MAX / 2}, INDEX_WRAPS))
            return false;
    }
    return true;
}

// NULL if the comparison is better left in its own type.
static Expr *compare_integers(Symbolic *symbolic, Expr *expr)
{
    const Type *type = expr->operands[0]->type;
    bool is_test = symbolic->test_needs != NULL;
    Whole sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = symbolic_whole(symbolic, expr->operands[side]);
        if (symbolic_grade(symbolic, sides[side].index) > (is_test ? GRADE_DATA : GRADE_COUNTED))
            return NULL;
    }
    if (!is_test && is_wrapping_long(symbolic, type) && !rule_out_overflow(symbolic, sides))
        return NULL;
    bool is_equality = expr->op == OP_EQUAL || expr->op == OP_NOT_EQUAL;
    for (int side = 0; side < 2 && !is_test && !type->is_signed && type->size >= 4; side++) {
        if (sides[side].is_exact || !index_is_tame(sides[0].index, type) ||
            !index_is_tame(sides[1].index, type))
            continue;
        if (is_equality)
            return compare_congruent(symbolic, expr, sides);
        if (symbolic_grade(symbolic, sides[side].index) == GRADE_COUNTED &&
            symbolic_interval(symbolic, sides[side].index).lowest < 0)
            return compare_wrapped(symbolic, expr, side, sides[side]);
    }
    for (int side = 0; side < 2; side++) {
        if (!sides[side].is_exact)
            sides[side] =
                (is_test ? symbolic_bound : symbolic_exact)(symbolic, expr->operands[side]);
        if (!sides[side].is_exact)
            return NULL;
    }
    // Fixed values gain nothing from a guard that might fail.
    if (!is_test && (sides[0].needs || sides[1].needs) &&
        symbolic_grade(symbolic, expr_add(sides[0].index, sides[1].index)) == GRADE_FIXED)
        return NULL;
    symbolic_require(symbolic, needs_joined(sides[0].needs, sides[1].needs));
    return compare_indices(symbolic, expr->op, sides[0].index, sides[1].index);
}

static Expr *value_under(Symbolic *symbolic, Expr *condition, Expr *expr)
{
    const Path *path = symbolic_enter(symbolic, condition, false);
    Expr *value = symbolic_value(symbolic, expr);
    symbolic->path = path;
    return value;
}

static Expr *select_value(Symbolic *symbolic, Expr *expr)
{
    Expr *condition = symbolic_value(symbolic, expr->operands[0]);
    if (condition->kind == EXPR_INTEGER)
        return symbolic_value(symbolic, expr->operands[condition->integer ? 1 : 2]);
    Expr *if_true = value_under(symbolic, condition, expr->operands[1]);
    return expr_select(condition, if_true,
                       value_under(symbolic, expr_not(condition), expr->operands[2]));
}

static Expr *logic_value(Symbolic *symbolic, Expr *expr)
{
    Expr *left = symbolic_value(symbolic, expr->operands[0]);
    Expr *goes_on = expr->op == OP_AND ? left : expr_not(left);
    if (expr_is_integer(goes_on, 0))
        return left;
    return expr_binary(expr->op, left, value_under(symbolic, goes_on, expr->operands[1]));
}

static Expr *operand_value(Expr *expr, void *symbolic)
{
    return symbolic_value(symbolic, expr);
}

Expr *symbolic_operation(Symbolic *symbolic, Expr *expr)
{
    if (++symbolic->work > MAX_WORK)
        draft_refuse(symbolic->draft, "split it into smaller nests",
                     "its index arithmetic is too involved");
    if (expr->kind == EXPR_VARIABLE) {
        Expr *known = symbolic_binding(symbolic, expr->variable)->value;
        return known ? known : expr;
    }
    if (expr->kind == EXPR_DEREFERENCE)
        return symbolic_load(symbolic, expr);
    if (expr->kind == EXPR_SELECT)
        return select_value(symbolic, expr);
    if (expr_is_operation(expr, OP_AND) || expr_is_operation(expr, OP_OR))
        return logic_value(symbolic, expr);
    if (expr->kind != EXPR_INTRINSIC) {
        Expr *value = expr_map(expr, operand_value, symbolic);
        return is_wrapping_long(symbolic, value->type) ? expr_wrapping(value) : value;
    }
    Whole whole = symbolic_whole(symbolic, expr);
    symbolic_require(symbolic, whole.needs);
    return whole.index;
}

// Such as at / channels % width, which unflatten_loops makes a counter of.
static bool is_coordinate(Symbolic *symbolic, const Expr *index)
{
    if (!expr_is_operation(index, OP_DIVIDE) && !expr_is_operation(index, OP_REMAINDER))
        return false;
    const Expr *dividend = index->operands[0], *divisor = index->operands[1];
    return divisor->kind != EXPR_INTEGER && symbolic_grade(symbolic, divisor) == GRADE_FIXED &&
           symbolic_grade(symbolic, dividend) == GRADE_COUNTED &&
           (dividend->kind == EXPR_VARIABLE || is_coordinate(symbolic, dividend));
}

Expr *symbolic_value(Symbolic *symbolic, Expr *expr)
{
    if (expr->kind != EXPR_BINARY || type_is_float(expr->operands[0]->type))
        return symbolic_operation(symbolic, expr);
    if (expr->operands[0]->type->kind == TYPE_POINTER)
        return compare_pointers(symbolic, expr);
    Expr *value = NULL;
    if (operator_is_comparison(expr->op) && expr->operands[0]->type != type_bool)
        value = compare_integers(symbolic, expr);
    if ((expr->op == OP_DIVIDE || expr->op == OP_REMAINDER) &&
        expr->operands[1]->kind != EXPR_INTEGER) {
        Whole whole = symbolic_whole(symbolic, expr);
        if (is_coordinate(symbolic, whole.index)) {
            symbolic_require(symbolic, whole.needs);
            value = expr_cast(expr->type, whole.index);
        }
    }
    return value ? value : symbolic_operation(symbolic, expr);
}
