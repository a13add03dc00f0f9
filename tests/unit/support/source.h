// Source trees for tests, read by the real front end.
#ifndef HEDDLE_TESTS_SUPPORT_SOURCE_H
#define HEDDLE_TESTS_SUPPORT_SOURCE_H

#include "front/front.h"

// `suffix` is "c" or "cpp". `flags` go to the host's preprocessor, as in "-fopenmp".
Unit *unit_from_text(const char *text, const char *suffix, const char *flags);

#endif
