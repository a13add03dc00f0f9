// The guard's arithmetic, against a count of every byte.
#include "runtime/support/testing.h"

static void a_view_holds_its_box_and_no_more_if_injective(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(1);
    int injective = 0;
    for (int trial = 0; trial < 4000; trial++) {
        Sample sample = random_sample(random);
        View view = heddle_view_of(&sample.grid, &sample.box);
        int elements[SPACE] = {0}, runs[SPACE] = {0};
        count_elements(&sample, elements);
        count_runs(&view, runs);
        bool is_injective = heddle_grid_is_injective(&sample.grid, &sample.box);
        injective += is_injective;
        for (int byte = 0; byte < SPACE; byte++)
            assert_true(runs[byte] <= 1 && (is_injective ? runs[byte] == elements[byte]
                                                         : runs[byte] >= (elements[byte] > 0)));
    }
    assert_in_range(injective, 1000, 3900);
    g_rand_free(random);
}

static void views_that_share_a_byte_overlap(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(2);
    int interleaved = 0;
    for (int trial = 0; trial < 20000; trial++) {
        View first = random_view(random), second = random_view(random);
        if (heddle_views_overlap(&first, &second))
            continue;
        int counts[SPACE] = {0}, most = 0;
        count_runs(&first, counts);
        count_runs(&second, counts);
        for (int byte = 0; byte < SPACE; byte++)
            most = GREATEST(most, counts[byte]);
        assert_int_equal(most, 1);
        interleaved +=
            first.begin < heddle_view_end(&second) && second.begin < heddle_view_end(&first);
    }
    assert_true(interleaved > 100);
    g_rand_free(random);
}

static void column_blocks_of_one_matrix_lie_apart(void **state)
{
    (void)state;
    Grid matrix = {4096, 4, 2, {100, 1}};
    View left = heddle_view_of(&matrix, &(HeddleBox){true, {{0, 50}, {0, 40}}});
    View right = heddle_view_of(&matrix, &(HeddleBox){true, {{0, 50}, {40, 100}}});
    View middle = heddle_view_of(&matrix, &(HeddleBox){true, {{49, 60}, {39, 41}}});
    assert_false(heddle_views_overlap(&left, &right));
    assert_true(heddle_views_overlap(&left, &middle));
    assert_true(heddle_views_overlap(&middle, &right));
}

static void rows_longer_than_their_stride_are_not_injective(void **state)
{
    (void)state;
    Grid matrix = {0, 8, 2, {10, 1}};
    assert_true(heddle_grid_is_injective(&matrix, &(HeddleBox){true, {{0, 5}, {-2, 8}}}));
    assert_false(heddle_grid_is_injective(&matrix, &(HeddleBox){true, {{0, 5}, {-2, 9}}}));
    assert_true(heddle_grid_is_injective(&matrix, &(HeddleBox){true, {{3, 4}, {0, 500}}}));
    assert_false(heddle_grid_holds(&matrix, &(HeddleBox){true, {{0, INT64_MAX / 4}, {0, 1}}}));
}

static void joined_areas_hold_both_views(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(3);
    int packed = 0;
    for (int trial = 0; trial < 20000; trial++) {
        View first = random_view(random), second = random_view(random);
        int64_t pitch = 40 << g_rand_int_range(random, 0, 3);
        Area a = heddle_view_area(&first, pitch), b = heddle_view_area(&second, pitch);
        Area joined = heddle_area_join(&a, &b);
        assert_true(heddle_area_holds(&joined, &first) && heddle_area_holds(&joined, &second));
        packed += joined.pitch != 0;
        for (int64_t run = 0; joined.pitch != 0 && run < heddle_view_run_count(&second); run++)
            assert_true((heddle_view_run_at(&second, run) - joined.begin) % pitch + second.run <=
                        joined.width);
    }
    assert_true(packed > 1000);
    g_rand_free(random);
}

static void packing_keeps_fixed_strides(void **state)
{
    (void)state;
    Grid pixels = {0, 4, 3, {1021, 3, 1}};
    HeddleBox box = {true, {{-1, 9}, {2, 7}, {0, 3}}};
    assert_int_equal(heddle_grid_pack(&pixels, &box, 6), 10 * 5 * 3 * 4);
    assert_int_equal(pixels.strides[0], 15);
    assert_int_equal(pixels.strides[1], 3);
    assert_int_equal(heddle_grid_address(&pixels, (int64_t[]){-1, 2, 0}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_view_holds_its_box_and_no_more_if_injective),
        cmocka_unit_test(views_that_share_a_byte_overlap),
        cmocka_unit_test(column_blocks_of_one_matrix_lie_apart),
        cmocka_unit_test(rows_longer_than_their_stride_are_not_injective),
        cmocka_unit_test(joined_areas_hold_both_views),
        cmocka_unit_test(packing_keeps_fixed_strides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
