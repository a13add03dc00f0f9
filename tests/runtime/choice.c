// Where the model sends typical calls, on described machines.
#include "choice.h"

#include "runtime/support/testing.h"

static Machine laptop(void)
{
    return (Machine){.threads = 4, .cpu_level = 3};
}

static Machine h100_server(int cards, double start_seconds)
{
    return (Machine){16, 4, cards, HEDDLE_FAST_DEVICE, start_seconds};
}

static Work work_of(const HeddleCost *cost, double bytes_in, double bytes_out)
{
    return (Work){.cpu = cost,
                  .device = cost,
                  .array_bytes = bytes_in + bytes_out,
                  .bytes_to_device = bytes_in,
                  .bytes_to_host = bytes_out};
}

static Choice choose_product(Machine machine, double n)
{
    HeddleCost cost = {2 * n * n * n, 0, 2 * n * n * n, 12 * n * n, 1};
    Work work = work_of(&cost, 8 * n * n, 4 * n * n);
    return heddle_choose(&machine, &work);
}

static Choice choose_vector_sum(Machine machine, double n)
{
    HeddleCost cost = {n, 0, 0, 12 * n, 1};
    Work work = work_of(&cost, 8 * n, 4 * n);
    return heddle_choose(&machine, &work);
}

static void small_work_stays_original_and_middling_work_takes_one_thread(void **state)
{
    (void)state;
    assert_int_equal(choose_product(h100_server(1, 0), 8).site, SITE_ORIGINAL);
    assert_int_equal(choose_vector_sum(laptop(), 1000).site, SITE_ORIGINAL);
    Choice choice = choose_product(laptop(), 32);
    assert_true(choice.site == SITE_CPU && choice.count == 1);
    choice = choose_product(laptop(), 500);
    assert_true(choice.site == SITE_CPU && choice.count == 4);
}

static void copies_keep_one_pass_over_memory_on_the_cpu(void **state)
{
    (void)state;
    assert_int_equal(choose_vector_sum(h100_server(1, 0), 1e9).site, SITE_CPU);
}

static void a_driver_is_started_only_for_work_that_repays_it(void **state)
{
    (void)state;
    assert_int_equal(choose_product(h100_server(1, 0.3), 2048).site, SITE_CPU);
    assert_int_equal(choose_product(h100_server(1, 0), 2048).site, SITE_DEVICE);
    assert_int_equal(choose_product(h100_server(1, 0.3), 8192).site, SITE_DEVICE);
}

// The step of a time loop on which its data moves, or -1.
static int first_step_on_device(bool stays_resident, double start_seconds)
{
    double bytes = 4096.0 * 4096 * 4;
    HeddleCost cost = {5 * bytes / 4, 0, 0, 2 * bytes, 1};
    Machine machine = h100_server(1, start_seconds);
    Work work = work_of(&cost, bytes, bytes);
    work.stays_resident = stays_resident;
    for (int step = 0; step < 10000; step++) {
        Choice choice = heddle_choose(&machine, &work);
        if (choice.site == SITE_DEVICE)
            return step;
        work.forgone_seconds = choice.forgone_seconds;
    }
    return -1;
}

static void a_time_loop_moves_once_it_has_lost_what_moving_costs(void **state)
{
    (void)state;
    assert_int_equal(first_step_on_device(false, 0), -1);
    assert_in_range(first_step_on_device(true, 0), 5, 30);
    assert_in_range(first_step_on_device(true, 0.3), 200, 600);
}

static void a_small_step_follows_its_data(void **state)
{
    (void)state;
    HeddleCost border = {4096, 0, 0, 8 * 4096, 1};
    Machine machine = h100_server(1, 0);
    Work work = work_of(&border, 0, 0);
    work.stays_resident = true;
    work.bytes_to_fetch = 4 * 4096;
    assert_int_equal(heddle_choose(&machine, &work).site, SITE_DEVICE);
}

static void many_short_launches_and_serial_work_stay_on_the_host(void **state)
{
    (void)state;
    Machine machine = h100_server(1, 0);
    HeddleCost wavefronts = {1e8, 0, 0, 1e8, 1e6}, serial = {1e10, 9e9, 0, 1e8, 2};
    Work work = work_of(&wavefronts, 1e6, 1e6);
    assert_int_not_equal(heddle_choose(&machine, &work).site, SITE_DEVICE);
    work = work_of(&serial, 1e6, 1e6);
    assert_int_not_equal(heddle_choose(&machine, &work).site, SITE_DEVICE);
}

static void more_cards_are_used_for_more_work_or_more_data(void **state)
{
    (void)state;
    assert_int_equal(choose_product(h100_server(8, 0), 1024).device_count, 1);
    assert_int_equal(choose_product(h100_server(8, 0), 32768).count, 8);
    assert_int_equal(choose_product(h100_server(1, 0), 100000).site, SITE_CPU);
    assert_int_equal(choose_product(h100_server(2, 0), 100000).site, SITE_DEVICE);
}

static void weak_doubles_keep_a_product_on_the_cpu(void **state)
{
    (void)state;
    Machine machine = h100_server(1, 0);
    machine.device.double_rate = 0.3e12;
    HeddleCost cost = {1e12, 0, 1e12, 1e9, 1};
    Work work = work_of(&cost, 1e9, 5e8);
    work.uses_doubles = true;
    assert_int_equal(heddle_choose(&machine, &work).site, SITE_CPU);
}

static void a_stencil_is_split_only_where_that_beats_its_time_tiles(void **state)
{
    (void)state;
    double bytes = 32768.0 * 32768 * 4, steps = 100;
    HeddleCost cost = {steps * 5 * bytes / 4, 0, 0, steps * 2 * bytes, steps};
    Work work = work_of(&cost, bytes, bytes);
    Machine pair = h100_server(2, 0), eight = h100_server(8, 0);
    assert_int_equal(heddle_choose(&pair, &work).device_count, 2);
    work.joins_steps = true;
    assert_int_equal(heddle_choose(&pair, &work).device_count, 1);
    assert_true(heddle_choose(&eight, &work).device_count > 4);
    pair.device.memory = 3 * bytes; // No room for spare grids
    assert_int_equal(heddle_choose(&pair, &work).device_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_work_stays_original_and_middling_work_takes_one_thread),
        cmocka_unit_test(a_stencil_is_split_only_where_that_beats_its_time_tiles),
        cmocka_unit_test(copies_keep_one_pass_over_memory_on_the_cpu),
        cmocka_unit_test(a_driver_is_started_only_for_work_that_repays_it),
        cmocka_unit_test(a_time_loop_moves_once_it_has_lost_what_moving_costs),
        cmocka_unit_test(a_small_step_follows_its_data),
        cmocka_unit_test(many_short_launches_and_serial_work_stay_on_the_host),
        cmocka_unit_test(more_cards_are_used_for_more_work_or_more_data),
        cmocka_unit_test(weak_doubles_keep_a_product_on_the_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
