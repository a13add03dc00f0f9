// Plans copies from a tracker whose state is a bit for each place that holds the byte, a bit for
// whether it must be merged into the host, and the place that wrote it last. Plans are cached by
// the tracker and the accesses; equal trackers are one object, so a steady state costs a look-up.
#include "ledger.h"

#include <stdlib.h>
#include <string.h>

enum {
    WRITER_SHIFT = 56
};

static const uint64_t MERGES = (uint64_t)1 << (WRITER_SHIFT - 1);
static const uint64_t HOST_PLACES = 1 << PLACE_HOST | 1 << PLACE_SNAPSHOT;

typedef struct {
    CopyPlan *plan;
    int place;
    bool prefers_peers, has_failed;
} Planner;

static int writer_of(uint64_t state)
{
    return (int)(state >> WRITER_SHIFT);
}

static uint64_t with_writer(uint64_t state, int place)
{
    return (state & (((uint64_t)1 << WRITER_SHIFT) - 1)) | (uint64_t)place << WRITER_SHIFT;
}

// Adds a run to a copy as a further row, if it fits.
static bool extend(Area *area, intptr_t begin, int64_t width)
{
    if (area->rows == 1 && begin == area->begin + area->width) {
        area->width += width;
        return true;
    }
    if (width != area->width || begin < heddle_area_end(area))
        return false;
    if (area->rows == 1)
        area->pitch = begin - area->begin;
    else if (begin != area->begin + area->rows * area->pitch)
        return false;
    area->rows++;
    return true;
}

static void add_copy(Planner *planner, int from, intptr_t begin, intptr_t end, bool merges)
{
    enum {
        LOOK_BACK = 4 // A row of a block holds its left halo, its inside and its right halo
    };
    CopyPlan *plan = planner->plan;
    for (int64_t i = plan->copy_count - 1; i >= 0 && i >= plan->copy_count - LOOK_BACK; i--) {
        Copy *copy = &plan->copies[i];
        if (copy->from == from && copy->to == planner->place && copy->merges == merges &&
            extend(&copy->area, begin, end - begin))
            return;
    }
    if (plan->copy_count == plan->copy_capacity) {
        int64_t capacity = 2 * plan->copy_capacity + 4;
        Copy *copies = realloc(plan->copies, capacity * sizeof *copies);
        planner->has_failed |= copies == NULL;
        if (copies == NULL)
            return;
        plan->copies = copies;
        plan->copy_capacity = capacity;
    }
    plan->copies[plan->copy_count++] =
        (Copy){from, planner->place, merges, {begin, end - begin, 1, 0}};
}

static uint64_t read_on_host(intptr_t begin, intptr_t end, uint64_t state, void *planner)
{
    // Bytes that nothing has written need no copy.
    if ((state & HOST_PLACES) == 0 && writer_of(state) >= FIRST_DEVICE_PLACE)
        add_copy(planner, writer_of(state), begin, end, state & MERGES);
    return (state | place_bit(PLACE_HOST)) & ~(place_bit(PLACE_SNAPSHOT) | MERGES);
}

// Older copies on devices are dropped: they may differ from the snapshot where another thread
// wrote.
static uint64_t take_snapshot(intptr_t begin, intptr_t end, uint64_t state, void *planner)
{
    if ((state & place_bit(PLACE_HOST)) == 0)
        return state;
    add_copy(planner, PLACE_HOST, begin, end, false);
    return place_bit(PLACE_SNAPSHOT) | MERGES;
}

// The first device to fetch bytes that the host wrote stands in for their writer.
static uint64_t read_on_device(intptr_t begin, intptr_t end, uint64_t state, void *context)
{
    Planner *planner = context;
    int writer = writer_of(state);
    bool is_on_host = state & HOST_PLACES;
    if (state & place_bit(planner->place))
        return state;
    if (writer >= FIRST_DEVICE_PLACE && (planner->prefers_peers || !is_on_host)) {
        add_copy(planner, writer, begin, end, false);
    } else if (is_on_host) { // Otherwise it is a part of a temporary not yet written.
        add_copy(planner, state & place_bit(PLACE_HOST) ? PLACE_HOST : PLACE_SNAPSHOT, begin, end,
                 false);
        if (planner->prefers_peers)
            state = with_writer(state, planner->place);
    }
    return state | place_bit(planner->place);
}

static uint64_t write_at_place(intptr_t begin, intptr_t end, uint64_t state, void *context)
{
    (void)begin, (void)end;
    int place = ((Planner *)context)->place;
    uint64_t kept = place == PLACE_HOST ? 0 : state & MERGES;
    return with_writer(place_bit(place) | kept, place);
}

// A device that holds the byte, its writer if possible; or else the host.
static int holding_device(uint64_t state)
{
    int writer = writer_of(state);
    uint64_t devices = state & (place_bit(PLACE_COUNT) - place_bit(FIRST_DEVICE_PLACE));
    return devices == 0                  ? PLACE_HOST
           : devices & place_bit(writer) ? writer
                                         : __builtin_ctzll(devices);
}

static uint64_t copy_to_host(intptr_t begin, intptr_t end, uint64_t state, void *planner)
{
    if (state != 0)
        add_copy(planner, state & place_bit(PLACE_HOST) ? PLACE_HOST : holding_device(state), begin,
                 end, false);
    return state;
}

static uint64_t copy_in_place(intptr_t begin, intptr_t end, uint64_t state, void *context)
{
    Planner *planner = context;
    planner->place = holding_device(state);
    if (state != 0)
        add_copy(planner, planner->place, begin, end, false);
    return state;
}

static uint64_t settle(intptr_t begin, intptr_t end, uint64_t state, void *planner)
{
    int holder = holding_device(state);
    if (holder != PLACE_HOST)
        return with_writer(state & ~place_bit(PLACE_HOST), holder);
    if (state & place_bit(PLACE_HOST))
        add_copy(planner, PLACE_HOST, begin, end, false);
    return state;
}

static uint64_t discard(intptr_t begin, intptr_t end, uint64_t state, void *planner)
{
    (void)begin, (void)end, (void)state, (void)planner;
    return 0;
}

// What an access does before any of them writes, or NULL.
static Transition *first_transition(const Access *access)
{
    switch (access->kind) {
    case ACCESS_READ:
    case ACCESS_UPDATE:
        return access->place == PLACE_HOST       ? read_on_host
               : access->place == PLACE_SNAPSHOT ? take_snapshot
                                                 : read_on_device;
    case ACCESS_OVERWRITE:
        return NULL;
    case ACCESS_COPY_TO_HOST:
        return copy_to_host;
    case ACCESS_COPY_IN_PLACE:
        return copy_in_place;
    case ACCESS_SETTLE:
        return settle;
    case ACCESS_DISCARD:
        return discard;
    }
    __builtin_unreachable();
}

static void advance(Planner *planner, const Access *access, Transition *transition)
{
    if (planner->has_failed || access->view.run == 0 || transition == NULL)
        return;
    planner->place = access->place;
    Tracker *next = heddle_tracker_update(planner->plan->after, &access->view, transition, planner);
    heddle_tracker_release(planner->plan->after);
    planner->plan->after = next;
    planner->has_failed |= next == NULL;
}

static void clear_plan(CopyPlan *plan)
{
    heddle_tracker_release(plan->before);
    heddle_tracker_release(plan->after);
    free(plan->accesses);
    free(plan->copies);
    *plan = (CopyPlan){0};
}

static bool make_plan(CopyPlan *plan, const Ledger *ledger, const Access *accesses, int count)
{
    *plan = (CopyPlan){.before = heddle_tracker_keep(ledger->tracker),
                       .after = heddle_tracker_keep(ledger->tracker),
                       .accesses = malloc((count + 1) * sizeof *accesses),
                       .access_count = count};
    if (plan->accesses == NULL)
        return false;
    memcpy(plan->accesses, accesses, count * sizeof *accesses);
    Planner planner = {.plan = plan, .prefers_peers = ledger->prefers_peers};
    for (int i = 0; i < count; i++)
        advance(&planner, &accesses[i], first_transition(&accesses[i]));
    for (int i = 0; i < count; i++)
        if (accesses[i].kind == ACCESS_UPDATE || accesses[i].kind == ACCESS_OVERWRITE)
            advance(&planner, &accesses[i], write_at_place);
    return !planner.has_failed;
}

// Has the plan end in a tracker that the cache already knows, if one is equal.
static void share_tracker(Ledger *ledger, CopyPlan *plan)
{
    for (int i = 0; i < CACHED_PLANS; i++) {
        Tracker *known = ledger->plans[i].before;
        if (known != NULL && known != plan->after && heddle_tracker_equal(known, plan->after)) {
            heddle_tracker_release(plan->after);
            plan->after = heddle_tracker_keep(known);
            return;
        }
    }
}

static CopyPlan *find_plan(Ledger *ledger, const Access *accesses, int count)
{
    for (int i = 0; i < CACHED_PLANS; i++) {
        CopyPlan *plan = &ledger->plans[i];
        if (plan->before == ledger->tracker && plan->access_count == count &&
            memcmp(plan->accesses, accesses, count * sizeof *accesses) == 0)
            return plan;
    }
    return NULL;
}

const CopyPlan *heddle_ledger_foresee(Ledger *ledger, const Access *accesses, int count)
{
    CopyPlan *plan = find_plan(ledger, accesses, count);
    if (plan == NULL) {
        plan = &ledger->plans[ledger->plans_made++ % CACHED_PLANS];
        clear_plan(plan);
        if (!make_plan(plan, ledger, accesses, count)) {
            clear_plan(plan);
            return NULL;
        }
        share_tracker(ledger, plan);
    }
    return plan;
}

const CopyPlan *heddle_ledger_apply(Ledger *ledger, const Access *accesses, int count)
{
    const CopyPlan *plan = heddle_ledger_foresee(ledger, accesses, count);
    if (plan == NULL)
        return NULL;
    Tracker *old = ledger->tracker;
    ledger->tracker = heddle_tracker_keep(plan->after);
    heddle_tracker_release(old);
    return plan;
}

bool heddle_ledger_open(Ledger *ledger, bool is_on_host)
{
    *ledger = (Ledger){.tracker = heddle_tracker_new(is_on_host ? place_bit(PLACE_HOST) : 0)};
    return ledger->tracker != NULL;
}

void heddle_ledger_close(Ledger *ledger)
{
    for (int i = 0; i < CACHED_PLANS; i++)
        clear_plan(&ledger->plans[i]);
    heddle_tracker_release(ledger->tracker);
    ledger->tracker = NULL;
}

int64_t heddle_ledger_missing(const Ledger *ledger, const View *view, int place)
{
    uint64_t holders = place == PLACE_HOST ? HOST_PLACES : place_bit(place);
    return heddle_tracker_lacking(ledger->tracker, view, holders);
}
