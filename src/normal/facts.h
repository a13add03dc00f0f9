// What a source function does with its variables: where their values and addresses go, and which
// statements can follow which. Each function is read once.
#ifndef HEDDLE_NORMAL_FACTS_H
#define HEDDLE_NORMAL_FACTS_H

#include "ir/source.h"

// Where a pointer is copied to.
typedef struct {
    bool escapes;  // To memory or to unknown code
    List *holders; // Variable: local pointers
} Flow;

typedef struct {
    const Stmt *declaration;
    int writes;        // Apart from its initialiser
    List *values;      // Expr: all that is given to it; an increment stands for itself
    bool is_addressed; // Also when an array decays
    Flow address, value;
    int first_mention, last_mention; // Numbers of points
    int first_touch;                 // See Point.touched; 0 if there is none
} Usage;

// A node of the control flow graph. Points are numbered from 1 in the order of the text.
typedef struct {
    int number;
    bool is_in_loop;
    List *next;
    const Variable *declared;
    List *read, *killed;
    List *touched; // Mentioned other than to be set, compared or freed
} Point;

// The points before and after some statements.
typedef struct {
    Point *before, *after;
} Stretch;

typedef struct {
    GHashTable *usages;    // Variable to Usage
    GHashTable *stretches; // Stmt to Stretch
    GHashTable *names;     // Name to a List of the variables of that name that it mentions
    GHashTable *value_verdicts, *memory_verdicts; // By variable: what liveness.c has worked out
    bool has_goto, is_complete;
} Facts;

// `known` holds the facts of the functions read so far.
const Facts *facts_of(GHashTable *known, const Function *function);
const Usage *facts_usage(const Facts *facts, const Variable *variable);
// Of consecutive statements.
Stretch facts_stretch(const Facts *facts, const List *statements);

// The questions that follow are answered in liveness.c.

bool variable_is_automatic(const Variable *variable);
// Whether it is a local or parameter that keeps its first value.
bool facts_is_unchanged(const Facts *facts, const Variable *variable);
// Every variable that may hold a copy of the pointer, or NULL if it escapes.
List *facts_holders(const Facts *facts, const Flow *flow);
// Whether all pointers to the variable are made and used within the stretch, or within one call.
bool facts_is_contained(const Facts *facts, const Variable *variable, Stretch stretch);
bool facts_is_live_after(const Facts *facts, const Variable *variable, Stretch stretch);

// For a local array or struct, or the memory that a local pointer alone got from malloc.
typedef struct {
    bool starts_undefined, is_dead_after, starts_zero;
} Lifetime;

Lifetime facts_lifetime(const Facts *facts, const Variable *variable, Stretch stretch);

// Whether the call is to one of these system functions, given as words between spaces.
bool call_is_among(const Expr *call, const char *names);
bool call_is_assumption(const Expr *call);

#endif
