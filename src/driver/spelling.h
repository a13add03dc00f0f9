// The words of a command line: splitting them, and finding the one that was meant.
#ifndef HEDDLE_DRIVER_SPELLING_H
#define HEDDLE_DRIVER_SPELLING_H

#include "support/arena.h"
#include "support/words.h"

// A word such as -name, --name or -name=value.
typedef struct {
    const char *bare; // All that follows the dashes
    const char *name;
    const char *value; // Or NULL
} Flag;

Flag flag_split(const char *word);
// The parts of the text between any of these characters, less the empty ones.
List *split_at(const char *text, const char *separators);
// "; did you mean 'x'?" for the nearest of the names, which spaces separate; "" if none is near.
const char *suggestion(const char *word, const char *names);

#endif
