// Tiles a time loop over the cores of several ranks, whose slices would not stay in the cache from
// one launch to the next. A few launches are held back. Each rank first takes what needs no halo
// through all of them, band by band, and then the launches follow in order with the rows left over.
//
//     launch 2   e e e 1 1 1 2 2 2 2 2 3 3 3 e e e | e e e ...      1, 2, 3: bands
//     launch 1   e e 1 1 1 1 1 2 2 2 2 2 3 3 3 e e | e e ...        e: edges
//     launch 0   e 1 1 1 1 1 1 1 2 2 2 2 2 3 3 3 e | e ...
//
// The launches' own footprints must show that this order changes nothing.
#include "offload.h"

#include <string.h>

enum {
    CACHE_BYTES = 1 << 20, // What a core keeps close
    BAND_BYTES = 512 << 10,
    LEAST_BAND_ROWS = 4,
    STEEPEST_SKEW = 8, // In rows from one launch to the next
};

static HeddleRange part_rows(const Pass *pass, int launch, int part)
{
    const HeddleValue *box = pass->cuts[launch]->parts[part].values;
    return (HeddleRange){box[0].i64, box[1].i64};
}

static HeddleRange inner_rows(const Pass *pass, int launch, int part)
{
    HeddleRange rows = part_rows(pass, launch, part);
    const HeddleValue *whole = pass->cuts[launch]->values;
    int64_t edge = (int64_t)(launch + 1) * pass->skew;
    return (HeddleRange){rows.lower + (rows.lower > whole[0].i64 ? edge : 0),
                         rows.upper - (rows.upper < whole[1].i64 ? edge : 0)};
}

static int64_t count_bands(const Offload *offload, int part)
{
    HeddleRange rows = part_rows(&offload->pass, 0, part);
    int64_t threads = offload->devices[part]->limits.thread_limit;
    int64_t bands = offload->slice_bytes[part] / (BAND_BYTES * threads) + 1;
    return GREATEST(LEAST(bands, (rows.upper - rows.lower) / LEAST_BAND_ROWS), 1);
}

// The first of a launch's inner rows that the bands before this one leave.
static int64_t band_start(const Offload *offload, int launch, int part, int64_t band)
{
    const Pass *pass = &offload->pass;
    HeddleRange first = part_rows(pass, 0, part), inner = inner_rows(pass, launch, part);
    int64_t bands = count_bands(offload, part);
    if (band == 0 || band >= bands)
        return band == 0 ? inner.lower : inner.upper;
    int64_t row =
        first.lower + (first.upper - first.lower) * band / bands - (int64_t)launch * pass->skew;
    return LEAST(GREATEST(row, inner.lower), inner.upper);
}

static void box_of_rows(const Offload *offload, int launch, int part, HeddleRange rows,
                        HeddleValue *box)
{
    memcpy(box, offload->pass.cuts[launch]->parts[part].values,
           offload->call->region->value_count * sizeof *box);
    box[0].i64 = rows.lower;
    box[1].i64 = rows.upper;
}

static void touch_rows(const Offload *offload, int launch, int part, HeddleRange rows, View *views)
{
    int count = offload->array_count;
    memset(views, 0, 2 * count * sizeof *views);
    if (rows.upper <= rows.lower)
        return;
    HeddleValue box[offload->call->region->value_count];
    HeddleFootprint footprints[count];
    box_of_rows(offload, launch, part, rows, box);
    heddle_touch_box(offload, offload->pass.cuts[launch]->kernel, box, footprints);
    for (int i = 0; i < count; i++) {
        views[i] = heddle_read_view(&offload->arrays[i], &footprints[i].read);
        views[count + i] = heddle_written_view(&offload->arrays[i], &footprints[i].written);
    }
}

// Each is a list of what is read of every array, and then of what is written.
static bool depend(const Offload *offload, const View *first, const View *second)
{
    int count = offload->array_count;
    for (int i = 0; i < 2 * count; i++)
        for (int j = i < count ? count : 0; j < 2 * count && first[i].run > 0; j++)
            if (second[j].run > 0 && heddle_views_overlap(&first[i], &second[j]))
                return true;
    return false;
}

static View *views_at(const Offload *offload, View *table, int launch, int part)
{
    return table + (size_t)2 * offload->array_count * (launch * offload->device_count + part);
}

// Whether any launch's `early` rows in one part depend on the `late` rows in another, or the same,
// of a launch before it. The parts of one launch must not meet either.
static bool any_depend(const Offload *offload, View *early, int part, View *late, int other)
{
    for (int launch = 0; launch < offload->pass.count; launch++)
        for (int before = 0; before < launch + (other != part); before++)
            if (depend(offload, views_at(offload, early, launch, part),
                       views_at(offload, late, before, other)))
                return true;
    return false;
}

static bool are_bands_legal(const Offload *offload, int part, View *early, View *late)
{
    const Pass *pass = &offload->pass;
    for (int launch = 0; launch < pass->count; launch++) {
        HeddleRange edge = {part_rows(pass, launch, part).lower,
                            inner_rows(pass, launch, part).lower};
        touch_rows(offload, launch, part, edge, views_at(offload, late, launch, part));
    }
    if (any_depend(offload, pass->inside, part, late, part))
        return false;
    for (int64_t band = 1; band <= count_bands(offload, part); band++) {
        for (int launch = 0; launch < pass->count; launch++) {
            int64_t row = band_start(offload, launch, part, band);
            HeddleRange done = {inner_rows(pass, launch, part).lower, row};
            HeddleRange left = {row, part_rows(pass, launch, part).upper};
            touch_rows(offload, launch, part, done, views_at(offload, early, launch, part));
            touch_rows(offload, launch, part, left, views_at(offload, late, launch, part));
        }
        if (any_depend(offload, early, part, late, part))
            return false;
    }
    return true;
}

// Also sets what the inner rows touch. The two tables are room to work in.
static bool is_skew_legal(const Offload *offload, View *early, View *late)
{
    const Pass *pass = &offload->pass;
    int parts = offload->device_count;
    for (int launch = 0; launch < pass->count; launch++)
        for (int part = 0; part < parts; part++) {
            HeddleRange inner = inner_rows(pass, launch, part);
            if (inner.upper <= inner.lower)
                return false;
            touch_rows(offload, launch, part, inner, views_at(offload, pass->inside, launch, part));
            touch_rows(offload, launch, part, part_rows(pass, launch, part),
                       views_at(offload, late, launch, part));
        }
    for (int part = 0; part < parts; part++)
        for (int other = 0; other < parts; other++)
            if (other != part && any_depend(offload, pass->inside, part, late, other))
                return false;
    for (int part = 0; part < parts; part++)
        if (!are_bands_legal(offload, part, early, late))
            return false;
    return true;
}

static void find_skew(Offload *offload)
{
    Pass *pass = &offload->pass;
    if (pass->known_count == pass->count && pass->known_cuts_made == offload->cuts_made &&
        memcmp(pass->known, pass->cuts, pass->count * sizeof(Cut *)) == 0)
        return;
    memcpy(pass->known, pass->cuts, sizeof pass->known);
    pass->known_count = pass->count;
    pass->known_cuts_made = offload->cuts_made;
    size_t views = (size_t)2 * offload->array_count * offload->device_count * MOST_HELD_LAUNCHES;
    if (pass->inside == NULL)
        pass->inside = heddle_allocate(3 * views, sizeof(View));
    for (pass->skew = 1; pass->skew <= STEEPEST_SKEW; pass->skew *= 2)
        if (is_skew_legal(offload, pass->inside + views, pass->inside + 2 * views))
            return;
    pass->skew = 0;
    pass->is_given_up = true;
}

static bool has_inner_data(const Offload *offload, int launch, int part)
{
    const View *views = views_at(offload, offload->pass.inside, launch, part);
    for (int i = 0; i < 2 * offload->array_count; i++) {
        const OffloadArray *array = &offload->arrays[i % offload->array_count];
        if (views[i].run > 0 && heddle_ledger_missing(&array->buffer->ledger, &views[i],
                                                      heddle_place_of(offload, part, array)) > 0)
            return false;
    }
    return true;
}

static bool can_run_bands(Offload *offload)
{
    const Pass *pass = &offload->pass;
    if (pass->count < LEAST_HELD_LAUNCHES)
        return false;
    find_skew(offload);
    for (int launch = 0; launch < pass->count; launch++)
        for (int part = 0; part < offload->device_count; part++)
            if (pass->skew == 0 || !has_inner_data(offload, launch, part))
                return false;
    return true;
}

static void run_rows(Offload *offload, int launch, int part, HeddleRange rows)
{
    if (rows.upper <= rows.lower || offload->failed != NULL)
        return;
    HeddleValue box[offload->call->region->value_count];
    box_of_rows(offload, launch, part, rows, box);
    offload->cut = offload->pass.cuts[launch];
    heddle_run_box(offload, part, box);
}

static void run_bands(Offload *offload)
{
    int64_t bands = 0;
    for (int part = 0; part < offload->device_count; part++)
        bands = GREATEST(bands, count_bands(offload, part));
    for (int64_t band = 0; band < bands; band++)
        for (int launch = 0; launch < offload->pass.count; launch++)
            for (int part = offload->device_count - 1; part >= 0; part--)
                run_rows(offload, launch, part,
                         (HeddleRange){band_start(offload, launch, part, band),
                                       band_start(offload, launch, part, band + 1)});
}

static void run_edges(Offload *offload, int launch)
{
    offload->cut = offload->pass.cuts[launch];
    heddle_move_data(offload);
    for (int part = offload->device_count - 1; part >= 0; part--) {
        HeddleRange rows = part_rows(&offload->pass, launch, part);
        HeddleRange inner = inner_rows(&offload->pass, launch, part);
        run_rows(offload, launch, part, (HeddleRange){rows.lower, inner.lower});
        run_rows(offload, launch, part, (HeddleRange){inner.upper, rows.upper});
    }
    heddle_count_parts(offload, 0);
}

void heddle_finish_pass(Offload *offload)
{
    Pass *pass = &offload->pass;
    bool has_bands = can_run_bands(offload);
    if (has_bands)
        run_bands(offload);
    for (int launch = 0; launch < pass->count && offload->failed == NULL; launch++) {
        offload->cut = pass->cuts[launch];
        if (has_bands)
            run_edges(offload, launch);
        else
            heddle_run_cut(offload);
    }
    pass->count = 0;
}

// Every part must be some of the launch's rows.
static bool can_hold(const Offload *offload, const Cut *cut)
{
    const HeddleKernel *kernel = cut->kernel;
    size_t other_axes = 2 * (kernel->axis_count + kernel->sum_axis_count - 1) * sizeof(HeddleValue);
    if (cut->part_count != offload->device_count || kernel->axis_count == 0)
        return false;
    for (const Part *part = cut->parts; part < cut->parts + cut->part_count; part++)
        if (!part->has_points || memcmp(part->values + 2, cut->values + 2, other_axes) != 0)
            return false;
    for (int i = 0; i < offload->array_count; i++)
        if (cut->is_folded[i])
            return false;
    return true;
}

bool heddle_hold_launch(Offload *offload, const HeddleKernel *kernel)
{
    Pass *pass = &offload->pass;
    const Device *first = offload->devices[0];
    if (!first->runs_cpu_routines || offload->device_count == 1 || pass->is_given_up ||
        offload->slice_bytes[1] <= CACHE_BYTES * first->limits.thread_limit ||
        offload->call->state->settings.tuning_path != NULL)
        return false;
    // A new cut would take the place of one that is held.
    Cut *cut = heddle_find_cut(offload, kernel);
    bool holds = cut != NULL && can_hold(offload, cut);
    // A pass ends where the loop starts again, so that the next is the same.
    if (!holds || pass->count == MOST_HELD_LAUNCHES ||
        (pass->count >= LEAST_HELD_LAUNCHES && cut == pass->cuts[0]))
        heddle_finish_pass(offload);
    if (!holds || pass->is_given_up)
        return false;
    pass->cuts[pass->count++] = cut;
    return true;
}
