// Interval arithmetic that the host carries out at each launch. Bounds are inclusive doubles, so
// they cannot overflow, and each is a constant or a variable that `lets` declares.
#ifndef HEDDLE_CUDA_SPAN_H
#define HEDDLE_CUDA_SPAN_H

#include "ir/stmt.h"

typedef struct {
    Expr *lower, *upper;
} Span;

Expr *span_number(double value);
// Names a value at the end of `lets`, unless it is a constant or has a name.
Expr *span_let(Stmt *lets, Expr *value);
// Drops the declarations that these expressions do not need.
Stmt *span_needed_lets(const Stmt *lets, const List *results);

Span span_point(Expr *value);
// Every value of an integral type, or any offset of a pointer.
Span span_of_type(const Type *type);
// Whether the type holds these values as they are.
Expr *span_fits(Span span, const Type *type);
// What these values become when they are converted to the type.
Span span_wrapped(Stmt *lets, Span span, const Type *type);
Span span_join(Stmt *lets, Span first, Span second);
Span span_meet(Stmt *lets, Span first, Span second);
// Adds nothing to a join unless the condition holds.
Span span_where(Stmt *lets, Span span, Expr *condition);
// Sums, differences and products are exact, and may not fit the type. The rest are of that type.
Span span_apply(Stmt *lets, Operator op, Span left, Span right, const Type *type);

#endif
