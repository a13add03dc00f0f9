// Needs a report; gives one self-contained HTML page, without scripts.
#include "report/page.h"

#include <string.h>

static const char STYLE[] = {
#include "page_style.inc"
    0};

static void add_figure(GString *page, const char *figure, const char *meaning)
{
    page_add(page, "<div class='figure'><b>%s</b>%s", figure, meaning);
}

static void add_summary(GString *page, const json_t *facts)
{
    List *nests = fact_list(facts, "nests"), *records = fact_list(facts, "statistics");
    int accelerated = 0, gpu_kernels = 0, cpu_kernels = 0;
    double seconds = 0;
    FOR_EACH (const json_t, nest, nests)
        accelerated += fact_holds(nest, "accelerated");
    FOR_EACH (const json_t, region, fact_list(facts, "regions")) {
        if (fact_holds(region, "is_fallback"))
            continue;
        gpu_kernels += list_count(fact_list(region, "gpu"));
        cpu_kernels += list_count(fact_list(region, "cpu"));
    }
    FOR_EACH (const json_t, record, records)
        seconds += fact_number(record, "seconds");
    page_add(page, "<h1>%s</h1><div class='figures'>", fact_text(facts, "file"));
    add_figure(page, arena_printf("%d of %d", accelerated, list_count(nests)),
               "loop nests accelerated");
    g_string_append(page, "<div class='strip'>");
    FOR_EACH (const json_t, nest, nests)
        page_add(page, "<a class='%s' href='#line-%.0f' title='%s'></a>",
                 fact_holds(nest, "accelerated") ? "yes" : "no", fact_number(nest, "line"),
                 fact_text(nest, "text"));
    g_string_append(page, "</div></div>");
    add_figure(page, arena_printf("%d", gpu_kernels),
               gpu_kernels == 1 ? "GPU kernel" : "GPU kernels");
    g_string_append(page, "</div>");
    add_figure(page, arena_printf("%d", cpu_kernels),
               cpu_kernels == 1 ? "CPU kernel" : "CPU kernels");
    if (list_count(records)) {
        g_string_append(page, "</div>");
        add_figure(page, arena_printf("%.3f ms", 1000 * seconds), "measured in regions");
    }
    g_string_append(page, "</div></div>\n");
}

static void add_resources(GString *page, const json_t *routine)
{
    const json_t *occupancy = json_object_get(routine, "occupancy");
    g_string_append(page, "<p>");
    if (json_object_get(routine, "block"))
        page_add(page, "<span class='chip'>%s threads</span>",
                 fact_joined(routine, "block", " \u00d7 "));
    if (!occupancy)
        return;
    page_add(page,
             "<span class='chip'>%.0f registers</span><span class='chip'>%.0f shared bytes</span>",
             fact_number(occupancy, "registers"), fact_number(occupancy, "shared_bytes"));
    if (fact_number(occupancy, "spilled_bytes") > 0)
        page_add(page, "<span class='chip no'>%.0f bytes spilled</span>",
                 fact_number(occupancy, "spilled_bytes"));
    page_add(page, "<h4>Occupancy on %s: %.0f%%, limited by %s</h4>",
             fact_text(occupancy, "architecture"), fact_number(occupancy, "percent"),
             fact_text(occupancy, "limit"));
    chart_occupancy(page, occupancy);
}

static void add_routine(GString *page, const json_t *routine, const char *source)
{
    page_add(page, "<p>%s", fact_text(routine, "comment"));
    g_string_append_printf(page, "<div class='pair'><div><pre>%s</pre>", source);
    add_resources(page, routine);
    g_string_append_printf(page, "</div><pre>%s</pre></div>",
                           page_code(fact_text(routine, "code")));
}

static void add_split(GString *page, const json_t *kernel)
{
    const json_t *split = json_object_get(kernel, "split");
    if (!json_is_object(split))
        return;
    page_add(page, "<h4>Over several devices</h4><p>It %s.", fact_text(split, "verdict"));
    if (!list_count(fact_list(split, "arrays")))
        return;
    page_add(page, " <span class='quiet'>Shown for %.0f devices, with %s.</span><div class='row'>",
             fact_number(split, "devices"), fact_text(split, "sizes"));
    FOR_EACH (const json_t, array, fact_list(split, "arrays"))
        chart_slices(page, array);
    chart_schemes(page, split);
    g_string_append(page, "</div>");
}

// The lines of the nests that a kernel took work from, less their common indentation.
static const char *source_of(const json_t *kernel, const json_t *region, const List *lines)
{
    GString *source = arena_string();
    List *nests = fact_list(region, "nests");
    size_t indent = SIZE_MAX;
    for (int line = MAX((int)fact_number(region, "first_line"), 1);
         line <= MIN((int)fact_number(region, "last_line"), list_count(lines)); line++) {
        double nest_line = 0;
        FOR_EACH (const json_t, nest, nests)
            nest_line = fact_number(nest, "line") <= line ? fact_number(nest, "line") : nest_line;
        bool is_used = nest_line < fact_number(region, "first_line");
        FOR_EACH (const json_t, used, fact_list(kernel, "lines"))
            is_used |= json_number_value(used) == nest_line;
        const char *text = list_at(lines, line - 1);
        indent = is_used && *text ? MIN(indent, strspn(text, " \t")) : indent;
        if (is_used)
            g_string_append_printf(source, "%s\n", *text ? text + indent : text);
    }
    return source->str;
}

static void add_kernel(GString *page, const json_t *kernel, const char *title, const char *source,
                       bool is_open)
{
    page_add(page, "<article><h3>%s <span class='chip'>%s</span>", title,
             fact_text(kernel, "shape"));
    const char *parallel = fact_joined(kernel, "parallel_axes", ", "),
               *summed = fact_joined(kernel, "summed_axes", ", ");
    page_add(page, "<small>%s%s%s%s</small></h3>", *parallel ? "parallel in " : "", parallel,
             !*summed    ? ""
             : *parallel ? "; reducing over "
                         : "reducing over ",
             summed);
    FOR_EACH (const json_t, variant, fact_list(kernel, "variants")) {
        page_add(page, "<details%s><summary>Variant <code>%s</code></summary>",
                 is_open ? " open" : "", fact_text(variant, "name"));
        FOR_EACH (const json_t, routine, fact_list(variant, "routines"))
            add_routine(page, routine, source);
        g_string_append(page, "</details>\n");
        is_open = false;
    }
    add_split(page, kernel);
    g_string_append(page, "</article>");
}

static void add_flow(GString *page, const char *title, const List *steps, bool are_kernels)
{
    if (!list_count(steps))
        return;
    page_add(page, "<div class='wide'><h4>%s: %d %s%s</h4>", title, list_count(steps),
             are_kernels ? "kernel" : "nest", list_count(steps) > 1 ? "s" : "");
    chart_flow(page, steps, are_kernels);
    g_string_append(page, "</div>");
}

static void add_region(GString *page, const json_t *region, const List *lines)
{
    static const char *const KEYS[] = {"gpu", "cpu"};
    static const char *const TITLES[] = {"GPU", "CPU"};
    bool is_fallback = fact_holds(region, "is_fallback");
    page_add(page, "<section id='%s'><h2>Region %s <small>%s</small></h2><div class='row'>",
             fact_text(region, "name"), fact_text(region, "name"),
             is_fallback ? "for launches that the optimised form cannot take" : "");
    add_flow(page, "As written", fact_list(region, "nests"), false);
    for (int device = 0; device < 2; device++)
        add_flow(page, arena_printf("On a %s", TITLES[device]), fact_list(region, KEYS[device]),
                 true);
    g_string_append(page, "</div>");
    const char *guard = fact_joined(region, "original_runs_if", "; or if ");
    if (*guard)
        page_add(page,
                 "<details class='quiet'><summary>When the original runs instead</summary>If "
                 "%s.</details>",
                 guard);
    for (int device = 0; device < 2; device++) {
        int number = 0;
        FOR_EACH (const json_t, kernel, fact_list(region, KEYS[device])) {
            const char *title = arena_printf("%s kernel %d", TITLES[device], ++number);
            add_kernel(page, kernel, title, source_of(kernel, region, lines),
                       !is_fallback && device == 0 && number == 1);
        }
    }
    g_string_append(page, "</section>\n");
}

const char *report_html(const Report *report)
{
    const json_t *facts = report_facts(report);
    GString *page = arena_string();
    page_add(page,
             "<!doctype html>\n<html lang='en'><meta charset='utf-8'>"
             "<meta name='viewport' content='width=device-width'><title>%s - Heddle</title>\n",
             fact_text(facts, "file"));
    g_string_append_printf(page, "<style>%s</style>\n", STYLE);
    add_summary(page, facts);
    List *records = fact_list(facts, "statistics");
    if (list_count(records)) {
        g_string_append(page, "<section><h2>Where the time went</h2><div class='pair'><div>");
        chart_roofline(page, records);
        g_string_append(page, "</div><div>");
        chart_times(page, records);
        g_string_append(page, "</div></div></section>\n");
    }
    List *lines = page_source_lines(report->unit);
    page_add_source(page, facts, lines);
    FOR_EACH (const json_t, region, fact_list(facts, "regions"))
        add_region(page, region, lines);
    return page->str;
}
