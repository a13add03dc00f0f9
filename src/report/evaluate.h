// Works out the host's expressions for given sizes.
#ifndef HEDDLE_REPORT_EVALUATE_H
#define HEDDLE_REPORT_EVALUATE_H

#include "ir/expr.h"

// A table from a Variable to its value. Doubles hold every size that memory can have.
void bind_value(GHashTable *bindings, const Variable *variable, double value);
void bind_intrinsic(GHashTable *bindings, const char *name, double value);
// A variable without a value counts as 1, so that an optional array is present.
double evaluate(const Expr *expr, GHashTable *bindings);

#endif
