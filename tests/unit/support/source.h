// Source trees for tests, read by the real front end.
#ifndef HEDDLE_TESTS_SUPPORT_SOURCE_H
#define HEDDLE_TESTS_SUPPORT_SOURCE_H

#include "front/front.h"

// `flags` go to the host's preprocessor, as in "-fopenmp -DN=4 -Iinclude".
Unit *unit_from_file(const char *path, const char *flags);
// `suffix` is "c" or "cpp".
Unit *unit_from_text(const char *text, const char *suffix, const char *flags);

#endif
