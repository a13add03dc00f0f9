// Lists schemes and cuts boxes. It needs nothing else of the runtime.
#include "partition.h"

enum {
    // Long pieces start at multiples of the second, which keeps their rows aligned.
    LONG_PIECE = 1024,
    CUT_ALIGNMENT = 32,
};

typedef struct {
    const HeddleValue *box;
    uint32_t divisible_axes;
    Scheme *schemes;
    int count;
} Search;

int heddle_scheme_parts(const Scheme *scheme)
{
    int parts = 1;
    for (int i = 0; i < scheme->axis_count; i++)
        parts *= scheme->pieces[i];
    return parts;
}

// Lists each way to make `parts` more parts by cutting axes from `first_axis` on.
static void search_schemes(Search *search, Scheme scheme, int first_axis, int parts)
{
    if (parts == 1 && search->count < MAX_SCHEMES)
        search->schemes[search->count++] = scheme;
    if (parts == 1 || scheme.axis_count == MAX_CUT_AXES)
        return;
    int at = scheme.axis_count++;
    for (int axis = first_axis; axis < 32; axis++) {
        if ((search->divisible_axes >> axis & 1) == 0)
            continue;
        int64_t extent = search->box[2 * axis + 1].i64 - search->box[2 * axis].i64;
        for (int pieces = parts; pieces > 1; pieces--) {
            if (parts % pieces != 0 || pieces > extent)
                continue;
            scheme.axes[at] = axis;
            scheme.pieces[at] = pieces;
            search_schemes(search, scheme, axis + 1, parts / pieces);
        }
    }
}

int heddle_list_schemes(const HeddleValue *box, uint32_t divisible_axes, int parts,
                        Scheme schemes[MAX_SCHEMES])
{
    Search search = {box, divisible_axes, schemes, 0};
    search_schemes(&search, (Scheme){0}, 0, parts);
    return search.count;
}

// Where the cut with this share of the range before it falls.
static int64_t cut_at(HeddleRange range, int pieces, double share)
{
    if (share <= 0 || share >= 1)
        return share <= 0 ? range.lower : range.upper;
    int64_t extent = range.upper - range.lower;
    int64_t cut = range.lower + (int64_t)((double)extent * share + 0.5);
    int64_t aligned = cut & -(int64_t)CUT_ALIGNMENT;
    if (extent / pieces < LONG_PIECE)
        return cut;
    return aligned > range.lower ? aligned : range.lower;
}

static double total_speed(const double *speeds, int count)
{
    double total = 0;
    for (int i = 0; i < count; i++)
        total += speeds[i];
    return total;
}

bool heddle_scheme_cut(const Scheme *scheme, const double *speeds, int part, HeddleValue *box)
{
    int parts = heddle_scheme_parts(scheme), parts_per_piece = parts;
    bool has_points = true;
    for (int i = 0; i < scheme->axis_count; i++) {
        int pieces = scheme->pieces[i];
        parts_per_piece /= pieces;
        int piece = part / parts_per_piece % pieces;
        double before = (double)piece / pieces, through = (double)(piece + 1) / pieces;
        if (i == 0) {
            double total = total_speed(speeds, parts);
            before = total_speed(speeds, piece * parts_per_piece) / total;
            through = total_speed(speeds, (piece + 1) * parts_per_piece) / total;
        }
        HeddleValue *bounds = &box[2 * scheme->axes[i]];
        HeddleRange range = {bounds[0].i64, bounds[1].i64};
        bounds[0].i64 = cut_at(range, pieces, before);
        bounds[1].i64 = cut_at(range, pieces, through);
        has_points = has_points && bounds[0].i64 < bounds[1].i64;
    }
    return has_points;
}

int heddle_size_class(const HeddleValue *box, int axis)
{
    int64_t extent = box[2 * axis + 1].i64 - box[2 * axis].i64;
    return extent <= 1 ? 0 : 64 - __builtin_clzll(extent - 1);
}

uint64_t heddle_size_key(const HeddleKernel *kernel, const HeddleValue *box)
{
    uint64_t key = 0;
    for (int axis = 0; axis < kernel->axis_count + kernel->sum_axis_count; axis++)
        key = key * 67 + heddle_size_class(box, axis);
    return key;
}
