// A nest as isl's scheduler sees it: units of code, their instances and the order that they need.
#ifndef HEDDLE_MODEL_UNIT_H
#define HEDDLE_MODEL_UNIT_H

#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/union_map.h>
#include <isl/union_set.h>

#include "model/affine.h"

// Statements that are scheduled as one. It is the user pointer of its instances' tuple.
typedef struct {
    Stmt *body;
    List *loops, *counters;     // Around it, outermost first
    Expr *condition;            // Of the branches around it
    int position[MAX_RANK + 1]; // In the source: its place before, within and after each loop
    int rank;                   // Among units of the same position
    int number;                 // Of its making
    isl_set *instances;         // Kept by the model
    List *accesses;
} ScheduleUnit;

// NULL if the nest is too large.
List *units_of_nest(Scope scope, Stmt *loop);
// A unit in the same place with another body, and those of the instances that `keep` has. It is
// over parameters, counters included, and is taken. Gives NULL if none is left.
ScheduleUnit *unit_derive(Scope scope, const ScheduleUnit *unit, Stmt *body, isl_set *keep);
Stmt *unit_as_loops(const ScheduleUnit *unit);
// The first of those with the most loops.
ScheduleUnit *units_deepest(const List *units);
// The counter along which the unit's accesses are most nearly contiguous, as a place in `counters`.
int unit_contiguous_counter(const ScheduleUnit *unit);
isl_union_set *units_give_instances(Scope scope, const List *units);
// From each instance to the later ones that depend on it. `relaxed` lets updates swap.
isl_union_map *units_give_dependences(Scope scope, const List *units, bool relaxed);
// From the instances of one unit to those of another that come later in the source.
isl_map *units_give_order(const ScheduleUnit *first, const ScheduleUnit *second);
// Those of them at which two accesses touch the same element.
isl_map *units_give_conflicts(Model *model, const ScheduleUnit *from, const Access *first,
                              const ScheduleUnit *to, const Access *second);

// The steps of one block.
typedef struct {
    int counter;  // The place of their counter among a unit's
    Expr *number; // Counts them from 0
} Steps;

// Whether the units write one of this unit's operands both before and after it is read.
bool unit_has_passing_operand(Model *model, const List *units, const ScheduleUnit *unit);
// Units that copy such operands aside, where that is legal, and then this one reading the copies.
List *unit_with_snapshots(Scope scope, const List *units, const ScheduleUnit *unit, Steps steps);

// The first node of isl's schedule for the units.
isl_schedule_node *units_give_schedule(Scope scope, const List *units, bool relaxed);
// Whether the function grows or shrinks with the unit's counter at this place.
bool function_follows(isl_union_pw_aff *function, const ScheduleUnit *unit, int counter);
// Takes the instances and a tile's coordinate, and gives those whose function lies in that tile.
isl_union_set *instances_in_tile(Model *model, isl_union_set *instances, isl_union_pw_aff *function,
                                 isl_pw_aff *coordinate, int size);
// A loop, still without a body, over every value of the counter at which some of the instances
// exist. It keeps them, and forgets the counters in `inner`. NULL if there are no bounds.
Stmt *loop_over_instances(Scope scope, isl_union_set *instances, Variable *counter,
                          const List *inner);

typedef enum {
    ORDER_PARALLEL_OUTSIDE,
    ORDER_VECTOR_INSIDE,
} LoopOrder;

// Loops that run the units in an order that their dependences allow, or NULL. Only instances in
// `window` run, unless it is NULL. It is kept, and hidden from the scheduler, which it would slow.
Stmt *units_generate(Scope scope, const List *units, isl_union_set *window, LoopOrder order);

#endif
