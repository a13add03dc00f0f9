// Between our expressions and isl's: the parts of the model that speak isl.
#ifndef HEDDLE_MODEL_AFFINE_H
#define HEDDLE_MODEL_AFFINE_H

#include <isl/aff.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/map.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include "model/model.h"

// What an isl parameter stands for; it is the user pointer of its id.
typedef struct {
    Expr *value; // Of type_index; NULL for an unknown
    isl_id *id;
    isl_id *primed;        // The same counter at another iteration
    bool is_computed_with; // It stands in an expression that isl built
} Symbol;

struct Model {
    isl_ctx *context;
    const Options *options;
    GHashTable *variable_symbols;
    List *expr_symbols;
    List *kept_ids, *kept_sets;
    List *coinciding;
    const Stmt *prologue;
};

// The one symbol of an integer expression whose value is fixed where it is used.
Symbol *symbol_of(Model *model, Expr *value);
Symbol *symbol_of_counter(Model *model, Variable *counter);
Symbol *symbol_new_unknown(Model *model);
// Takes a set and keeps it until the model closes.
isl_set *model_keep(Model *model, isl_set *set);
isl_set *model_universe(const Model *model);

// Reads the expressions of one tree.
typedef struct {
    Model *model;
    List *counters;
    List *mutable_variables, *written_arrays;
    GHashTable *definitions; // A variable that the tree declares and never assigns, to its value
    GHashTable *values;      // Such a variable or a steady part, to its isl_pw_aff
    List *steady_parts;      // Those of its parts that hold an unknown
    bool counts_turns;       // See with_first_turns
    bool is_close;           // See distance.c
} Reader;

// Where a condition is true and where it is false. Unknowns keep the two apart.
typedef struct {
    isl_set *when_true, *when_false;
} Truth;

// `tree` may be NULL, when nothing varies.
Reader reader_open(Model *model, Stmt *tree);
void reader_close(Reader *reader);
isl_pw_aff *reader_give_value(Reader *reader, Expr *expr);
Truth reader_give_truth(Reader *reader, Expr *condition);
isl_set *reader_give_iterations(Reader *reader, const Loop *loop);

// Plain copies of the loops, outermost first, around a body.
Stmt *loops_around(const List *loops, Stmt *body);
// The iterations of nested loops at which a condition holds. What `body` assigns is not fixed.
isl_set *loops_give_iterations(Model *model, const List *loops, Expr *condition, Stmt *body);

isl_pw_aff *affine_give_symbol(const Model *model, const Symbol *symbol);
isl_pw_aff *affine_give_constant(const Model *model, int64_t value);

// These take their set and give another.
isl_set *set_forget_unknowns(isl_set *set, bool *is_exact);
isl_set *set_forget_counters(Model *model, isl_set *set, const List *counters);
// Turns the counters into the set's dimensions, before any that it has.
isl_set *set_lift_counters(Model *model, isl_set *set, const List *counters);

// The reverse, for a set whose dimensions are just these counters.
isl_set *set_lower_counters(Model *model, isl_set *set, const List *counters);

// A loop without a body over every value that the counter has in the set, which is taken; or NULL.
Stmt *loop_over_set(Scope scope, isl_set *points, Variable *counter);

// Back to our trees. These take their last argument, and may assume `known`, which they keep.
Expr *expr_from_set(isl_set *known, isl_set *set);
Expr *expr_from_value(isl_set *known, isl_pw_aff *value);

#endif
