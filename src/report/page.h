// The parts of the HTML page.
#ifndef HEDDLE_REPORT_PAGE_H
#define HEDDLE_REPORT_PAGE_H

#include "report/facts.h"

// Appends like printf, with every string argument escaped as text.
void page_add(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
// "" and 0 for what is missing.
const char *fact_text(const json_t *object, const char *key);
double fact_number(const json_t *object, const char *key);
List *fact_list(const json_t *object, const char *key);

// charts.c: inline SVG.
void chart_fusion(GString *page, const json_t *region, const char *device);
void chart_occupancy(GString *page, const json_t *occupancy);
void chart_times(GString *page, const List *records);
void chart_roofline(GString *page, const List *records);

#endif
