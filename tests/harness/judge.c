// Needs a case and the texts from one build or run; fails the harness where they disagree.
#include "judge.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

static const double TOLERANCE = 1e-4;
static const char SPACES[] = " \t\r\n";

// Moves past the next word and returns it, or NULL at the end.
static char *next_word(const char **text)
{
    const char *start = *text + strspn(*text, SPACES);
    size_t length = strcspn(start, SPACES);
    *text = start + length;
    return length ? g_strndup(start, length) : NULL;
}

static bool is_nan(const char *word)
{
    return g_str_equal(word, "nan") || g_str_equal(word, "-nan");
}

static bool is_close(const char *got, const char *want)
{
    char *got_end, *want_end;
    double first = g_ascii_strtod(got, &got_end);
    double second = g_ascii_strtod(want, &want_end);
    if (!strchr(want, '.') || *got_end || *want_end || !isfinite(first))
        return false;
    return fabs(first - second) <= TOLERANCE * fmax(1, fmax(fabs(first), fabs(second)));
}

void judge_output(const char *got, const char *want, bool is_exact)
{
    for (int place = 0;; place++) {
        g_autofree char *got_word = next_word(&got);
        g_autofree char *want_word = next_word(&want);
        if (!got_word && !want_word)
            return;
        if (!got_word || !want_word)
            fail("wrong result: the output %s word %d", got_word ? "goes on past" : "ends at",
                 place);
        if (g_str_equal(got_word, want_word) || (is_nan(got_word) && is_nan(want_word)))
            continue;
        if (is_exact || !is_close(got_word, want_word))
            fail("wrong result: word %d is %s, expected %s", place, got_word, want_word);
    }
}

static json_t *parse_records(const char *statistics)
{
    json_t *records = json_array();
    for (char **line = g_strsplit(statistics, "\n", -1); *line; line++) {
        json_error_t error;
        if (**line && json_array_append_new(records, json_loads(*line, 0, &error)) != 0)
            fail("the statistics are not JSON: %s", error.text);
    }
    return records;
}

static const char *text_field(const json_t *record, const char *name)
{
    const char *text = json_string_value(json_object_get(record, name));
    return text ? text : "";
}

static gint64 number_field(const json_t *record, const char *name)
{
    const json_t *value = json_object_get(record, name);
    if (!json_is_number(value))
        fail("the statistics have no number '%s'", name);
    return (gint64)json_number_value(value);
}

static bool record_covers(const json_t *record, const char *device, const char *place)
{
    if (!g_str_equal(text_field(record, "device"), device))
        return false;
    const json_t *covers = json_object_get(record, "covers");
    for (size_t i = 0; i < json_array_size(covers); i++) {
        g_autofree char *name = g_path_get_basename(json_string_value(json_array_get(covers, i)));
        if (g_str_equal(name, place))
            return true;
    }
    return false;
}

static const char *why_original(const json_t *records, const char *place)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (record_covers(json_array_get(records, i), "original", place))
            return text_field(json_array_get(records, i), "reason");
    return "no region covers it";
}

// Adds to `marked` the records that ran an accelerated line.
static void judge_place(const Mark *mark, const json_t *records, const char *device,
                        GHashTable *marked)
{
    gint64 threads = -1;
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        if (!record_covers(record, device, mark->place))
            continue;
        if (mark->kind == MARK_ORIGINAL)
            fail("%s ran on %s, but must stay as it was", mark->place, device);
        threads = MAX(threads, number_field(record, "threads"));
        g_hash_table_add(marked, record);
    }
    if (mark->kind == MARK_ORIGINAL)
        return;
    if (threads < 0)
        fail("%s did not run on %s: %s", mark->place, device, why_original(records, mark->place));
    if (threads < 2 && !g_str_equal(device, "cpu"))
        fail("%s ran in a single thread", mark->place);
}

static void judge_limit(const Limit *limit, GHashTable *records, const char *device)
{
    static const char *const PEAKS[] = {"devices", "threads", "peak_device_bytes", NULL};
    bool is_peak = g_strv_contains(PEAKS, limit->field);
    gint64 value = 0;
    for (GList *link = g_hash_table_get_keys(records); link; link = link->next) {
        if (limit->place && !record_covers(link->data, device, limit->place))
            continue;
        gint64 part = number_field(link->data, limit->field);
        value = is_peak ? MAX(value, part) : value + part;
    }
    if (limit->is_upper ? value > limit->bound : value < limit->bound)
        fail("%s: %s is %" G_GINT64_FORMAT ", must be %s %" G_GINT64_FORMAT,
             limit->place ? limit->place : "the marked lines", limit->field, value,
             limit->is_upper ? "<=" : ">=", limit->bound);
}

void judge_statistics(const Case *test, const char *statistics, const char *device)
{
    const json_t *records = parse_records(statistics);
    GHashTable *marked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < test->marks->len; i++) {
        const Mark *mark = &g_array_index(test->marks, Mark, i);
        if (mark->kind != MARK_REMARK)
            judge_place(mark, records, device, marked);
    }
    if (g_str_equal(device, "cpu") && !test->limits_cpu)
        return;
    for (guint i = 0; i < test->limits->len; i++)
        judge_limit(&g_array_index(test->limits, Limit, i), marked, device);
}

void judge_remarks(const Case *test, const char *messages)
{
    for (guint i = 0; i < test->marks->len; i++) {
        const Mark *mark = &g_array_index(test->marks, Mark, i);
        if (mark->kind != MARK_REMARK)
            continue;
        const char *pattern =
            g_strdup_printf("%s:\\d+: remark: .*%s", g_regex_escape_string(mark->place, -1),
                            g_regex_escape_string(mark->text, -1));
        if (!g_regex_match_simple(pattern, messages, 0, 0))
            fail("no remark at %s says '%s':\n%s", mark->place, mark->text, messages);
    }
}
