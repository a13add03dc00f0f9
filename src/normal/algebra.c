// Sums, quotients and extremes of polynomials; see algebra.h.
#include "normal/algebra.h"

#include "ir/walk.h"

enum {
    MAX_DIVISION_STEPS = 64
};

static Expr *collected(Expr *expr)
{
    return polynomial_to_expr(polynomial_from_expr(expr));
}

Expr *index_sum(Expr *left, Expr *right)
{
    return collected(expr_add(left, right));
}

Expr *index_difference(Expr *left, Expr *right)
{
    return collected(expr_subtract(left, right));
}

Expr *index_product(Expr *left, Expr *right)
{
    return collected(expr_multiply(left, right));
}

int64_t greatest_common_divisor(int64_t first, int64_t second)
{
    if (first == INT64_MIN || second == INT64_MIN)
        return 1;
    return second == 0 ? ABS(first) : greatest_common_divisor(second, first % second);
}

int64_t index_content(Expr *expr)
{
    int64_t content = 0;
    FOR_EACH (const Term, term, polynomial_from_expr(expr))
        content = greatest_common_divisor(content, term->coefficient);
    return content;
}

const Term *index_leading_term(Expr *expr)
{
    const Term *leading = NULL;
    FOR_EACH (const Term, term, polynomial_from_expr(expr))
        if (!leading || list_count(term->factors) > list_count(leading->factors))
            leading = term;
    return leading;
}

int index_degree(Expr *expr)
{
    const Term *leading = index_leading_term(expr);
    return leading ? list_count(leading->factors) : 0;
}

static bool remove_factor(List *factors, const Expr *wanted)
{
    FOR_EACH (Expr, factor, factors)
        if (expr_equal(factor, wanted))
            return g_ptr_array_remove(factors, factor);
    return false;
}

static Expr *term_quotient(const Term *dividend, const Term *divisor)
{
    if (dividend->coefficient == INT64_MIN || dividend->coefficient % divisor->coefficient != 0)
        return NULL;
    Term quotient = {dividend->coefficient / divisor->coefficient, list_copy(dividend->factors)};
    FOR_EACH (const Expr, factor, divisor->factors)
        if (!remove_factor(quotient.factors, factor))
            return NULL;
    return expr_scale(term_product(&quotient), quotient.coefficient);
}

Division index_divide(Expr *dividend, Expr *divisor)
{
    const Term *leading = index_leading_term(divisor);
    Division division = {expr_index(0), dividend};
    for (int step = 0; leading && step < MAX_DIVISION_STEPS; step++) {
        Expr *part = NULL;
        FOR_EACH (const Term, term, polynomial_from_expr(division.remainder)) {
            Expr *quotient = term_quotient(term, leading);
            if (quotient)
                part = part ? expr_add(part, quotient) : quotient;
        }
        if (!part)
            break;
        division.quotient = index_sum(division.quotient, part);
        division.remainder = index_difference(division.remainder, expr_multiply(part, divisor));
    }
    return division;
}

Expr *index_exact_quotient(Expr *dividend, Expr *divisor)
{
    Division division = index_divide(collected(dividend), divisor);
    return expr_is_integer(division.remainder, 0) ? division.quotient : NULL;
}

bool expr_compares_indices(const Expr *expr)
{
    return expr->kind == EXPR_BINARY && operator_is_comparison(expr->op) &&
           expr->operands[0]->type == type_index;
}

Expr *comparison_margin(const Expr *comparison)
{
    if (!expr_compares_indices(comparison))
        return NULL;
    Operator op = comparison->op;
    if (op == OP_EQUAL || op == OP_NOT_EQUAL)
        return NULL;
    int larger = op == OP_LESS || op == OP_LESS_EQUAL;
    bool is_loose = op == OP_LESS_EQUAL || op == OP_GREATER_EQUAL;
    return index_difference(expr_offset(comparison->operands[larger], is_loose),
                            comparison->operands[!larger]);
}

Expr *index_select(Expr *condition, Expr *if_true, Expr *if_false)
{
    if (index_equal(if_true, if_false))
        return if_true;
    Expr *margin = comparison_margin(condition);
    int64_t slack;
    // Where the operands are equal, either will do.
    if (margin && expr_constant_difference(margin, expr_subtract(if_true, if_false), &slack) &&
        (slack == 0 || slack == 1))
        return expr_maximum(if_false, if_true);
    if (margin && expr_constant_difference(margin, expr_subtract(if_false, if_true), &slack) &&
        (slack == 0 || slack == 1))
        return expr_minimum(if_false, if_true);
    return expr_select(condition, if_true, if_false);
}

Expr *index_extreme(Expr *expr, const List *loops, bool is_highest)
{
    for (int index = list_count(loops) - 1; index >= 0; index--) {
        const Loop *loop = &((const Stmt *)list_at(loops, index))->loop;
        if (!expr_mentions(expr, loop->counter))
            continue;
        const Expr *slope = expr_slope(expr, loop->counter);
        if (!slope || slope->kind != EXPR_INTEGER)
            return NULL;
        bool takes_last = (slope->integer > 0) == is_highest;
        Expr *bound = takes_last ? loop->upper : loop->lower;
        while (bound->kind == EXPR_BINARY && bound->op == (takes_last ? OP_MINIMUM : OP_MAXIMUM))
            bound = bound->operands[0];
        expr = collected(expr_replace(expr, loop->counter, expr_offset(bound, -takes_last)));
    }
    return expr;
}
