// Loops whose iterations are tied only because some read what later ones overwrite. Several can run
// in lockstep: all of them read, and then all of them store.
#ifndef HEDDLE_MODEL_LOCKSTEP_H
#define HEDDLE_MODEL_LOCKSTEP_H

#include "model/model.h"

// Whether that holds of all these perfectly nested loops. `accesses` are those of the outermost;
// only the last of them may be the store that overwrites.
bool band_runs_in_lockstep(Model *model, const List *accesses, const List *band);

// Sets `is_lockstep` on the innermost loops where that depends only on values of the region's
// entry, such as an offset, and adds the Clause that each needs. NULL if there is none.
Stmt *model_assume_lockstep(Scope scope, Stmt *tree, List *clauses);

#endif
