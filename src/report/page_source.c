// Needs a file's facts and lines; gives the source with each nest marked and its verdict beside it.
// Long stretches without a loop are folded.
#include "report/page.h"

#include <string.h>

enum {
    LONGEST_UNFOLDED = 12,
    LINES_BEFORE_NEST = 3,
};

List *page_source_lines(const Unit *unit)
{
    const char *text = valid_text(unit->text, (gssize)unit->length);
    text += g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    GString *plain = g_string_append(arena_string(), text);
    g_string_replace(plain, "\r\n", "\n", 0);
    List *lines = list_new();
    for (char **line =
             arena_adopt(g_strsplit(page_code(plain->str), "\n", 0), (GDestroyNotify)g_strfreev);
         *line; line++)
        if (**line || line[1])
            list_add(lines, *line);
    return lines;
}

static const json_t *region_at(const json_t *facts, int line)
{
    FOR_EACH (const json_t, region, fact_list(facts, "regions"))
        if (fact_number(region, "first_line") <= line && line <= fact_number(region, "last_line"))
            return region;
    return NULL;
}

static void add_lines(GString *page, const List *lines, int first, int last)
{
    g_string_append(page, "<div>");
    for (int line = first; line <= MIN(last, list_count(lines)); line++)
        g_string_append_printf(page, "<div class='line' id='line-%d'><i>%d</i>%s</div>\n", line,
                               line, (const char *)list_at(lines, line - 1));
    g_string_append(page, "</div>");
}

static void add_plain_lines(GString *page, const List *lines, int first, int last)
{
    if (last - first >= LONGEST_UNFOLDED) {
        int folded = last == list_count(lines) ? last : last - LINES_BEFORE_NEST;
        page_add(page,
                 "<details class='fold'><summary>lines %d to %d</summary><div class='passage'>",
                 first, folded);
        add_lines(page, lines, first, folded);
        g_string_append(page, "</div></details>");
        first = folded + 1;
    }
    g_string_append(page, "<div class='passage'>");
    add_lines(page, lines, first, last);
    g_string_append(page, "</div>\n");
}

static void add_note(GString *page, const json_t *nest, const json_t *region)
{
    if (!fact_holds(nest, "accelerated"))
        page_add(page, "<div class='note no'><b>Not accelerated:</b> %s", fact_text(nest, "text"));
    else if (region)
        page_add(page, "<div class='note yes'><b>Accelerated</b> <a href='#%s'>%s</a>",
                 fact_text(region, "name"), fact_text(nest, "text"));
    else
        page_add(page, "<div class='note yes'><b>Accelerated</b> %s", fact_text(nest, "text"));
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

// A nest runs on while its lines are indented further than its first, and then to its brace.
static int end_of_nest(const List *lines, int first)
{
    size_t depth = strspn(list_at(lines, first - 1), " \t");
    for (int last = first; last < list_count(lines); last++) {
        const char *next = list_at(lines, last);
        size_t indent = strspn(next, " \t");
        if (indent <= depth && next[indent] != '{' && next[indent] != '\0')
            return last + (indent == depth && next[indent] == '}');
    }
    return list_count(lines);
}

void page_add_source(GString *page, const json_t *facts, const List *lines)
{
    List *nests = list_new();
    FOR_EACH (const json_t, nest, fact_list(facts, "nests"))
        if (g_str_equal(fact_text(nest, "file"), fact_text(facts, "file")) &&
            fact_number(nest, "line") >= 1 && fact_number(nest, "line") <= list_count(lines))
            list_add(nests, nest);
    g_string_append(page, "<section><h2>Source</h2>\n");
    int done = 0;
    for (int index = 0; index < list_count(nests); index++) {
        const json_t *nest = list_at(nests, index);
        int first = (int)fact_number(nest, "line"), last = end_of_nest(lines, first);
        if (index + 1 < list_count(nests))
            last = MIN(last, (int)fact_number(list_at(nests, index + 1), "line") - 1);
        add_plain_lines(page, lines, done + 1, first - 1);
        page_add(page, "<div class='passage %s'>", fact_holds(nest, "accelerated") ? "yes" : "no");
        add_lines(page, lines, first, last);
        add_note(page, nest, region_at(facts, first));
        g_string_append(page, "</div>\n");
        done = last;
    }
    add_plain_lines(page, lines, done + 1, list_count(lines));
    g_string_append(page, "</section>\n");
}
