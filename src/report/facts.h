// Everything that `heddle explain` knows, as JSON. The page is drawn from it.
#ifndef HEDDLE_REPORT_FACTS_H
#define HEDDLE_REPORT_FACTS_H

#include "report/report.h"

#include <jansson.h>

// The arena owns the result.
json_t *report_facts(const Report *report);

// Bytes that are not UTF-8 become the replacement character.
const char *valid_text(const char *text, gssize length);
// The same as a JSON string; null for NULL.
json_t *text_fact(const char *text);

#endif
