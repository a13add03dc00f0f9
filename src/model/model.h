// The integer-set model of one region: which iterations run, and which elements they touch.
//
// Counters and the values of the region's entry are all isl parameters, so a set means the same
// wherever in the tree it was made. What is not affine becomes an unknown with whatever bounds can
// be shown, which makes every set here a superset of the truth.
#ifndef HEDDLE_MODEL_MODEL_H
#define HEDDLE_MODEL_MODEL_H

#include "ir/program.h"
#include "support/options.h"

typedef struct Model Model;

// What is known to hold at some place in a region. It lives as long as its model.
typedef struct {
    Model *model;
    struct isl_set *holds;
} Scope;

// Gives the scope of the region's whole body.
Scope model_open(const Region *region, const Options *options);
void model_close(Model *model);

// Starts a phase that may take so many isl operations. Once they are spent every question gets its
// safe answer, but expressions mean nothing, so the phase's result must be thrown away.
void model_set_budget(Model *model, unsigned long operations);
bool model_is_over_budget(const Model *model);

// From now on the two arrays depend on each other as if they were one.
void model_let_coincide(Model *model, const ArrayPair *pair);
bool model_may_coincide(const Model *model, const void *first, const void *second);

Scope scope_enter_loop(Scope scope, const Loop *loop);
// Nothing may assign the condition's variables while the new scope is in use.
Scope scope_assume(Scope scope, Expr *condition);
bool scope_implies(Scope scope, Expr *condition);

// One read, write or update of an array, or of a variable that the tree assigns.
typedef struct {
    const void *object; // An Array or a Variable
    Expr *place;        // The load or the variable
    Stmt *stmt;
    List *ancestors; // Statements from the tree's root down to `stmt`
    List *counters;  // Of the loops among them
    bool reads, writes;
    const Update *update; // If it is the target of one, or is assigned when that wins
    bool is_exact;        // It happens at just the points of `elements`
    struct isl_set *elements;
} Access;

// The accesses to everything that is declared outside the tree.
List *model_accesses(Scope scope, Stmt *tree);
// Those of the accesses that are to this Array or Variable.
List *accesses_to(const List *accesses, const void *object);
const char *access_name(const Access *access);
// How well memory suits this counter as the one along which neighbouring threads or lanes run.
int accesses_contiguity(const List *accesses, const Variable *counter);

#endif
