// Seeded boxes, and their bytes counted the slow way.
#include "runtime/support/testing.h"

Sample random_sample(GRand *random)
{
    static const int STRIDES[] = {0, 1, 1, 1, -1, 2, 3, 8, 8, -8, 10, 40, 40, 64};
    Sample sample = {.grid = {.size = 1 << g_rand_int_range(random, 0, 3),
                              .rank = g_rand_int_range(random, 0, 4)},
                     .box.is_touched = true};
    for (int d = 0; d < sample.grid.rank; d++) {
        int lower = g_rand_int_range(random, -3, 4);
        sample.grid.strides[d] = STRIDES[g_rand_int_range(random, 0, G_N_ELEMENTS(STRIDES))];
        sample.box.ranges[d] = (HeddleRange){lower, lower + g_rand_int_range(random, 1, 7)};
    }
    View view = heddle_view_of(&sample.grid, &sample.box);
    int64_t span = heddle_view_end(&view) - view.begin;
    if (span > SPACE / 2)
        return random_sample(random);
    sample.grid.base = g_rand_int_range(random, 0, SPACE / 8) - view.begin;
    return sample;
}

View random_view(GRand *random)
{
    Sample sample = random_sample(random);
    return heddle_view_of(&sample.grid, &sample.box);
}

void count_elements(const Sample *sample, int counts[SPACE])
{
    int64_t subscripts[HEDDLE_MAX_RANK];
    for (bool is_inside = heddle_box_first(&sample->box, sample->grid.rank, subscripts); is_inside;
         is_inside = heddle_box_next(&sample->box, sample->grid.rank, subscripts))
        for (int byte = 0; byte < sample->grid.size; byte++)
            counts[heddle_grid_address(&sample->grid, subscripts) + byte]++;
}

void count_runs(const View *view, int counts[SPACE])
{
    for (int64_t run = 0; run < heddle_view_run_count(view); run++)
        for (int64_t byte = 0; byte < view->run; byte++)
            counts[heddle_view_run_at(view, run) + byte]++;
}
