// Brings one run of statements to the form of a region.
#ifndef HEDDLE_NORMAL_PASSES_H
#define HEDDLE_NORMAL_PASSES_H

#include "normal/draft.h"

// Where the statements stand.
typedef struct {
    const Options *options;
    const Unit *unit;
    const Function *function;
    GHashTable *known_facts;
    List *promises;         // See Draft
    List *kept;             // See Region
    const Version *version; // Or NULL
} Setting;

// Gives NULL and fills `refusal`, whose location is that of the loop at fault if one is known.
Region *normalise(const Setting *setting, List *statements, Remark *refusal);
// The same in two steps, for a caller that fills the draft's body in its own way.
typedef void Pass(Draft *draft);
Draft *draft_new(const Setting *setting, List *statements);
Region *draft_finish(Draft *draft, Pass *lower, Remark *refusal);
// A quick test: whether the statement holds only what a region may.
bool can_be_in_region(const Setting *setting, Stmt *stmt, Remark *refusal);

#endif
