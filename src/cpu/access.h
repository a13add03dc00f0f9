// Questions that several tactics ask of a loop's loads.
#ifndef HEDDLE_CPU_ACCESS_H
#define HEDDLE_CPU_ACCESS_H

#include "ir/stmt.h"

// Whether two loads are in one row of one array and at most `reach` elements apart, and how far
// `other` lies past `load`.
bool loads_share_row(const Expr *load, const Expr *other, int64_t reach, int64_t *distance);
// Whether its address can be worked out at any time from these variables alone.
bool load_has_plain_address(Expr *load, const List *variables);

// Adds the loads that these statements make whichever way their conditions go.
void note_sure_loads(const List *statements, List *loads);

#endif
