// The statements of a run that stay outside the braces around its original text.
#ifndef HEDDLE_NORMAL_KEPT_H
#define HEDDLE_NORMAL_KEPT_H

#include "normal/passes.h"

// The local pointer that a statement frees, or gives memory of a size that never changes; or NULL.
Variable *stmt_managed_pointer(const Facts *facts, const Stmt *stmt);
// Fills `kept`; see Region. Gives the index of a statement that should be kept and cannot, or -1.
// `scope_end` is the last byte of the block.
int find_kept(const Setting *setting, const List *statements, int scope_end, List *kept);

#endif
