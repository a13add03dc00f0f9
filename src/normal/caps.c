// Needs the test of a loop whose ends are 64-bit data; caps them, so that counting cannot overflow.
//
// Such data may stand for "none", as the empty range from LONG_MAX to LONG_MIN does. A cap changes
// only values beyond 2^61. A counter with such a value is no subscript, and if it is merely
// compared with an ordinary index, its loop does not run or does not end.
#include "normal/induction.h"

// They leave room for the steps of threads that share a loop, and for their own difference.
static const int64_t HIGHEST = INT64_C(1) << 62, LOWEST = -(INT64_C(1) << 61);

static const Interval ORDINARY = {-(INT64_C(1) << 60), INT64_C(1) << 60};

// With steps up to this, no loop lives to cover the distance from an ordinary index to a cap.
enum {
    MAX_CAPPED_STEP = 1 << 24
};

Whole symbolic_bound(Symbolic *symbolic, Expr *expr)
{
    Whole whole = symbolic_exact(symbolic, expr);
    if (whole.is_exact)
        return whole;
    Expr *highest = expr_integer(expr->type, HIGHEST);
    Expr *value = expr_minimum(symbolic_operation(symbolic, expr), highest);
    return (Whole){.index = expr_cast(type_index, value), .is_exact = true};
}

static bool is_cap(const Expr *expr)
{
    return expr_is_operation(expr, OP_MINIMUM) && expr_is_integer(expr->operands[1], HIGHEST);
}

static int index_cap_count(Expr *index)
{
    int count = 0;
    FOR_EACH (const Expr, operation, expr_find(index, EXPR_BINARY))
        count += is_cap(operation);
    return count;
}

static bool lacks_cap(Symbolic *symbolic, const Expr *value)
{
    if (value->type->kind != TYPE_INTEGER || value->type->size < type_index->size ||
        is_cap(value) || symbolic_grade(symbolic, value) <= GRADE_COUNTED ||
        interval_is_within(symbolic_interval(symbolic, value), (Interval){LOWEST, HIGHEST}))
        return false;
    if (value->kind == EXPR_VARIABLE || value->kind == EXPR_DEREFERENCE)
        return true;
    for (int index = 0; index < value->count; index++)
        if (lacks_cap(symbolic, value->operands[index]))
            return true;
    return false;
}

static Expr *capped(Expr *value)
{
    return expr_maximum(expr_minimum(value, expr_index(HIGHEST)), expr_index(LOWEST));
}

// In `k < first + 8`, where k starts at `first`, the data cancels out.
static bool counts_by_data(Symbolic *symbolic, const Recurrence *recurrence, Expr *conjunct)
{
    if (!expr_compares_indices(conjunct) || !expr_mentions(conjunct, recurrence->passes))
        return false;
    Expr *left = conjunct->operands[0], *right = conjunct->operands[1];
    return (lacks_cap(symbolic, left) || lacks_cap(symbolic, right)) &&
           symbolic_grade(symbolic, index_difference(left, right)) > GRADE_COUNTED;
}

bool caps_are_needed(Symbolic *symbolic, const Recurrence *recurrence, Expr *test)
{
    FOR_EACH (Expr, conjunct, expr_conjuncts(test))
        if (counts_by_data(symbolic, recurrence, conjunct))
            return true;
    return false;
}

void cap_starts(Symbolic *symbolic, Recurrence *recurrence)
{
    FOR_EACH (Induction, induction, recurrence->inductions) {
        if (!induction->is_tested || induction->variable->type != type_index ||
            !lacks_cap(symbolic, induction->start.index))
            continue;
        induction->true_start = induction->start.index;
        induction->start.index = capped(induction->start.index);
    }
}

// NULL if data that has no cap is added to a counter that has one.
static Expr *cap_side(Symbolic *symbolic, const Recurrence *recurrence, Expr *side)
{
    if (!lacks_cap(symbolic, side))
        return side;
    if (!expr_mentions(side, recurrence->passes))
        return capped(side);
    return index_cap_count(side) > 0 ? NULL : side;
}

Expr *cap_limits(Symbolic *symbolic, const Recurrence *recurrence, Expr *test)
{
    Expr *result = expr_bool(true);
    FOR_EACH (Expr, conjunct, expr_conjuncts(test)) {
        if (counts_by_data(symbolic, recurrence, conjunct)) {
            Expr *left = cap_side(symbolic, recurrence, conjunct->operands[0]);
            Expr *right = cap_side(symbolic, recurrence, conjunct->operands[1]);
            if (!left || !right)
                return NULL;
            conjunct = expr_binary(conjunct->op, left, right);
        }
        result = expr_and(result, conjunct);
    }
    return result;
}

bool caps_are_harmless(const Recurrence *recurrence, const List *conjuncts)
{
    FOR_EACH (Expr, conjunct, conjuncts)
        if (!expr_mentions(conjunct, recurrence->passes) && index_cap_count(conjunct) > 1)
            return false;
    FOR_EACH (const Induction, induction, recurrence->inductions) {
        if (!induction->true_start || induction->is_subscript)
            continue;
        Expr *test = list_count(conjuncts) == 1 ? list_at(conjuncts, 0) : NULL;
        if (!test || recurrence->tests_last || index_cap_count(test) != 1 ||
            !expr_mentions(recurrence->goes_on, induction->variable))
            return false;
    }
    return true;
}

static bool has_subscript(const Recurrence *recurrence)
{
    FOR_EACH (const Induction, induction, recurrence->inductions)
        if (induction->is_subscript)
            return true;
    return false;
}

bool caps_stay_far(Symbolic *symbolic, Recurrence *recurrence, Expr *margin, Expr *speed)
{
    if (index_cap_count(margin) == 0)
        return true;
    Expr *fixed = expr_index(0);
    FOR_EACH (const Term, term, polynomial_from_expr(margin)) {
        Expr *part = index_product(term_product(term), expr_index(term->coefficient));
        if (symbolic_grade(symbolic, part) == GRADE_FIXED)
            fixed = index_sum(fixed, part);
        else if (index_cap_count(part) == 0 && !has_subscript(recurrence) &&
                 !interval_is_within(symbolic_interval(symbolic, part), ORDINARY))
            return false;
    }
    return needs_add(symbolic, &recurrence->start_needs, fixed, ORDINARY,
                     "a bound is too near the end of its type's range") &&
           needs_add(symbolic, &recurrence->start_needs, speed,
                     (Interval){INT64_MIN, MAX_CAPPED_STEP},
                     "a loop over 64-bit data takes very long steps");
}

// Whether it is 0 where both of its two ends are at the same cap.
static bool is_plain_difference(Expr *margin)
{
    Polynomial *terms = polynomial_from_expr(margin);
    int64_t total = 0;
    FOR_EACH (const Term, term, terms) {
        if (list_count(term->factors) != 1 || index_cap_count(term_product(term)) != 1)
            return false;
        total += term->coefficient;
    }
    return total == 0;
}

Expr *count_within_caps(const Recurrence *recurrence, Expr *margin, Expr *count)
{
    if (index_cap_count(margin) < 2 || is_plain_difference(margin))
        return count;
    FOR_EACH (const Induction, induction, recurrence->inductions) {
        if (!induction->true_start)
            continue;
        Expr *is_ordinary = expr_and(expr_less(expr_index(LOWEST), induction->start.index),
                                     expr_less(induction->start.index, expr_index(HIGHEST)));
        count = expr_select(is_ordinary, count, expr_index(0));
    }
    return count;
}
