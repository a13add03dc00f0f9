// Needs an integer as a polynomial; says whether it may wrap, and has the guard rule that out.
#include "normal/symbolic.h"

// A larger multiplier belongs to a hash, which is meant to wrap.
enum {
    MAX_TAME_COEFFICIENT = 1 << 20,
    // Sixteen terms of so many bits still add up within an index.
    TERM_BITS = 59
};

bool index_is_tame(Expr *index, const Type *type)
{
    Polynomial *terms = polynomial_from_expr(index);
    FOR_EACH (const Term, term, terms) {
        int64_t limit = list_count(term->factors) > 0 ? MAX_TAME_COEFFICIENT : INT32_MAX;
        if (type->size < type_int->size && list_count(term->factors) > 0)
            limit = 1;
        if (term->coefficient > limit || term->coefficient < -limit)
            return false;
    }
    return type->size > 1 || list_count(terms) == 1;
}

bool whole_may_overflow(const Symbolic *symbolic, Whole whole)
{
    return !whole.is_exact && index_degree(whole.index) > 1 &&
           symbolic_interval(symbolic, whole.index).highest == INT64_MAX;
}

static int varying_factors(Symbolic *symbolic, const Term *term)
{
    int count = 0;
    FOR_EACH (const Expr, factor, term->factors)
        count += symbolic_grade(symbolic, factor) > GRADE_FIXED;
    return count;
}

bool index_has_only_strides(Symbolic *symbolic, Expr *index)
{
    FOR_EACH (const Term, term, polynomial_from_expr(index))
        if (varying_factors(symbolic, term) > 1)
            return false;
    return true;
}

bool index_hides_product(Expr *index)
{
    if (index->type != type_index && index->type != type_bool)
        return false;
    for (int at = 0; at < index->count && index->kind != EXPR_DEREFERENCE; at++) {
        Expr *operand = index->operands[at];
        bool is_product = operand->type == type_index && index_degree(operand) > 1;
        if ((is_product && !expr_is_sum_or_product(index)) || index_hides_product(operand))
            return true;
    }
    return false;
}

// The guard can bound a counter times a stride, but a product of counters only factor by factor.
static bool bound_term(Symbolic *symbolic, const Term *term, List **needs, const char *reason)
{
    const List *parts =
        varying_factors(symbolic, term) > 1 ? term->factors : list_of(term_product(term));
    int bits = TERM_BITS - (int)g_bit_storage((gulong)ABS(term->coefficient));
    int64_t most = INT64_C(1) << MAX(bits, 0) / list_count(parts);
    FOR_EACH (Expr, part, parts)
        if (!needs_add(symbolic, needs, part, (Interval){-most, most}, reason))
            return false;
    return true;
}

bool whole_bound_products(Symbolic *symbolic, Whole *whole, const char *reason)
{
    if (!whole_may_overflow(symbolic, *whole))
        return true;
    List *needs = whole->needs;
    FOR_EACH (const Term, term, polynomial_from_expr(whole->index))
        if (list_count(term->factors) > 1 && !bound_term(symbolic, term, &needs, reason))
            return false;
    whole->needs = needs;
    return true;
}
