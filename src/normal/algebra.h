// Arithmetic on polynomials of type_index, beyond what ir/polynomial.h has.
#ifndef HEDDLE_NORMAL_ALGEBRA_H
#define HEDDLE_NORMAL_ALGEBRA_H

#include "ir/polynomial.h"

// These three collect like terms.
Expr *index_sum(Expr *left, Expr *right);
Expr *index_difference(Expr *left, Expr *right);
Expr *index_product(Expr *left, Expr *right);

// The greatest common divisor of the coefficients; 0 for zero.
int64_t index_content(Expr *expr);
int64_t greatest_common_divisor(int64_t first, int64_t second);
// The first term with the most factors, or NULL for zero.
const Term *index_leading_term(Expr *expr);
int index_degree(Expr *expr);

// dividend = quotient * divisor + remainder, where the divisor's leading term divides no term of
// the remainder.
typedef struct {
    Expr *quotient, *remainder;
} Division;

Division index_divide(Expr *dividend, Expr *divisor);
// NULL if there is a remainder.
Expr *index_exact_quotient(Expr *dividend, Expr *divisor);

// A minimum or maximum where the condition compares the two operands; else a select.
Expr *index_select(Expr *condition, Expr *if_true, Expr *if_false);
// For a comparison other than == and !=, what is positive just when it holds; else NULL.
Expr *comparison_margin(const Expr *comparison);
bool expr_compares_indices(const Expr *expr);

// A bound on the value over those of the loops (STMT_FOR, outermost first) whose counters it has;
// or NULL if it is not affine in them.
Expr *index_extreme(Expr *expr, const List *loops, bool is_highest);

#endif
