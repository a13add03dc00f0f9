// How a piece of code touches the arrays in global memory.
#ifndef HEDDLE_GPU_ACCESS_H
#define HEDDLE_GPU_ACCESS_H

#include "gpu/build.h"

typedef struct {
    Expr *load;
    bool is_write; // An update is a read and then a write
} Access;

// In the order that they are made.
List *accesses_of(Stmt *stmt);
// Without those of the statements inside it.
List *own_accesses_of(Stmt *stmt);
// Whether every path through the code reads, or writes, this element.
bool surely_reads(Stmt *stmt, Expr *load);
bool surely_writes(Stmt *stmt, Expr *load);

// Whether holding back the stores and making the loads early would show, if two of the arrays
// were the same memory.
bool order_matters(const List *accesses);

// Slopes that are not a number of elements.
enum {
    SLOPE_FAR = INT32_MAX,          // By a stride that is large or not known
    SLOPE_IRREGULAR = INT32_MAX - 1 // Not linear
};

// How many elements a load moves when `counter` grows by one.
int access_slope(Expr *load, const Variable *counter);
// Whether neighbouring values of `counter` touch memory that is far apart.
bool is_strided(Expr *load, const Variable *counter);
// Whether they do in some access of the code.
bool is_strided_along(Stmt *stmt, const Variable *counter);
// Whether `load` lies a constant number of elements past `base`, in any window, and how many.
bool access_distance(Expr *load, Expr *base, int64_t *distance);
// Whether consecutive last subscripts are consecutive elements, of a type that vectors can hold.
bool allows_vectors(const Array *array);
// Whether a node may trap, or protects operands that may; it can only be moved whole.
bool is_delicate(const Expr *expr);
bool is_global(const Array *array);
// What generated code calls a subscript.
const char *dimension_name(const Array *array, int dimension);

#endif
