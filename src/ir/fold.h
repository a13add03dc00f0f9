// Constant folding, for the expression builders. Each gives a simpler equal expression, or NULL.
#ifndef HEDDLE_IR_FOLD_H
#define HEDDLE_IR_FOLD_H

#include "ir/expr.h"

Expr *fold_unary(Operator op, Expr *operand);
Expr *fold_binary(Operator op, Expr *left, Expr *right);
Expr *fold_cast(const Type *type, Expr *operand);

#endif
