// The tracker, against a state kept for every byte.
#include "tracker.h"

#include "runtime/support/testing.h"

typedef struct {
    uint64_t keep, add;
    int64_t bytes_seen;
} Change;

static uint64_t change_bits(intptr_t begin, intptr_t end, uint64_t state, void *context)
{
    Change *change = context;
    change->bytes_seen += end - begin;
    return (state & change->keep) | change->add;
}

static Tracker *update(Tracker *tracker, const View *view, Change *change)
{
    Tracker *updated = heddle_tracker_update(tracker, view, change_bits, change);
    heddle_tracker_release(tracker);
    return updated;
}

static void it_follows_a_model_of_every_byte(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(4);
    Tracker *tracker = heddle_tracker_new(0);
    uint64_t model[SPACE] = {0};
    for (int trial = 0; trial < 3000; trial++) {
        View view = random_view(random);
        Change change = {g_rand_int_range(random, 0, 8), g_rand_int_range(random, 0, 4), 0};
        int touched[SPACE] = {0}, lacking = 0;
        count_runs(&view, touched);
        tracker = update(tracker, &view, &change);
        assert_int_equal(change.bytes_seen, heddle_view_bytes(&view));
        int64_t segments = 1;
        for (int byte = 0; byte < SPACE; byte++) {
            model[byte] = touched[byte] ? (model[byte] & change.keep) | change.add : model[byte];
            assert_true(heddle_tracker_state(tracker, byte) == model[byte]);
            segments += model[byte] != (byte > 0 ? model[byte - 1] : 0);
            lacking += touched[byte] && (model[byte] & 2) == 0;
        }
        assert_int_equal(tracker->count, segments);
        assert_int_equal(heddle_tracker_lacking(tracker, &view, 2), lacking);
    }
    heddle_tracker_release(tracker);
    g_rand_free(random);
}

static void equal_maps_are_equal_however_they_were_made(void **state)
{
    (void)state;
    View whole = heddle_view_of_range(0, 100), low = heddle_view_of_range(0, 30),
         high = heddle_view_of_range(30, 100);
    Change set = {0, 1, 0};
    Tracker *at_once = update(heddle_tracker_new(0), &whole, &set);
    Tracker *in_parts = update(heddle_tracker_new(0), &high, &set);
    assert_false(heddle_tracker_equal(at_once, in_parts));
    in_parts = update(in_parts, &low, &set);
    assert_true(heddle_tracker_equal(at_once, in_parts));
    heddle_tracker_release(at_once);
    heddle_tracker_release(in_parts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_follows_a_model_of_every_byte),
        cmocka_unit_test(equal_maps_are_equal_however_they_were_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
