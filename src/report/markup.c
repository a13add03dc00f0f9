// What all parts of the page use: text that stays text, coloured code, and facts by their keys.
#include "report/page.h"

#include <string.h>

// Its groups are comments, literals and keywords.
static const char TOKENS[] =
    "(//.*|/\\*(?s:.*?)\\*/"
    ")|(\"(?:[^\"\\\\\\n]++|\\\\.)*+\"|'(?:[^'\\\\\\n]|\\\\.)'|\\b\\d[\\w.]*)|"
    "(#\\s*\\w+|\\b(?:for|while|do|if|else|switch|case|return|break|continue|static|extern|const|"
    "struct|typedef|"
    "template|sizeof|void|bool|char|short|int|long|unsigned|float\\d?|double\\d?|__\\w+__)\\b)";
static const char *const TOKEN_STYLES[] = {NULL, "comment", "literal", "word"};

void page_add(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, text);
    g_free(text);
}

static void add_piece(GString *page, const char *text, int length, const char *style)
{
    g_autofree char *piece = g_strndup(text, length);
    g_auto(GStrv) lines = g_strsplit(piece, "\n", 0);
    for (char **line = lines; *line; line++) {
        if (style)
            page_add(page, "<span class='%s'>%s</span>", style, *line);
        else
            page_add(page, "%s", *line);
        g_string_append(page, line[1] ? "\n" : "");
    }
}

const char *page_code(const char *text)
{
    GString *code = arena_string();
    g_autoptr(GRegex) tokens = g_regex_new(TOKENS, G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int done = 0;
    for (g_regex_match(tokens, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int begin = 0, end = 0;
        g_match_info_fetch_pos(match, 0, &begin, &end);
        add_piece(code, text + done, begin - done, NULL);
        add_piece(code, text + begin, end - begin,
                  TOKEN_STYLES[g_match_info_get_match_count(match) - 1]);
        done = end;
    }
    add_piece(code, text + done, (int)strlen(text + done), NULL);
    return code->str;
}

void svg_open(GString *page, int width, int height, const char *style, const char *label)
{
    page_add(
        page,
        "<svg class='%s' width='%d' height='%d' viewBox='0 0 %d %d' role='img' aria-label='%s'>",
        style, width, height, width, height, label);
}

void svg_label(GString *page, double x, double y, const char *anchor, const char *style,
               const char *text)
{
    page_add(page, "<text class='%s' x='%.0f' y='%.0f' text-anchor='%s'>%s</text>", style, x, y,
             anchor, text);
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

bool fact_holds(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

List *fact_list(const json_t *object, const char *key)
{
    List *items = list_new();
    const json_t *array = json_object_get(object, key);
    for (size_t index = 0; index < json_array_size(array); index++)
        list_add(items, json_array_get(array, index));
    return items;
}

const char *fact_joined(const json_t *object, const char *key, const char *separator)
{
    GString *text = arena_string();
    FOR_EACH (const json_t, item, fact_list(object, key))
        g_string_append_printf(text, "%s%s", text->len ? separator : "",
                               json_is_string(item)
                                   ? json_string_value(item)
                                   : arena_printf("%.0f", json_number_value(item)));
    return text->str;
}
