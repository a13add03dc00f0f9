// What the model's own files know of accesses, beyond model.h.
#ifndef HEDDLE_MODEL_ACCESS_H
#define HEDDLE_MODEL_ACCESS_H

#include "model/affine.h"

// One access for each STMT_REQUIRE, whose value must be a load.
List *model_requirement_accesses(Scope scope, Stmt *tree);
// A box around the elements of an access, or NULL if they have no bounds.
Box *access_box(Scope scope, const Access *access);

#endif
