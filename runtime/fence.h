// Under HEDDLE_CHECK, makes promised memory fault when code outside a region touches it.
#ifndef HEDDLE_FENCE_H
#define HEDDLE_FENCE_H

#include <stdint.h>

// Fences the whole pages within a range. Only one thread at a time can have fences.
void heddle_fence(intptr_t begin, intptr_t end);
// Takes away those of the calling thread.
void heddle_lift_fences(void);

#endif
