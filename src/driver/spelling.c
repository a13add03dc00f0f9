// Splits words and flags, and suggests names by their edit distance.
#include "driver/spelling.h"

#include <string.h>

Flag flag_split(const char *word)
{
    const char *bare = word + 1 + (word[1] == '-'), *equals = strchr(bare, '=');
    return (Flag){bare, arena_printf("%.*s", (int)strcspn(bare, "="), bare),
                  equals ? equals + 1 : NULL};
}

List *split_at(const char *text, const char *separators)
{
    List *parts = list_new();
    char **split = arena_adopt(g_strsplit_set(text, separators, 0), (GDestroyNotify)g_strfreev);
    for (; *split; split++)
        if (**split)
            list_add(parts, *split);
    return parts;
}

static int edit_distance(const char *from, const char *to)
{
    int length = (int)strlen(to);
    int *row = ARENA_ARRAY(int, length + 1);
    for (int column = 0; column <= length; column++)
        row[column] = column;
    for (; *from; from++) {
        int diagonal = row[0]++;
        for (int column = 1; column <= length; column++) {
            int replaced = diagonal + (*from != to[column - 1]);
            int inserted = MIN(row[column], row[column - 1]) + 1;
            diagonal = row[column];
            row[column] = MIN(replaced, inserted);
        }
    }
    return row[length];
}

const char *suggestion(const char *word, const char *names)
{
    const char *nearest = NULL;
    int least = strlen(word) > 5 ? 3 : 2;
    FOR_EACH (const char, name, split_at(names, " ")) {
        int distance = edit_distance(word, name);
        if (distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return nearest ? arena_printf("; did you mean '%s'?", nearest) : "";
}
