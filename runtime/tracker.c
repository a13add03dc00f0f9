// Trackers. An update merges the view's runs with the segments in one pass.
#include "tracker.h"

#include <stdlib.h>
#include <string.h>

static Tracker *allocate(int64_t capacity)
{
    Tracker *tracker = malloc(sizeof *tracker + capacity * sizeof(Segment));
    if (tracker != NULL) {
        tracker->references = 1;
        tracker->count = 0;
    }
    return tracker;
}

// Sets the state from `begin` on. No segment so far begins after it.
static void append(Tracker *tracker, intptr_t begin, uint64_t state)
{
    if (tracker->count > 0 && tracker->segments[tracker->count - 1].begin == begin)
        tracker->count--;
    if (tracker->count == 0 || tracker->segments[tracker->count - 1].state != state)
        tracker->segments[tracker->count++] = (Segment){begin, state};
}

Tracker *heddle_tracker_new(uint64_t state)
{
    Tracker *tracker = allocate(1);
    if (tracker != NULL)
        append(tracker, INTPTR_MIN, state);
    return tracker;
}

static intptr_t segment_end(const Tracker *tracker, int64_t index)
{
    return index + 1 < tracker->count ? tracker->segments[index + 1].begin : INTPTR_MAX;
}

Tracker *heddle_tracker_update(const Tracker *tracker, const View *view, Transition *transition,
                               void *context)
{
    int64_t runs = heddle_view_run_count(view);
    Tracker *updated = allocate(tracker->count + 2 * runs);
    if (updated == NULL)
        return NULL;
    const Segment *old = tracker->segments;
    int64_t at = 0;
    append(updated, old[0].begin, old[0].state);
    for (int64_t run = 0; run < runs; run++) {
        intptr_t begin = heddle_view_run_at(view, run), end = begin + view->run;
        while (begin < end) {
            for (; segment_end(tracker, at) <= begin; at++)
                append(updated, old[at + 1].begin, old[at + 1].state);
            intptr_t stop = LEAST(end, segment_end(tracker, at));
            append(updated, begin, transition(begin, stop, old[at].state, context));
            append(updated, stop, old[at].state);
            begin = stop;
        }
    }
    for (at++; at < tracker->count; at++)
        append(updated, old[at].begin, old[at].state);
    Tracker *trimmed = realloc(updated, sizeof *updated + updated->count * sizeof(Segment));
    return trimmed != NULL ? trimmed : updated;
}

Tracker *heddle_tracker_keep(Tracker *tracker)
{
    tracker->references++;
    return tracker;
}

void heddle_tracker_release(Tracker *tracker)
{
    if (tracker != NULL && --tracker->references == 0)
        free(tracker);
}

bool heddle_tracker_equal(const Tracker *first, const Tracker *second)
{
    return first->count == second->count &&
           memcmp(first->segments, second->segments, first->count * sizeof(Segment)) == 0;
}

static int64_t find_segment(const Tracker *tracker, intptr_t address)
{
    int64_t low = 0, high = tracker->count;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (tracker->segments[middle].begin <= address)
            low = middle;
        else
            high = middle;
    }
    return low;
}

uint64_t heddle_tracker_state(const Tracker *tracker, intptr_t address)
{
    return tracker->segments[find_segment(tracker, address)].state;
}

int64_t heddle_tracker_lacking(const Tracker *tracker, const View *view, uint64_t bits)
{
    int64_t bytes = 0, runs = heddle_view_run_count(view);
    int64_t at = find_segment(tracker, view->begin);
    for (int64_t run = 0; run < runs; run++) {
        intptr_t begin = heddle_view_run_at(view, run), end = begin + view->run;
        while (begin < end) {
            while (segment_end(tracker, at) <= begin)
                at++;
            intptr_t stop = LEAST(end, segment_end(tracker, at));
            if ((tracker->segments[at].state & bits) == 0)
                bytes += stop - begin;
            begin = stop;
        }
    }
    return bytes;
}
