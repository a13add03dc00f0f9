// Needs a report; gives one self-contained HTML page, without scripts.
#include "report/page.h"

static const char STYLE[] =
    ":root{color-scheme:light dark;--ink:#1d2430;--quiet:#667085;--page:#f6f7f9;--card:#fff;"
    "--rule:#dfe3e8;--yes:#16794c;--yes-wash:#e7f6ee;--no:#a85b00;--no-wash:#fdf3e2;--line:#3567c9}"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--quiet:#98a2b3;--page:#12151b;"
    "--card:#1b2029;--rule:#303846;--yes:#58d194;--yes-wash:#15291f;--no:#f0b35e;--no-wash:#302512;"
    "--line:#7ea6f7}}"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--page);margin:0 auto;"
    "max-width:1200px;padding:24px}h1{margin:0;overflow-wrap:anywhere}h2{margin:0 0 8px}"
    "h3{margin:18px 0 6px;font-size:16px}a{color:var(--line)}.quiet{color:var(--quiet)}"
    "section{background:var(--card);border:1px solid var(--rule);border-radius:10px;padding:18px;"
    "margin:18px 0}pre,code,.line{font:13px/1.45 ui-monospace,monospace;tab-size:4}"
    "pre{margin:0;padding:10px;overflow:auto;max-height:420px;background:var(--page);border-radius:"
    "6px}"
    ".line{white-space:pre-wrap;padding-left:56px;text-indent:-52px;border-left:3px solid "
    "transparent}"
    ".line i{display:inline-block;width:52px;text-indent:0;font-style:normal;color:var(--quiet);"
    "user-select:none}.line.yes{background:var(--yes-wash);border-color:var(--yes)}"
    ".line.no{background:var(--no-wash);border-color:var(--no)}"
    ".note{font-size:14px;padding:6px 12px 2px 56px;border-left:3px solid}.note ul{margin:0;"
    "color:var(--ink)}.note.yes{color:var(--yes);background:var(--yes-wash)}"
    ".note.no{color:var(--no);background:var(--no-wash)}summary{cursor:pointer}"
    ".pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(340px,1fr));gap:16px}"
    ".pair>*{min-width:0}table{border-collapse:collapse}td,th{padding:2px 14px 2px "
    "0;text-align:left;"
    "vertical-align:top}.track{width:35%;vertical-align:middle}.times{width:100%}"
    ".bar{height:12px;min-width:2px;border-radius:3px;background:var(--yes)}.bar.no{background:var("
    "--no)}"
    "svg{max-width:100%;height:auto}text{font-size:12px;fill:var(--ink)}"
    ".nest{fill:var(--page);stroke:var(--quiet)}.kernel{fill:var(--yes-wash);stroke:var(--yes)}"
    ".curve{fill:none;stroke:var(--line);stroke-width:2}.axis{fill:none;stroke:var(--quiet)}"
    ".dot{fill:var(--yes)}";

void page_add(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, text);
    g_free(text);
}

const char *fact_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double fact_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

List *fact_list(const json_t *object, const char *key)
{
    List *items = list_new();
    const json_t *array = json_object_get(object, key);
    for (size_t index = 0; index < json_array_size(array); index++)
        list_add(items, json_array_get(array, index));
    return items;
}

static const char *joined(const json_t *object, const char *key, const char *separator)
{
    GString *text = arena_string();
    FOR_EACH (const json_t, item, fact_list(object, key))
        g_string_append_printf(text, "%s%s", text->len ? separator : "", json_string_value(item));
    return text->str;
}

static bool is_accelerated(const json_t *nest)
{
    return json_is_true(json_object_get(nest, "accelerated"));
}

static const json_t *region_at(const List *regions, int line)
{
    FOR_EACH (const json_t, region, regions)
        if (fact_number(region, "first_line") <= line && line <= fact_number(region, "last_line"))
            return region;
    return NULL;
}

static void add_note(GString *page, const json_t *nest, const json_t *region)
{
    if (is_accelerated(nest))
        page_add(page, "<div class='note yes'><b>Accelerated</b> <a href='#%s'>%s</a>",
                 fact_text(region, "name"), fact_text(nest, "text"));
    else
        page_add(page, "<div class='note no'><b>Not accelerated:</b> %s", fact_text(nest, "text"));
    if (*fact_text(nest, "advice"))
        page_add(page, "<br><b>What would help:</b> %s", fact_text(nest, "advice"));
    List *decisions = fact_list(nest, "decisions");
    if (list_count(decisions))
        page_add(page, "<details><summary>What was done (%d)</summary><ul>", list_count(decisions));
    FOR_EACH (const json_t, decision, decisions)
        page_add(page, "<li>%s <code class='quiet'>%s</code>", fact_text(decision, "text"),
                 fact_text(decision, "optimisation"));
    g_string_append(page, list_count(decisions) ? "</ul></details></div>\n" : "</div>\n");
}

static void add_source(GString *page, const json_t *facts, const List *lines)
{
    List *regions = fact_list(facts, "regions");
    List *nests = fact_list(facts, "nests");
    g_string_append(page, "<section><h2>Source</h2>\n");
    for (int line = 1; line <= list_count(lines); line++) {
        const json_t *region = region_at(regions, line);
        const char *style = region ? "yes" : "";
        FOR_EACH (const json_t, nest, nests)
            if (fact_number(nest, "line") == line &&
                g_str_equal(fact_text(nest, "file"), fact_text(facts, "file"))) {
                add_note(page, nest, region);
                style = is_accelerated(nest) ? "yes" : "no";
            }
        page_add(page, "<div class='line %s'><i>%d</i>%s</div>\n", style, line,
                 (const char *)list_at(lines, line - 1));
    }
    g_string_append(page, "</section>\n");
}

static void add_routine(GString *page, const json_t *routine, const char *source)
{
    page_add(page, "<p><code>%s</code> <span class='quiet'>%s</span>", fact_text(routine, "name"),
             fact_text(routine, "comment"));
    page_add(page, "<div class='pair'><div><pre>%s</pre>", source);
    const json_t *occupancy = json_object_get(routine, "occupancy");
    if (occupancy) {
        page_add(page,
                 "<p>On %s: %.0f registers, %.0f shared bytes, %.0f bytes spilled. Occupancy is "
                 "%.0f%%, limited by %s.</p>",
                 fact_text(occupancy, "architecture"), fact_number(occupancy, "registers"),
                 fact_number(occupancy, "shared_bytes"), fact_number(occupancy, "spilled_bytes"),
                 fact_number(occupancy, "percent"), fact_text(occupancy, "limit"));
        chart_occupancy(page, occupancy);
    }
    page_add(page, "</div><pre>%s</pre></div>", fact_text(routine, "code"));
}

static void add_kernel(GString *page, const json_t *kernel, const char *title, const char *source)
{
    const char *parallel = joined(kernel, "parallel_axes", ", ");
    const char *summed = joined(kernel, "summed_axes", ", ");
    page_add(page, "<h3>%s: %s%s%s%s%s</h3>", title, fact_text(kernel, "shape"),
             *parallel ? ", parallel in " : "", parallel, *summed ? ", reducing over " : "",
             summed);
    g_string_append(page, "<details><summary>What each device needs for its share</summary>"
                          "<table><tr><th>Array<th>Read<th>Written");
    FOR_EACH (const json_t, array, fact_list(kernel, "arrays"))
        page_add(page, "<tr><td><code>%s</code><td><code>%s</code><td><code>%s</code>",
                 fact_text(array, "name"), fact_text(array, "read"), fact_text(array, "written"));
    g_string_append(page, "</table></details>");
    bool is_open = g_str_equal(title, "GPU kernel 1");
    FOR_EACH (const json_t, variant, fact_list(kernel, "variants")) {
        page_add(page, "<details%s><summary>Variant %s</summary>", is_open ? " open" : "",
                 fact_text(variant, "name"));
        FOR_EACH (const json_t, routine, fact_list(variant, "routines"))
            add_routine(page, routine, source);
        g_string_append(page, "</details>\n");
        is_open = false;
    }
}

static void add_region(GString *page, const json_t *region, const List *lines)
{
    static const char *const KEYS[] = {"gpu", "cpu"};
    static const char *const TITLES[] = {"GPU", "CPU"};
    GString *source = arena_string();
    int last = MIN((int)fact_number(region, "last_line"), list_count(lines));
    for (int line = (int)fact_number(region, "first_line"); line <= last; line++)
        g_string_append_printf(source, "%s\n", (const char *)list_at(lines, line - 1));
    page_add(page, "<section id='%s'><h2>Region %s</h2>", fact_text(region, "name"),
             fact_text(region, "name"));
    if (*joined(region, "original_runs_if", ""))
        page_add(page, "<p class='quiet'>The original loops run if %s.",
                 joined(region, "original_runs_if", "; or if "));
    g_string_append(page, "<div class='pair'>");
    for (int device = 0; device < 2; device++) {
        page_add(page, "<div><h3>From nests to %s kernels</h3>", TITLES[device]);
        chart_fusion(page, region, KEYS[device]);
        g_string_append(page, "</div>");
    }
    g_string_append(page, "</div>");
    for (int device = 0; device < 2; device++) {
        int number = 0;
        FOR_EACH (const json_t, kernel, fact_list(region, KEYS[device]))
            add_kernel(page, kernel, arena_printf("%s kernel %d", TITLES[device], ++number),
                       source->str);
    }
    g_string_append(page, "</section>\n");
}

static List *source_lines(const Unit *unit)
{
    const char *text = valid_text(unit->text, (gssize)unit->length);
    text += g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    List *lines = list_new();
    for (char **line = arena_adopt(g_strsplit(text, "\n", 0), (GDestroyNotify)g_strfreev); *line;
         line++)
        if (**line || line[1])
            list_add(lines, g_strchomp(*line));
    return lines;
}

const char *report_html(const Report *report)
{
    const json_t *facts = report_facts(report);
    List *nests = fact_list(facts, "nests");
    int accelerated = 0;
    FOR_EACH (const json_t, nest, nests)
        accelerated += is_accelerated(nest);
    GString *page = arena_string();
    page_add(page,
             "<!doctype html>\n<html lang='en'><meta charset='utf-8'>"
             "<meta name='viewport' content='width=device-width'><title>%s - Heddle</title>\n",
             fact_text(facts, "file"));
    g_string_append_printf(page, "<style>%s</style>\n", STYLE);
    page_add(page, "<h1>%s</h1><p class='quiet'>%d of %d loop nests accelerated\n",
             fact_text(facts, "file"), accelerated, list_count(nests));
    List *records = fact_list(facts, "statistics");
    if (list_count(records)) {
        g_string_append(page, "<section><h2>Where the time went</h2>");
        chart_times(page, records);
        chart_roofline(page, records);
        g_string_append(page, "</section>\n");
    }
    List *lines = source_lines(report->unit);
    add_source(page, facts, lines);
    FOR_EACH (const json_t, region, fact_list(facts, "regions"))
        add_region(page, region, lines);
    return page->str;
}
