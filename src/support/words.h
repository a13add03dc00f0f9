// Sets of names, written as one string.
#ifndef HEDDLE_SUPPORT_WORDS_H
#define HEDDLE_SUPPORT_WORDS_H

#include <stdbool.h>

// Whether `word` is one of the words, which spaces separate.
bool word_is_among(const char *word, const char *words);

#endif
