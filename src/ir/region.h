// A region: consecutive statements of one function, in the form that the optimiser takes.
//
// Its body has no calls, pointers or side effects in expressions. Every variable that the body
// reads is a loop counter, is declared in the body, or is a value of the region's entry: a capture
// or a variable that the prologue declares. The body assigns none of the last two kinds; an outer
// scalar that it must change is an array of rank 0 (see Array.variable). Each variable is declared
// in the innermost block that its value needs, which makes it private to the loops around it.
//
// Subscripts, bounds and the integer comparisons that depend on counters are in type_index, with
// index temporaries folded in wherever that is possible.
#ifndef HEDDLE_IR_REGION_H
#define HEDDLE_IR_REGION_H

#include "ir/source.h"

// A value that crosses between the user's function and the region's entry.
typedef struct {
    Variable *variable; // A scalar or a pointer
    const char *text;   // How the user's function spells it: "n", "&layer", "sizeof(a[0])"
    bool is_read;       // The entry needs its value
    bool is_written;    // The user's function takes it back; `text` can be assigned to
    Operator
        veto; // That of its cell; see Array. With BIT_OR, the user's function has no such variable
} Capture;

// One assumption of the guard, over the entry's values.
typedef struct {
    Expr *condition;
    const char *reason; // What the user is told if it is false
} Clause;

typedef enum {
    REMARK_ACCELERATED,
    REMARK_LEFT_ALONE,
    REMARK_DECISION, // A step on the way, for `heddle explain`
} RemarkKind;

typedef struct {
    RemarkKind kind;
    Location location;        // Of the loop
    const char *optimisation; // The one that decided, or NULL
    const char *text;
    const char *advice; // What would help, or NULL
} Remark;

typedef struct Region {
    const char *function;
    const char *instance_test; // That of its Function, or NULL
    Location location;
    int begin, end;   // Its bytes in the main file
    List *statements; // The source statements that it stands for
    List *kept;       // Those of them that run in place as well, after the region if it is taken
    List *loops;      // SourceLoop: all of them, inlined ones too
    List *threaded_loops; // SourceLoop: OpenMP does better, unless kernels share out each of these
    List *captures;
    // Runs on the host first, for any input without a trap. Its top-level declarations are values
    // of the entry. It reads memory only through the intrinsic "peek" (address), which gives a
    // value of the node's type and has the guard check that no write reaches that address.
    Stmt *prologue;
    List *clauses;      // Tested after the prologue, in order
    List *facts;        // Expr: what the user promised of the entry's values
    bool may_run_twice; // A cell has a veto, so no store may reach what the body reads
    // If the source may leave its one nest early, the body goes on, and sets the element of `exits`
    // for that pass of the outer loop. Else NULL.
    Array *exits;
    Array *row_order; // The body swaps its elements where the source swaps row pointers; or NULL
    Remark fallback;  // With either: why the nest is left alone if it is no factorisation
    Stmt *body;
    Stmt *epilogue; // Runs on the host last, and sets written captures such as final counters
    // A region over pixels may have versions for fixed numbers of channels. The glue enters the
    // first whose test holds, or else the general one.
    int channel_slot;             // Of a general region: see normal/channels.c; or 0
    const struct Region *general; // Of a version; else NULL
    Expr *version_test;           // Over the entry's values
} Region;

Remark *remark_add(List *remarks, RemarkKind kind, Location location, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
// Whether it stands for a CUDA kernel that keeps its own code, and so has no body.
bool region_is_as_written(const Region *region);
Clause *clause_new(Expr *condition, const char *reason);

#endif
