// Shorthand for the pieces that GPU routines are made of. Positions within a block or a tile are
// ints; positions in the whole space are of type_index.
#ifndef HEDDLE_GPU_BUILD_H
#define HEDDLE_GPU_BUILD_H

#include "ir/polynomial.h"
#include "ir/walk.h"

enum {
    VECTOR_BYTES = 16,
    SECTOR_ELEMENTS = 32, // Rows of threads start at a multiple of this
};

Expr *small(int64_t value);
Expr *narrow(Expr *value);
Expr *widen(Expr *value);
// Widens each term of a sum, so that a compiler sees what unrolled addresses have in common.
Expr *widen_terms(Expr *value);
Expr *divide(Expr *value, Expr *divisor);
Expr *modulo(Expr *value, Expr *divisor);
// For a value that is not negative and a positive divisor.
Expr *divide_up(Expr *value, Expr *divisor);
// To a multiple of a power of two.
Expr *round_down(Expr *value, int multiple);
Expr *at_least(Expr *left, Expr *right);
Expr *equals(Expr *left, Expr *right);
// lower <= value && value < upper
Expr *within(Expr *value, Expr *lower, Expr *upper);
// The least k, up to `most`, with 2^k >= value; an int.
Expr *ceiling_log2(Expr *value, int most);
int log2_of(int power_of_two);

// One of the intrinsics that a Variant may use, such as "processor_count".
Expr *device_value(const char *name);
// "block_x", "block_y", "blocks_x" or "blocks_y", as an index.
Expr *grid_value(const char *name);
// Declares `thread`, the thread's place in its block.
Expr *declare_thread(Stmt *block);
// Declares a value, unless it is a variable or a constant.
Expr *named(Stmt *block, const char *name, Expr *value);
Stmt *barrier(void);
bool stmt_is_barrier(const Stmt *stmt);
// Whether an element's address is a multiple of `bytes`. Nothing is loaded.
Expr *is_aligned(Expr *load, int bytes);

Array *declare_array(Stmt *block, const char *name, const Type *element, Storage storage, int rank,
                     const int64_t *extents);
Expr *element(Array *array, Expr *subscript);
Expr *element2(Array *array, Expr *row, Expr *column);
// The same place as a vector of `lanes` elements.
Expr *as_vector(Expr *load, int lanes);
// The load, `amount` further along its last subscript.
Expr *shifted(Expr *load, int amount);

// A loop under construction; with one iteration it is no loop, and its counter is 0.
typedef struct {
    Expr *counter;
    Stmt *body;
} Repeat;

// Adds for (int name = 0; name < count; name++) to a block.
Repeat repeat(Stmt *block, const char *name, int count, const char *pragma);
Repeat unrolled(Stmt *block, const char *name, int count);
Repeat loop_between(Stmt *block, const char *name, Expr *lower, Expr *upper, Expr *step);
// Adds an `if` to a block, and gives the block that it runs.
Stmt *when(Stmt *block, Expr *condition);
// A declaration that every thread runs, but whose value only those with `condition` work out.
Stmt *declaration_if(Expr *condition, Stmt *declaration);
// A copy of `body` that starts by declaring `counter`, with names of its own.
Stmt *at_counter(Variable *counter, Expr *value, Stmt *body);

// "a, b, c"
const char *array_names(const List *arrays);
void add_distinct(List *exprs, Expr *expr);
bool has_loads(Expr *expr);

// How many expression nodes it has, with maths functions weighted.
int code_size(Stmt *stmt);

#endif
