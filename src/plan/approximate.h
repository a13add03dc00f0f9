// --approximate: lets stencils load only every other row of an array, and predict the rest.
#ifndef HEDDLE_PLAN_APPROXIMATE_H
#define HEDDLE_PLAN_APPROXIMATE_H

#include "model/model.h"

// Gives the body with the named arrays predicted where they can be, and lists those in the
// program's predictions.
Stmt *approximate_body(Scope scope, Program *program, Stmt *body, const List *names);
// Says which arrays are predicted.
void approximate_explain(const Program *program, List *remarks);

#endif
