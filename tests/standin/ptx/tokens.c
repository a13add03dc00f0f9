// Splits PTX text into tokens, and steps through them.
#include "ptx/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t word_length(const char *text)
{
    size_t length = 0;
    for (;;) {
        if (g_ascii_isalnum(text[length]) || (text[length] && strchr("_$%.", text[length])))
            length++;
        else if (text[length] == ':' && text[length + 1] == ':')
            length += 2;
        else
            return length;
    }
}

static size_t token_length(const char *text)
{
    if (*text == '"')
        return strcspn(text + 1, "\"") + 2;
    size_t length = word_length(text);
    return length ? length : 1;
}

Cursor tokens_split(const char *text)
{
    GArray *tokens = g_array_new(false, false, sizeof(Token));
    int line = 1;
    while (*text) {
        if (g_ascii_isspace(*text)) {
            line += *text++ == '\n';
        } else if (text[0] == '/' && text[1] == '/') {
            text += strcspn(text, "\n");
        } else {
            size_t length = token_length(text);
            Token token = {g_strndup(text, length), line};
            g_array_append_val(tokens, token);
            text += length;
        }
    }
    Token last = {"", line};
    g_array_append_val(tokens, last);
    return (Cursor){(Token *)g_array_free(tokens, false)};
}

void cursor_fail(const Cursor *cursor, const char *problem, const char *subject)
{
    fprintf(stderr, "stand-in CUDA: PTX line %d: %s '%s'\n", cursor->next->line, problem, subject);
    abort();
}

bool cursor_is_at(const Cursor *cursor, const char *text)
{
    return strcmp(cursor->next->text, text) == 0;
}

bool cursor_accept(Cursor *cursor, const char *text)
{
    bool is_there = cursor_is_at(cursor, text);
    cursor->next += is_there;
    return is_there;
}

void cursor_expect(Cursor *cursor, const char *text)
{
    if (!cursor_accept(cursor, text))
        cursor_fail(cursor, "cannot read", cursor->next->text);
}

const char *cursor_take(Cursor *cursor)
{
    if (cursor_is_at(cursor, ""))
        cursor_fail(cursor, "the text ends after", cursor->next[-1].text);
    return cursor->next++->text;
}

uint64_t cursor_number(Cursor *cursor)
{
    if (cursor_accept(cursor, "-"))
        return -cursor_number(cursor);
    const char *text = cursor_take(cursor);
    bool is_float = text[0] == '0' && text[1] && strchr("fFdD", text[1]);
    char *end;
    uint64_t value = is_float ? strtoull(text + 2, &end, 16) : strtoull(text, &end, 0);
    if (*end && strcmp(end, "U") != 0)
        cursor_fail(cursor, "cannot read the number", text);
    return value;
}

void cursor_skip_past(Cursor *cursor, const char *text)
{
    while (!cursor_accept(cursor, text))
        cursor_take(cursor);
}

bool cursor_skip_line_directive(Cursor *cursor)
{
    static const char *const DIRECTIVES[] = {".version", ".address_size", ".file", ".loc", NULL};
    if (!g_strv_contains(DIRECTIVES, cursor->next->text))
        return false;
    for (int line = cursor->next->line; cursor->next->line == line && !cursor_is_at(cursor, "");)
        cursor->next++;
    return true;
}
