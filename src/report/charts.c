// Needs a report's facts; gives its plots and bars.
#include "report/page.h"

#include <math.h>

enum {
    SLICES_SIDE = 110,
    STRIPE = 8,
    DEVICE_COLOURS = 4,
    PLOT_WIDTH = 300,
    PLOT_HEIGHT = 110,
    MARGIN = 40
};

static void add_label(GString *page, double x, double y, const char *anchor, const char *text)
{
    svg_label(page, x, y, anchor, "quiet", text);
}

static double bound_of(const json_t *slice, size_t dimension, size_t side)
{
    return json_number_value(json_array_get(json_array_get(slice, dimension), side));
}

// How a dimension of an array maps to one side of its picture.
typedef struct {
    size_t dimension;
    double lower, upper;
    bool is_cut;
} Scale;

static Scale scale_of(const List *slices, size_t dimension)
{
    Scale scale = {dimension, INFINITY, -INFINITY, false};
    FOR_EACH (const json_t, slice, slices) {
        scale.lower = fmin(scale.lower, bound_of(slice, dimension, 0));
        scale.upper = fmax(scale.upper, bound_of(slice, dimension, 1));
    }
    FOR_EACH (const json_t, slice, slices)
        scale.is_cut |= bound_of(slice, dimension, 0) > scale.lower ||
                        bound_of(slice, dimension, 1) < scale.upper;
    return scale;
}

static double position_of(const Scale *scale, const json_t *slice, size_t side)
{
    return (bound_of(slice, scale->dimension, side) - scale->lower) /
           fmax(scale->upper - scale->lower, 1);
}

// Devices that hold the same slice share it in stripes.
static void add_slice(GString *page, const List *slices, const json_t *slice, const Scale *scales,
                      int height)
{
    double left = position_of(&scales[1], slice, 0) * SLICES_SIDE,
           right = position_of(&scales[1], slice, 1) * SLICES_SIDE;
    double top = height < SLICES_SIDE ? 0 : position_of(&scales[0], slice, 0) * height;
    double bottom = height < SLICES_SIDE ? height : position_of(&scales[0], slice, 1) * height;
    int device = list_find(slices, slice), sharers = 0, turn = 0;
    for (int other = 0; other < list_count(slices); other++) {
        sharers += json_equal(slice, list_at(slices, other));
        turn += other < device && json_equal(slice, list_at(slices, other));
    }
    page_add(page, "<svg x='%.1f' y='%.1f' width='%.1f' height='%.1f'>", left, top, right - left,
             bottom - top);
    for (int stripe = turn; stripe * STRIPE < 2 * SLICES_SIDE; stripe += sharers)
        page_add(
            page,
            "<path stroke='var(--device%d)' stroke-width='%.1f' opacity='.8' d='M%d -9 l-%d %d'/>",
            device % DEVICE_COLOURS, STRIPE / M_SQRT2 + 0.3, stripe * STRIPE + 9, 2 * SLICES_SIDE,
            2 * SLICES_SIDE);
    g_string_append(page, "<rect class='slice' width='100%' height='100%'/></svg>");
}

// Of an array with more than two subscripts it shows two, those that are cut first.
void chart_slices(GString *page, const json_t *array)
{
    List *slices = list_new();
    FOR_EACH (const json_t, slice, fact_list(array, "slices"))
        if (json_array_size(slice) > 0)
            list_add(slices, slice);
    size_t rank = list_count(slices) > 0 ? json_array_size(list_at(slices, 0)) : 0;
    if (rank == 0)
        return;
    Scale scales[2] = {scale_of(slices, 0), scale_of(slices, rank - 1)};
    for (size_t dimension = 1; dimension + 1 < rank; dimension++) {
        Scale *spare = scales[0].is_cut ? &scales[1] : &scales[0];
        *spare = spare->is_cut ? *spare : scale_of(slices, dimension);
    }
    int height = rank > 1 ? SLICES_SIDE : SLICES_SIDE / 5;
    g_string_append(page, "<figure>");
    svg_open(page, SLICES_SIDE, height, "", "the devices' slices");
    FOR_EACH (const json_t, slice, slices)
        add_slice(page, slices, slice, scales, height);
    page_add(page, "</svg><code>%s</code> <span class='quiet'>%s</span></figure>",
             fact_text(array, "name"), fact_holds(array, "written") ? "written" : "read");
}

static void add_bar(GString *page, const char *label, double share, const char *style,
                    const char *figure)
{
    page_add(page,
             "<tr><td>%s<td class='track'><div class='bar %s' style='width:%.1f%%'></div><td>%s",
             label, style, 100 * share, figure);
}

void chart_schemes(GString *page, const json_t *split)
{
    double most = 1;
    FOR_EACH (const json_t, scheme, fact_list(split, "schemes"))
        most = fmax(most, fact_number(scheme, "cost"));
    g_string_append(page, "<table>");
    FOR_EACH (const json_t, scheme, fact_list(split, "schemes")) {
        bool is_chosen = g_str_has_suffix(fact_text(split, "verdict"),
                                          arena_printf("by %s", fact_text(scheme, "name")));
        g_autofree char *bytes = g_format_size((guint64)fact_number(scheme, "cost"));
        if (fact_holds(scheme, "legal"))
            add_bar(page, fact_text(scheme, "name"), fact_number(scheme, "cost") / most,
                    is_chosen ? "yes" : "", arena_printf("%s to move", bytes));
    }
    g_string_append(page, "</table>");
}

static void add_axes(GString *page, int width, int height, const char *across)
{
    page_add(page, "<path class='axis' d='M%d 10 V%d h%d'/>", MARGIN, 10 + height, width);
    add_label(page, MARGIN + width / 2.0, height + 42, "middle", across);
}

void chart_occupancy(GString *page, const json_t *occupancy)
{
    svg_open(page, PLOT_WIDTH + MARGIN + 20, PLOT_HEIGHT + 48, "plot", "occupancy by registers");
    add_axes(page, PLOT_WIDTH, PLOT_HEIGHT, "registers per thread");
    double across = PLOT_WIDTH / 256.0, up = PLOT_HEIGHT / 100.0, base = 10 + PLOT_HEIGHT;
    g_string_append(page, "<polyline class='curve' points='");
    double previous = 0;
    FOR_EACH (const json_t, point, fact_list(occupancy, "by_registers")) {
        double x = json_number_value(json_array_get(point, 0)) * across;
        double y = base - json_number_value(json_array_get(point, 1)) * up;
        page_add(page, "%.0f,%.0f %.0f,%.0f ", MARGIN + previous, y, MARGIN + x, y);
        previous = x;
    }
    page_add(page, "'/><circle class='dot' r='5' cx='%.0f' cy='%.0f'/>",
             MARGIN + fact_number(occupancy, "registers") * across,
             base - fact_number(occupancy, "percent") * up);
    for (int percent = 0; percent <= 100; percent += 50)
        add_label(page, MARGIN - 4, base - percent * up + 4, "end", arena_printf("%d%%", percent));
    for (int registers = 0; registers <= 256; registers += 64)
        add_label(page, MARGIN + registers * across, base + 15, "middle",
                  arena_printf("%d", registers));
    g_string_append(page, "</svg>");
}

static const char *record_name(const json_t *record)
{
    const char *region = fact_text(record, "region");
    return arena_printf("%s on %s", *region ? region : fact_text(record, "function"),
                        fact_text(record, "device"));
}

void chart_times(GString *page, const List *records)
{
    double most = 1e-12;
    FOR_EACH (const json_t, record, records)
        most = fmax(most, fact_number(record, "seconds"));
    g_string_append(page, "<table class='times'>");
    FOR_EACH (const json_t, record, records) {
        double seconds = fact_number(record, "seconds");
        double copied =
            fact_number(record, "bytes_to_device") + fact_number(record, "bytes_from_device");
        bool is_original = g_str_equal(fact_text(record, "device"), "original");
        add_bar(page, record_name(record), seconds / most, is_original ? "no" : "yes",
                is_original ? "not timed" : arena_printf("%.3f\u00a0ms", 1000 * seconds));
        page_add(page, "<td class='quiet'>%.0f\u00d7, %s", fact_number(record, "calls"),
                 is_original ? fact_text(record, "reason")
                             : arena_printf("%.1f MB copied", copied / 1e6));
    }
    g_string_append(page, "</table>");
}

// Both axes are logarithmic: 0.01 to 1,000 operations a byte, and 0.1 to 100,000 billion a second.
static double roofline_x(double intensity)
{
    return MARGIN + (CLAMP(log10(intensity), -2, 3) + 2) * 80;
}

static double roofline_y(double rate)
{
    return 10 + (5 - CLAMP(log10(rate / 1e9), -1, 5)) * 32;
}

static void add_roof(GString *page, const json_t *record)
{
    double rate = fact_number(record, "model_rate"),
           bandwidth = fact_number(record, "model_bandwidth");
    if (rate <= 0 || bandwidth <= 0)
        return;
    double start = fmax(0.01, 1e8 / bandwidth);
    page_add(page, "<polyline class='curve' points='%.0f,%.0f %.0f,%.0f %.0f,%.0f'/>",
             roofline_x(start), roofline_y(start * bandwidth), roofline_x(rate / bandwidth),
             roofline_y(rate), roofline_x(1000), roofline_y(rate));
}

void chart_roofline(GString *page, const List *records)
{
    List *measured = list_new();
    FOR_EACH (const json_t, record, records)
        if (fact_number(record, "seconds") > 0 && fact_number(record, "operations") > 0 &&
            fact_number(record, "kernel_bytes") > 0)
            list_add(measured, record);
    if (!list_count(measured))
        return;
    g_string_append(page, "<h4>Roofline: billions of operations a second</h4>");
    svg_open(page, 460, 240, "plot", "roofline");
    add_axes(page, 400, 192, "operations per byte");
    for (int power = -2; power <= 3; power++)
        add_label(page, roofline_x(pow(10, power)), 217, "middle",
                  arena_printf("%g", pow(10, power)));
    for (int power = -1; power <= 4; power++)
        add_label(page, MARGIN - 4, roofline_y(pow(10, power + 9)) + 4, "end",
                  arena_printf("%g", pow(10, power)));
    FOR_EACH (const json_t, record, measured) {
        add_roof(page, record);
        double operations = fact_number(record, "operations");
        double x = roofline_x(operations / fact_number(record, "kernel_bytes"));
        double y = roofline_y(operations / fact_number(record, "seconds"));
        page_add(page, "<circle class='dot' r='5' cx='%.0f' cy='%.0f'/>", x, y);
        svg_label(page, x, y + 20, x > 300 ? "end" : "start", "", record_name(record));
    }
    g_string_append(page, "</svg><small>Operations and bytes are the plan's estimates. Roofs are "
                          "the model's, for the devices that ran.</small>");
}
