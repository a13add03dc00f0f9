// Needs a report's facts; gives its pictures, as inline SVG.
#include "report/page.h"

#include <math.h>

enum {
    ROW = 34,
    PLOT_WIDTH = 300,
    PLOT_HEIGHT = 110,
    MARGIN = 40
};

static void open_chart(GString *page, int width, int height, const char *label)
{
    page_add(page, "<svg width='%d' height='%d' viewBox='0 0 %d %d' role='img' aria-label='%s'>",
             width, height, width, height, label);
}

static void add_label(GString *page, double x, double y, const char *anchor, const char *text)
{
    page_add(page, "<text x='%.0f' y='%.0f' text-anchor='%s'>%s</text>", x, y, anchor, text);
}

static void add_node(GString *page, int x, int row, int width, const char *style, const char *text)
{
    page_add(page, "<rect class='%s' x='%d' y='%d' width='%d' height='26' rx='6'/>", style, x,
             row * ROW + 2, width);
    add_label(page, x + width / 2.0, row * ROW + 19, "middle", text);
}

// The source's nests on the left, and the kernels that they went into on the right.
void chart_fusion(GString *page, const json_t *region, const char *device)
{
    List *kernels = fact_list(region, device);
    List *lines = list_new();
    FOR_EACH (const json_t, kernel, kernels)
        FOR_EACH (const json_t, line, fact_list(kernel, "nests"))
            list_add_once(lines, GINT_TO_POINTER(json_integer_value(line)));
    open_chart(page, 400, MAX(list_count(lines), list_count(kernels)) * ROW, "nests and kernels");
    for (int row = 0; row < list_count(lines); row++)
        add_node(page, 1, row, 120, "nest",
                 arena_printf("nest at line %d", GPOINTER_TO_INT(list_at(lines, row))));
    for (int row = 0; row < list_count(kernels); row++) {
        const json_t *kernel = list_at(kernels, row);
        add_node(page, 230, row, 165, "kernel",
                 arena_printf("kernel %d: %s", row + 1, fact_text(kernel, "shape")));
        FOR_EACH (const json_t, line, fact_list(kernel, "nests")) {
            int from = list_find(lines, GINT_TO_POINTER(json_integer_value(line))) * ROW + 15;
            int to = row * ROW + 15;
            page_add(page, "<path class='curve' d='M121 %d C175 %d 175 %d 230 %d'/>", from, from,
                     to, to);
        }
    }
    g_string_append(page, "</svg>");
}

static void add_axes(GString *page, int width, int height, const char *across)
{
    page_add(page, "<path class='axis' d='M%d 10 V%d h%d'/>", MARGIN, 10 + height, width);
    add_label(page, MARGIN + width / 2.0, height + 42, "middle", across);
}

void chart_occupancy(GString *page, const json_t *occupancy)
{
    open_chart(page, PLOT_WIDTH + MARGIN + 20, PLOT_HEIGHT + 48, "occupancy by registers");
    add_axes(page, PLOT_WIDTH, PLOT_HEIGHT, "occupancy by registers per thread");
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
        page_add(page,
                 "<tr><td>%s<td class='track'><div class='bar %s' style='width:%.1f%%'></div>"
                 "<td>%.3f ms<td class='quiet'>%.0f calls, %.1f MB copied. %s",
                 record_name(record),
                 g_str_equal(fact_text(record, "device"), "original") ? "no" : "yes",
                 100 * seconds / most, 1000 * seconds, fact_number(record, "calls"), copied / 1e6,
                 fact_text(record, "reason"));
    }
    g_string_append(page, "</table>");
}

// Both axes are logarithmic: 0.01 to 1,000 operations a byte, and 0.1 to 100,000 billion a second.
static double roofline_x(double intensity)
{
    return MARGIN + (CLAMP(log10(intensity), -2, 3) + 2) * 100;
}

static double roofline_y(double rate)
{
    return 10 + (5 - CLAMP(log10(rate / 1e9), -1, 5)) * 40;
}

// The roof is that of the best bandwidth and the best rate among the records themselves.
void chart_roofline(GString *page, const List *records)
{
    List *measured = list_new();
    double bandwidth = 0, rate = 0;
    FOR_EACH (const json_t, record, records) {
        double seconds = fact_number(record, "seconds");
        if (seconds <= 0 || fact_number(record, "operations") <= 0 ||
            fact_number(record, "kernel_bytes") <= 0)
            continue;
        list_add(measured, record);
        bandwidth = fmax(bandwidth, fact_number(record, "kernel_bytes") / seconds);
        rate = fmax(rate, fact_number(record, "operations") / seconds);
    }
    if (!list_count(measured))
        return;
    g_string_append(page,
                    "<h3>Roofline</h3><p class='quiet'>Billions of operations a second, from the "
                    "plan's estimates. The roof is the best bandwidth and rate seen in this run.");
    open_chart(page, 700, 290, "roofline");
    add_axes(page, 500, 240, "operations per byte");
    for (int power = -2; power <= 3; power++)
        add_label(page, roofline_x(pow(10, power)), 265, "middle",
                  arena_printf("%g", pow(10, power)));
    for (int power = -1; power <= 4; power++)
        add_label(page, MARGIN - 4, roofline_y(pow(10, power + 9)) + 4, "end",
                  arena_printf("%g", pow(10, power)));
    double start = fmax(0.01, 1e8 / bandwidth);
    page_add(page, "<polyline class='curve' points='%.0f,%.0f %.0f,%.0f %.0f,%.0f'/>",
             roofline_x(start), roofline_y(start * bandwidth), roofline_x(rate / bandwidth),
             roofline_y(rate), roofline_x(1000), roofline_y(rate));
    FOR_EACH (const json_t, record, measured) {
        double operations = fact_number(record, "operations");
        double x = roofline_x(operations / fact_number(record, "kernel_bytes"));
        double y = roofline_y(operations / fact_number(record, "seconds"));
        page_add(page, "<circle class='dot' r='5' cx='%.0f' cy='%.0f'/>", x, y);
        add_label(page, x + 8, y - 7, "start", record_name(record));
    }
    g_string_append(page, "</svg>");
}
