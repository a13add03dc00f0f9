// A map from every address to a word of state, held as segments.
#ifndef HEDDLE_TRACKER_H
#define HEDDLE_TRACKER_H

#include "view.h"

// It ends where the next one begins.
typedef struct {
    intptr_t begin;
    uint64_t state;
} Segment;

// A tracker never changes. Neighbouring segments differ, so equal maps have equal segments.
typedef struct {
    int references;
    int64_t count;
    Segment segments[];
} Tracker;

// Gives the new state of the bytes from `begin` to `end`.
typedef uint64_t Transition(intptr_t begin, intptr_t end, uint64_t state, void *context);

// These two give one reference, or NULL if memory runs out.
Tracker *heddle_tracker_new(uint64_t state);
// Calls `transition` on each stretch of the view that has one state, in rising order.
Tracker *heddle_tracker_update(const Tracker *tracker, const View *view, Transition *transition,
                               void *context);
Tracker *heddle_tracker_keep(Tracker *tracker);
void heddle_tracker_release(Tracker *tracker);
bool heddle_tracker_equal(const Tracker *first, const Tracker *second);
uint64_t heddle_tracker_state(const Tracker *tracker, intptr_t address);
// The bytes of the view whose state has none of these bits.
int64_t heddle_tracker_lacking(const Tracker *tracker, const View *view, uint64_t bits);

#endif
