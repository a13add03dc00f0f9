// Integer expressions as sums of products, for taking subscripts and bounds apart.
#ifndef HEDDLE_IR_POLYNOMIAL_H
#define HEDDLE_IR_POLYNOMIAL_H

#include "ir/expr.h"

// coefficient * factors[0] * factors[1] * ... A factor is any Expr of type_index that is not a
// constant, sum, difference, negation or product.
typedef struct {
    int64_t coefficient;
    List *factors;
} Term;

// Its terms have different factors, and none is zero.
typedef List Polynomial;

// `expr` must be of type_index.
Polynomial *polynomial_from_expr(Expr *expr);
Expr *polynomial_to_expr(const Polynomial *polynomial);
// The product of the factors alone.
Expr *term_product(const Term *term);

// Collects like terms in every part of an expression that is of type_index.
Expr *expr_simplify(Expr *expr);
// The same for every expression of a tree.
struct Stmt *stmt_simplify(struct Stmt *stmt);
// Whether left - right is a constant, and which.
bool expr_constant_difference(Expr *left, Expr *right, int64_t *difference);
bool index_equal(Expr *left, Expr *right);
// The index less as many times `length` as makes it plainer: x - 1 for x + n - 1.
Expr *expr_without_turns(Expr *index, Expr *length);
// How much `expr` grows when `variable` grows by one, or NULL if it is not linear in it.
Expr *expr_slope(Expr *expr, const Variable *variable);
// The same for the position of a load, in elements.
Expr *load_slope(const Expr *load, const Variable *variable);

#endif
