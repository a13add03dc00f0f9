// What the files of propagate share. It runs the lowered statements on symbols, and writes each out
// again with what it has learnt. Every assignment is kept, so a variable that nothing is known
// about can always stand for itself; remove_dead_code drops those that turn out to be unneeded.
#ifndef HEDDLE_NORMAL_SYMBOLIC_H
#define HEDDLE_NORMAL_SYMBOLIC_H

#include "normal/algebra.h"
#include "normal/draft.h"

// The most changeable thing that an expression depends on.
typedef enum {
    GRADE_FIXED,    // The entry's values
    GRADE_COUNTED,  // Loop counters
    GRADE_DATA,     // Variables, and memory that the region does not write
    GRADE_UNSTABLE, // Memory that it writes
} Grade;

typedef struct {
    int64_t lowest, highest;
} Interval;

// What must hold for a Whole to be right. It becomes a STMT_REQUIRE only if the Whole is used.
typedef struct {
    Expr *condition; // Under which it matters
    Expr *value;
    Interval range;
    const char *reason;
} Need;

// An integer as a polynomial of type_index, or a pointer as a base and such an offset in bytes.
typedef struct {
    Expr *index;
    Expr *base;    // NULL for an integer, and for a pointer into who knows what
    bool is_exact; // Else `index` is right only modulo 2 to the power of the type's width
    List *needs;
} Whole;

typedef struct {
    Whole whole; // Its index is NULL where there is none
    Expr *value; // In the variable's own type, or NULL
} Binding;

// The conditions under which a statement runs, innermost first.
typedef struct Path {
    Expr *condition; // NULL if it cannot be put as an expression
    bool is_loop;    // Then the condition is that the loop runs at all
    const struct Path *outer;
} Path;

typedef struct {
    Expr *place;
    const Path *path;
} TrialAccess;

typedef struct {
    Draft *draft;
    GHashTable *bindings;  // Variable to Binding
    GHashTable *mentioned; // The set of variables that any binding has ever mentioned
    GHashTable *counters;  // Variable to Interval
    GHashTable *offsets;   // Pointer variable to the variable that holds its offset, in elements
    Stmt *block;
    const Path *path;
    const Path *statement_path; // The part of it that lies outside the current statement
    int loop_depth;
    int work;

    List *stores;       // Expr: accesses, from this run and earlier ones
    List *row_tables;   // Expr: likewise, bases of tables whose rows are picked by a counter
    List *stable_loads; // Expr: accesses that this run took for unwritten
    List *peeked;       // Peek: one for each variable

    // A trial only finds out what a loop's body does to variables; its statements are dropped.
    bool is_trial;
    List *rebased;    // Variable: pointers that were given another base
    List *accesses;   // TrialAccess: those that it met
    bool reads_table; // At a place that is not constant
    int64_t weight;   // The most iterations of the nests met, or INT32_MAX if that is not constant
    List *test_needs; // While a loop's test is evaluated, needs are gathered here
} Symbolic;

// interval.c
Grade symbolic_grade(Symbolic *symbolic, const Expr *expr);
Interval symbolic_interval(const Symbolic *symbolic, const Expr *expr);
Interval type_interval(const Type *type);
bool interval_is_within(Interval inner, Interval outer);

// whole.c
bool symbolic_wraps(const Symbolic *symbolic, const Type *type);
Whole symbolic_whole(Symbolic *symbolic, Expr *expr);
// Exact, except for a uint64_t that depends on data.
Whole symbolic_exact(Symbolic *symbolic, Expr *expr);
Whole whole_choice(Symbolic *symbolic, Expr *condition, Whole if_true, Whole if_false);
// Gives false if the value may be out of range and no guard could tell.
bool needs_add(Symbolic *symbolic, List **needs, Expr *value, Interval range, const char *reason);
List *needs_joined(List *first, List *second);
// dividend / divisor, which must leave no remainder.
Expr *symbolic_quotient(Symbolic *symbolic, Expr *dividend, Expr *divisor, List **needs);
extern const char INDEX_WRAPS[];

// wrapping.c
// Whether it looks like an index, which is not meant to wrap in this type.
bool index_is_tame(Expr *index, const Type *type);
// Whether no term has two factors that vary.
bool index_has_only_strides(Symbolic *symbolic, Expr *index);
// Whether it divides, compares or chooses a product.
bool index_hides_product(Expr *index);
// Whether it multiplies values that may wrap, and whose product even 64 bits may not hold.
bool whole_may_overflow(const Symbolic *symbolic, Whole whole);
// Adds needs that rule that out, or gives false.
bool whole_bound_products(Symbolic *symbolic, Whole *whole, const char *reason);

// caps.c
// Exact, but a uint64_t that depends on data is capped at 2^62.
Whole symbolic_bound(Symbolic *symbolic, Expr *expr);

// value.c
Expr *symbolic_value(Symbolic *symbolic, Expr *expr);
// The same operation on the values of the operands.
Expr *symbolic_operation(Symbolic *symbolic, Expr *expr);
void symbolic_require(Symbolic *symbolic, const List *needs);
// Gives the old path, which the caller puts back.
const Path *symbolic_enter(Symbolic *symbolic, Expr *condition, bool is_loop);
// The bytes from the second pointer to the first.
Whole symbolic_distance(Symbolic *symbolic, Expr *first, Expr *second);
// Stands for a pointer that could not be followed. recover_arrays refuses it if it is still there.
Expr *expr_lost(const Type *type);

// memory.c
// Of a pointer type, it gives a base.
Expr *symbolic_load(Symbolic *symbolic, Expr *load);
// A base as an integer.
Expr *symbolic_address(Symbolic *symbolic, Expr *base);
void symbolic_store(Symbolic *symbolic, Expr *target, Expr *value);
bool symbolic_is_written(const Symbolic *symbolic, const Expr *access);
// Whether the run just made trusted a load that it should not have.
bool symbolic_was_misled(const Symbolic *symbolic);
// The value of a pointer whose base and offset are invariant.
Expr *pointer_at(const Type *type, Expr *base, Expr *offset);

// propagate.c
const Binding *symbolic_binding(Symbolic *symbolic, Variable *variable);
Variable *symbolic_storage(Symbolic *symbolic, Variable *variable);
// Forgets the variable's value, though not a pointer's base, and all that was put in terms of it.
void symbolic_forget(Symbolic *symbolic, Variable *variable);
void symbolic_bind(Symbolic *symbolic, Variable *variable, Binding binding);
// Emits the assignment too. `value` may be NULL.
void symbolic_assign(Symbolic *symbolic, Variable *variable, Whole whole, Expr *value);
GHashTable *bindings_copy(GHashTable *bindings);
void symbolic_run(Symbolic *symbolic, Stmt *stmt);

// loops.c
void symbolic_run_loop(Symbolic *symbolic, Stmt *loop);

#endif
