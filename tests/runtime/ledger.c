// The copy planner: its plans are carried out on model memories, one for each place.
#include "ledger.h"

#include "runtime/support/testing.h"

#include <string.h>

enum {
    DEVICES = 3,
    PLACES = FIRST_DEVICE_PLACE + DEVICES,
};

typedef struct {
    int memory[PLACES][SPACE];
    int truth[SPACE];
    bool is_current[PLACES][SPACE];
    int last_value;
} Model;

// Copies read what was there before their round, so one that depends on another is caught.
static void carry_out_round(Model *model, const CopyPlan *plan, bool is_between_devices)
{
    static int before[PLACES][SPACE];
    memcpy(before, model->memory, sizeof before);
    for (const Copy *copy = plan->copies; copy < plan->copies + plan->copy_count; copy++) {
        if ((LEAST(copy->from, copy->to) >= FIRST_DEVICE_PLACE) != is_between_devices)
            continue;
        for (int64_t at = 0; at < copy->area.rows * copy->area.width; at++) {
            int64_t byte =
                copy->area.begin + at / copy->area.width * copy->area.pitch + at % copy->area.width;
            assert_false(model->is_current[copy->to][byte]);
            if (!copy->merges || before[copy->from][byte] != before[PLACE_SNAPSHOT][byte])
                model->memory[copy->to][byte] = before[copy->from][byte];
            model->is_current[copy->to][byte] = copy->to >= FIRST_DEVICE_PLACE;
        }
    }
}

static void carry_out(Model *model, const CopyPlan *plan)
{
    carry_out_round(model, plan, false);
    carry_out_round(model, plan, true);
}

// An update writes only some of its bytes.
static void perform(Model *model, const Access *access, GRand *random)
{
    int touched[SPACE] = {0};
    count_runs(&access->view, touched);
    for (int byte = 0; byte < SPACE; byte++) {
        if (!touched[byte])
            continue;
        if (access->kind != ACCESS_OVERWRITE)
            assert_int_equal(model->memory[access->place][byte], model->truth[byte]);
        for (int place = 0; place < PLACES; place++)
            model->is_current[place][byte] &=
                access->kind == ACCESS_READ && access->place != PLACE_SNAPSHOT;
        if (access->kind == ACCESS_OVERWRITE ||
            (access->kind == ACCESS_UPDATE && g_rand_boolean(random)))
            model->truth[byte] = model->memory[access->place][byte] = ++model->last_value;
    }
}

static void take_snapshot(Model *model, Ledger *ledger, const View *view)
{
    int touched[SPACE] = {0};
    count_runs(view, touched);
    for (int byte = 0; byte < SPACE; byte++)
        for (int place = 0; place < PLACES && touched[byte]; place++)
            model->is_current[place][byte] = false;
    carry_out(model, heddle_ledger_apply(ledger, &(Access){PLACE_SNAPSHOT, ACCESS_READ, *view}, 1));
}

static void every_read_sees_the_last_write_and_nothing_moves_twice(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(5);
    Model *model = g_new0(Model, 1);
    for (int byte = 0; byte < SPACE; byte++)
        model->truth[byte] = model->memory[PLACE_HOST][byte] = ++model->last_value;
    Ledger ledger;
    assert_true(heddle_ledger_open(&ledger, true));
    for (int trial = 0; trial < 3000; trial++) {
        ledger.prefers_peers = trial / 100 % 2;
        // Devices read at once, and the last of them may write too.
        Access accesses[DEVICES];
        int count = g_rand_int_range(random, 1, DEVICES + 1);
        for (int i = 0; i < count; i++)
            accesses[i] = (Access){g_rand_int_range(random, FIRST_DEVICE_PLACE, PLACES),
                                   ACCESS_READ, random_view(random)};
        Access *last = &accesses[count - 1];
        last->kind = g_rand_int_range(random, ACCESS_READ, ACCESS_OVERWRITE + 1);
        if (count == 1 && g_rand_boolean(random))
            last->place = PLACE_HOST;
        else if (last->kind == ACCESS_UPDATE)
            take_snapshot(model, &ledger, &last->view);
        carry_out(model, heddle_ledger_apply(&ledger, accesses, count));
        for (int i = 0; i < count; i++)
            perform(model, &accesses[i], random);
    }
    heddle_ledger_close(&ledger);
    g_free(model);
    g_rand_free(random);
}

static int64_t bytes_of(const CopyPlan *plan)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < plan->copy_count; i++)
        bytes += plan->copies[i].area.width * plan->copies[i].area.rows;
    return bytes;
}

static void a_swapped_stencil_settles_on_two_plans_that_move_only_halos(void **state)
{
    (void)state;
    enum {
        SIZE = 4096,
        PARTS = 16,
        ROWS = (SIZE - 2 + PARTS - 1) / PARTS
    };
    Grid grid = {1 << 20, 4, 2, {SIZE, 1}};
    Access reads[PARTS], writes[PARTS];
    for (int part = 0; part < PARTS; part++) {
        int top = 1 + part * ROWS, bottom = LEAST(top + ROWS, SIZE - 1);
        HeddleBox read = {true, {{top - 1, bottom + 1}, {0, SIZE}}};
        HeddleBox written = {true, {{top, bottom}, {1, SIZE - 1}}};
        reads[part] =
            (Access){FIRST_DEVICE_PLACE + part, ACCESS_READ, heddle_view_of(&grid, &read)};
        writes[part] =
            (Access){FIRST_DEVICE_PLACE + part, ACCESS_OVERWRITE, heddle_view_of(&grid, &written)};
    }
    Ledger ledger;
    assert_true(heddle_ledger_open(&ledger, true));
    int64_t settled = 0;
    for (int step = 0; step < 50; step++) {
        assert_int_equal(bytes_of(heddle_ledger_apply(&ledger, writes, PARTS)), 0);
        const CopyPlan *plan = heddle_ledger_apply(&ledger, reads, PARTS);
        if (step < 2) {
            settled = ledger.plans_made;
            continue;
        }
        assert_int_equal(bytes_of(plan), 2 * (PARTS - 1) * (SIZE - 2) * 4);
        assert_int_equal(plan->copy_count, 2 * (PARTS - 1));
        assert_int_equal(ledger.plans_made, settled);
    }
    heddle_ledger_close(&ledger);
}

static void a_block_of_columns_is_one_copy(void **state)
{
    (void)state;
    Grid grid = {0, 8, 2, {1000, 1}};
    Access access = {FIRST_DEVICE_PLACE, ACCESS_READ,
                     heddle_view_of(&grid, &(HeddleBox){true, {{0, 500}, {250, 500}}})};
    Ledger ledger;
    assert_true(heddle_ledger_open(&ledger, true));
    const CopyPlan *plan = heddle_ledger_apply(&ledger, &access, 1);
    assert_int_equal(plan->copy_count, 1);
    assert_memory_equal(&plan->copies[0].area, (&(Area){2000, 2000, 500, 8000}), sizeof(Area));
    assert_int_equal(heddle_ledger_apply(&ledger, &access, 1)->copy_count, 0);
    heddle_ledger_close(&ledger);
}

static void peers_take_shared_data_from_the_host_once(void **state)
{
    (void)state;
    Access reads[DEVICES];
    for (int i = 0; i < DEVICES; i++)
        reads[i] = (Access){FIRST_DEVICE_PLACE + i, ACCESS_READ, heddle_view_of_range(0, 1000)};
    Ledger ledger;
    assert_true(heddle_ledger_open(&ledger, true));
    ledger.prefers_peers = true;
    const CopyPlan *plan = heddle_ledger_apply(&ledger, reads, DEVICES);
    assert_int_equal(plan->copy_count, DEVICES);
    for (int i = 0; i < DEVICES; i++)
        assert_int_equal(plan->copies[i].from, i == 0 ? PLACE_HOST : FIRST_DEVICE_PLACE);
    heddle_ledger_close(&ledger);
}

// The host holds bytes 0 to 300, the first device 100 to 300, and it alone 300 to 400.
static void open_with_three_states(Ledger *ledger)
{
    const Access accesses[] = {
        {PLACE_HOST, ACCESS_OVERWRITE, heddle_view_of_range(0, 300)},
        {FIRST_DEVICE_PLACE, ACCESS_READ, heddle_view_of_range(100, 300)},
        {FIRST_DEVICE_PLACE, ACCESS_OVERWRITE, heddle_view_of_range(300, 400)},
    };
    assert_true(heddle_ledger_open(ledger, false));
    for (size_t i = 0; i < G_N_ELEMENTS(accesses); i++)
        heddle_ledger_apply(ledger, &accesses[i], 1);
}

static void copies_elsewhere_start_where_the_bytes_are(void **state)
{
    (void)state;
    Ledger ledger;
    open_with_three_states(&ledger);
    Access access = {PLACE_HOST, ACCESS_COPY_TO_HOST, heddle_view_of_range(0, 500)};
    const CopyPlan *plan = heddle_ledger_apply(&ledger, &access, 1);
    assert_int_equal(bytes_of(plan), 400);
    assert_int_equal(plan->copies[1].from, FIRST_DEVICE_PLACE);
    assert_int_equal(plan->copies[1].area.width, 100);
    access.kind = ACCESS_COPY_IN_PLACE;
    plan = heddle_ledger_apply(&ledger, &access, 1);
    assert_int_equal(bytes_of(plan), 400);
    assert_int_equal(plan->copies[1].to, FIRST_DEVICE_PLACE);
    assert_int_equal(plan->copies[1].area.width, 300);
    assert_true(heddle_tracker_equal(plan->before, plan->after));
    heddle_ledger_close(&ledger);
}

static void settling_copies_only_what_no_device_has(void **state)
{
    (void)state;
    Ledger ledger;
    open_with_three_states(&ledger);
    Access access = {PLACE_HOST, ACCESS_SETTLE, heddle_view_of_range(0, 500)};
    assert_int_equal(bytes_of(heddle_ledger_apply(&ledger, &access, 1)), 100);
    access.kind = ACCESS_READ;
    assert_int_equal(bytes_of(heddle_ledger_apply(&ledger, &access, 1)), 300);
    heddle_ledger_close(&ledger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_read_sees_the_last_write_and_nothing_moves_twice),
        cmocka_unit_test(a_swapped_stencil_settles_on_two_plans_that_move_only_halos),
        cmocka_unit_test(peers_take_shared_data_from_the_host_once),
        cmocka_unit_test(a_block_of_columns_is_one_copy),
        cmocka_unit_test(copies_elsewhere_start_where_the_bytes_are),
        cmocka_unit_test(settling_copies_only_what_no_device_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
