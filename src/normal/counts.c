// Needs a loop's induction variables; finds its number of iterations by evaluating its test on
// them.
#include "normal/induction.h"

// Adds the number of iterations for which one part of the test holds.
static bool add_count(Symbolic *symbolic, Recurrence *recurrence, Expr *conjunct)
{
    bool is_inequality = expr_compares_indices(conjunct) && conjunct->op == OP_NOT_EQUAL;
    Expr *margin = is_inequality ? index_difference(conjunct->operands[1], conjunct->operands[0])
                                 : comparison_margin(conjunct);
    Expr *slope = margin ? expr_slope(margin, recurrence->passes) : NULL;
    if (!slope || expr_is_integer(slope, 0))
        return false;
    Expr *speed = index_difference(expr_index(0), slope), *count;
    margin = expr_simplify(expr_replace(margin, recurrence->passes, expr_index(0)));
    List **needs = &recurrence->start_needs;
    if (is_inequality && index_leading_term(speed)->coefficient < 0) {
        margin = index_difference(expr_index(0), margin);
        speed = slope;
    }
    if (index_leading_term(speed)->coefficient < 0 ||
        !needs_add(symbolic, needs, speed, (Interval){1, INT64_MAX},
                   "a loop's step is not positive"))
        return false;
    if (!caps_stay_far(symbolic, recurrence, margin, speed))
        return false;
    if (speed->kind != EXPR_INTEGER)
        speed = expr_maximum(speed, expr_index(1));
    if (is_inequality) {
        count = symbolic_quotient(symbolic, margin, speed, needs);
        // Where data decides, a counter that nothing else stops would overflow past its end.
        if (!needs_add(symbolic, needs, count, (Interval){0, INT64_MAX},
                       "a loop starts past its end") &&
            list_count(expr_conjuncts(recurrence->goes_on)) > 1)
            return false;
    } else {
        Expr *rounded_up = index_sum(margin, expr_offset(speed, -1));
        count = index_exact_quotient(margin, speed);
        if (!count)
            count = expr_binary(OP_FLOOR_DIVIDE, rounded_up, speed);
    }
    list_add(recurrence->counts, count_within_caps(recurrence, margin, count));
    return symbolic_grade(symbolic, count) != GRADE_UNSTABLE;
}

// Handles `i < n` and `i != -1` for an unsigned counter that goes down by one.
static bool add_count_to_zero(Recurrence *recurrence, Expr *conjunct)
{
    FOR_EACH (Induction, induction, recurrence->inductions) {
        const Type *type = induction->variable->type;
        if (type->kind != TYPE_INTEGER || type->is_signed || !induction->is_tested ||
            recurrence->tests_last || !expr_is_integer(induction->step, -1) ||
            !expr_compares_indices(conjunct))
            continue;
        Expr *value = induction_after(induction, expr_variable(recurrence->passes), 0).index;
        Expr *limit = conjunct->operands[1];
        bool is_same_type =
            recurrence->goes_on->kind == EXPR_BINARY &&
            expr_equal(recurrence->goes_on->operands[0], expr_variable(induction->variable));
        bool stops = conjunct->op == OP_LESS ||
                     (conjunct->op == OP_NOT_EQUAL && expr_is_integer(limit, type_highest(type)));
        if (!is_same_type || !stops || !index_equal(conjunct->operands[0], value) ||
            expr_mentions(limit, recurrence->passes))
            continue;
        recurrence->gate = expr_simplify(expr_less(induction->start.index, limit));
        list_add(recurrence->counts, index_sum(induction->start.index, expr_index(1)));
        induction->ends_wrapped = true;
        return true;
    }
    return false;
}

// Whether a counter that moves by one is stopped by a strict comparison within its type.
static bool stops_in_range(Symbolic *symbolic, const Induction *induction, Expr *value,
                           const List *conjuncts)
{
    bool rises = expr_is_integer(induction->step, 1);
    Interval range = type_interval(induction->variable->type);
    if (!rises && !expr_is_integer(induction->step, -1))
        return false;
    FOR_EACH (const Expr, conjunct, conjuncts) {
        if (!expr_compares_indices(conjunct) ||
            (conjunct->op != OP_LESS && conjunct->op != OP_GREATER))
            continue;
        int own = (conjunct->op == OP_LESS) != rises;
        Interval limit = symbolic_interval(symbolic, conjunct->operands[!own]);
        if (index_equal(conjunct->operands[own], value) &&
            (rises ? limit.highest <= range.highest : limit.lowest >= range.lowest))
            return true;
    }
    return false;
}

// The test was evaluated as if its counters never wrapped.
static bool keep_from_wrapping(Symbolic *symbolic, Recurrence *recurrence, const List *conjuncts)
{
    FOR_EACH (Induction, induction, recurrence->inductions) {
        const Type *type = induction->variable->type;
        if (!induction->is_tested || induction->start.is_exact || !induction->step ||
            induction->ends_wrapped)
            continue;
        Expr *value = induction_after(induction, expr_variable(recurrence->passes), 0).index;
        bool is_endless = type->size == type_index->size && induction->step->kind == EXPR_INTEGER &&
                          induction->step->integer > 0;
        if (!is_endless && !stops_in_range(symbolic, induction, value, conjuncts) &&
            !needs_add(symbolic, &recurrence->test_needs, value, type_interval(type), INDEX_WRAPS))
            return false;
    }
    FOR_EACH (Induction, induction, recurrence->inductions)
        if (induction->is_tested) {
            induction->start.is_exact = true;
            recurrence->start_needs = needs_joined(recurrence->start_needs, induction->start.needs);
            induction->start.needs = NULL;
        }
    return true;
}

static Expr *evaluate_test(Symbolic *symbolic, Recurrence *recurrence)
{
    GHashTable *bindings = symbolic->bindings;
    symbolic->bindings = bindings_copy(bindings);
    List *rebased = symbolic->rebased;
    int64_t weight = symbolic->weight;
    symbolic->rebased = list_new();
    FOR_EACH (const Induction, induction, recurrence->inductions) {
        if (induction->takes_from)
            continue;
        Whole whole = induction_after(induction, expr_variable(recurrence->passes), 0);
        if (induction->is_tested)
            whole = (Whole){.index = whole.index, .base = whole.base, .is_exact = true};
        symbolic_bind(symbolic, induction->variable, (Binding){.whole = whole});
    }
    symbolic_try_out(symbolic, recurrence->head);
    symbolic->test_needs = list_new();
    Expr *test = symbolic_value(symbolic, recurrence->goes_on);
    recurrence->test_needs = symbolic->test_needs;
    symbolic->test_needs = NULL;
    g_hash_table_remove_all(symbolic->bindings);
    symbolic->bindings = bindings;
    symbolic->rebased = rebased;
    symbolic->weight = weight;
    return test;
}

static Expr *evaluate_capped_test(Symbolic *symbolic, Recurrence *recurrence)
{
    Expr *test = evaluate_test(symbolic, recurrence);
    if (!caps_are_needed(symbolic, recurrence, test))
        return test;
    cap_starts(symbolic, recurrence);
    return cap_limits(symbolic, recurrence, evaluate_test(symbolic, recurrence));
}

bool recurrence_count(Symbolic *symbolic, Recurrence *recurrence)
{
    if (!recurrence->goes_on)
        return false;
    recurrence->passes = symbolic_new_symbol(symbolic, "passes", (Interval){0, INT64_MAX});
    recurrence->counts = list_new();
    recurrence->gate = expr_bool(true);
    Expr *test = evaluate_capped_test(symbolic, recurrence);
    if (!test)
        return false;
    FOR_EACH (Variable, variable, recurrence->assigned)
        if (expr_mentions(test, symbolic_storage(symbolic, variable)))
            return false;
    if (symbolic_grade(symbolic, test) == GRADE_UNSTABLE)
        return false;
    List *conjuncts = expr_conjuncts(test);
    if (!caps_are_harmless(recurrence, conjuncts))
        return false;
    FOR_EACH (Expr, conjunct, conjuncts) {
        // A later part may be safe only because of an earlier one.
        if (list_count(recurrence->counts) > 0 && expr_may_trap(conjunct) &&
            list_count(expr_find(conjunct, EXPR_DEREFERENCE)) > 0)
            return false;
        if (!expr_mentions(conjunct, recurrence->passes) && !recurrence->tests_last)
            recurrence->gate = expr_and(recurrence->gate, conjunct);
        else if (!add_count_to_zero(recurrence, conjunct) &&
                 !add_count(symbolic, recurrence, conjunct))
            return false;
    }
    if (expr_is_integer(recurrence->gate, 0))
        list_add(recurrence->counts, expr_index(0));
    return list_count(recurrence->counts) > 0 &&
           keep_from_wrapping(symbolic, recurrence, conjuncts);
}
