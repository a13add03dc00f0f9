// The partitioner: every scheme's parts tile the box.
#include "partition.h"

#include "runtime/support/testing.h"

#include <string.h>

static const double EQUAL_SPEEDS[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

static void check_tiling(const Scheme *scheme, const double *speeds, const HeddleValue whole[6])
{
    int covered[9][9][9] = {0};
    for (int part = 0; part < heddle_scheme_parts(scheme); part++) {
        HeddleValue box[6];
        memcpy(box, whole, sizeof box);
        if (!heddle_scheme_cut(scheme, speeds, part, box))
            continue;
        for (int64_t i = box[0].i64; i < box[1].i64; i++)
            for (int64_t j = box[2].i64; j < box[3].i64; j++)
                for (int64_t k = box[4].i64; k < box[5].i64; k++)
                    covered[i - whole[0].i64][j - whole[2].i64][k - whole[4].i64]++;
    }
    for (int point = 0; point < 9 * 9 * 9; point++) {
        int i = point / 81, j = point / 9 % 9, k = point % 9;
        bool is_inside = i < whole[1].i64 - whole[0].i64 && j < whole[3].i64 - whole[2].i64 &&
                         k < whole[5].i64 - whole[4].i64;
        assert_int_equal(covered[i][j][k], is_inside);
    }
}

static void parts_cover_each_point_once(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(6);
    int checked = 0;
    for (int trial = 0; trial < 400; trial++) {
        HeddleValue box[6];
        double speeds[16];
        for (int axis = 0; axis < 3; axis++) {
            box[2 * axis].i64 = g_rand_int_range(random, -5, 5);
            box[2 * axis + 1].i64 = box[2 * axis].i64 + g_rand_int_range(random, 1, 10);
        }
        for (int part = 0; part < 16; part++)
            speeds[part] = g_rand_double_range(random, 0.1, 10);
        Scheme schemes[MAX_SCHEMES];
        int parts = g_rand_int_range(random, 1, 17);
        int count = heddle_list_schemes(box, g_rand_int_range(random, 0, 8), parts, schemes);
        for (int i = 0; i < count; i++, checked++) {
            assert_int_equal(heddle_scheme_parts(&schemes[i]), parts);
            check_tiling(&schemes[i], speeds, box);
        }
    }
    assert_true(checked > 200);
    g_rand_free(random);
}

static void schemes_include_each_axis_and_blocks(void **state)
{
    (void)state;
    HeddleValue box[] = {{0}, {100}, {0}, {100}, {0}, {100}};
    Scheme schemes[MAX_SCHEMES];
    // Three single axes, six pairs of 4 by 2, and a cube.
    assert_int_equal(heddle_list_schemes(box, 7, 8, schemes), 10);
    assert_true(schemes[0].axis_count == 1 && schemes[0].axes[0] == 0);
    assert_int_equal(heddle_list_schemes(box, 2, 8, schemes), 1);
    assert_int_equal(schemes[0].axes[0], 1);
    assert_int_equal(heddle_list_schemes(box, 0, 8, schemes), 0);
}

static void a_faster_device_gets_more(void **state)
{
    (void)state;
    HeddleValue box[] = {{0}, {1000}};
    heddle_scheme_cut(&(Scheme){1, {0}, {2}}, (double[]){3, 1}, 0, box);
    assert_int_equal(box[1].i64, 750);
}

static void long_pieces_start_aligned(void **state)
{
    (void)state;
    HeddleValue box[] = {{1}, {1000003}};
    heddle_scheme_cut(&(Scheme){1, {0}, {7}}, EQUAL_SPEEDS, 3, box);
    assert_int_equal(box[0].i64 % 32, 0);
    assert_in_range(box[1].i64 - box[0].i64, 1000002 / 7 - 32, 1000002 / 7 + 33);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_cover_each_point_once),
        cmocka_unit_test(schemes_include_each_axis_and_blocks),
        cmocka_unit_test(a_faster_device_gets_more),
        cmocka_unit_test(long_pieces_start_aligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
