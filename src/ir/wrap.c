// Needs one line of generated C; breaks it where it binds least tightly, until each piece fits.
#include "ir/printer.h"

#include <string.h>

enum {
    LINE_WIDTH = 100,
    SHORTEST_PIECE = 12,
    CONTINUATION = 8,
};

// Loosest first. A line breaks after one of these and its space.
static const char *const BREAKS[] = {";",   " =", " +=", " :", " ?",  ",",   " ||",
                                     " &&", " +", " -",  " <", " <=", " >=", " *"};

// How tightly the text binds across the space at `at`, at its depth; or -1 if it cannot break
// there.
static int tightness(const char *text, int at, int depth)
{
    for (int index = 0; index < (int)G_N_ELEMENTS(BREAKS); index++) {
        int length = (int)strlen(BREAKS[index]);
        if (at >= length && strncmp(text + at - length, BREAKS[index], length) == 0)
            return depth * (int)G_N_ELEMENTS(BREAKS) + index;
    }
    return -1;
}

// The last of the loosest breaks that leave a first piece within `room`; or 0.
static int find_break(const char *text, int room)
{
    int best = 0, loosest = G_MAXINT, depth = LINE_WIDTH;
    for (int at = 0; at <= room; at++) {
        depth += (text[at] == '(' || text[at] == '[') - (text[at] == ')' || text[at] == ']');
        int tight = text[at] == ' ' && at >= SHORTEST_PIECE ? tightness(text, at, depth) : -1;
        if (tight >= 0 && tight <= loosest) {
            best = at;
            loosest = tight;
        }
    }
    return best;
}

void append_wrapped(GString *output, int indent, const char *line)
{
    bool is_plain_code = !strpbrk(line, "\"#\n") && !strstr(line, "//");
    int left = (int)strlen(line);
    for (int margin = indent; left > 0; margin = indent + CONTINUATION) {
        int room = MAX(LINE_WIDTH - margin, LINE_WIDTH / 2);
        int length = is_plain_code && left > room ? find_break(line, room) : 0;
        length = length > 0 ? length : left;
        g_string_append_printf(output, "%*s%.*s%s", margin, "", length, line,
                               length < left ? "\n" : "");
        line += MIN(length + 1, left);
        left -= length + 1;
    }
}
