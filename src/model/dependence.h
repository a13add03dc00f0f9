// Which iterations must keep their order, because they touch one element and one of them writes it.
#ifndef HEDDLE_MODEL_DEPENDENCE_H
#define HEDDLE_MODEL_DEPENDENCE_H

#include "model/model.h"

// Whether one access writes an object that the other may touch, judged by the objects alone.
bool accesses_conflict(const Model *model, const Access *first, const Access *second);
// Whether both belong to updates by the same operator, which may swap unless they are ordered.
bool accesses_commute(const Access *first, const Access *second);
// Whether they may touch one element while the counters in `same` are equal and, unless it is NULL,
// `counter` is smaller for the first than for the second.
bool accesses_meet(Model *model, const Access *first, const Access *second, const List *same,
                   Variable *counter);

// The elements at which they do.
struct isl_set *accesses_give_meeting(Model *model, const Access *first, const Access *second,
                                      const List *same, Variable *counter);

// Whether every element that these accesses to one array read was surely written by an earlier one.
bool accesses_write_first(Model *model, const List *accesses);

// What ties the iterations of one loop together.
typedef struct {
    const Access *blocker, *blocked; // A pair that must keep its order, or NULL
    List *updated;                   // Objects that several iterations only update
    bool is_ordered;                 // Some of those updates must keep their order
} Carried;

// Between any two iterations at which the loop's counter differs and those in `same` do not.
Carried model_carried(Model *model, const List *accesses, const Stmt *loop, const List *same);
bool carried_is_nothing(Carried carried);

#endif
