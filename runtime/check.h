// HEDDLE_CHECK: a region's kernels run, their results are set aside and the arrays put back, the
// original runs, and the two are compared.
#ifndef HEDDLE_CHECK_H
#define HEDDLE_CHECK_H

#include "call.h"

// Before and after the kernels of a guarded call.
void heddle_check_before(Call *call);
void heddle_check_after(Call *call);
// These end the thread's check, if it has one. A difference fails the program.
void heddle_check_compare(Thread *thread);
void heddle_check_discard(Thread *thread);

#endif
