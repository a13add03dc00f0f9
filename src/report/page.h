// The parts of the HTML page. Each is drawn from the facts, and appended to the page.
#ifndef HEDDLE_REPORT_PAGE_H
#define HEDDLE_REPORT_PAGE_H

#include "report/facts.h"

// markup.c

// Appends like printf, with every string argument escaped as text.
void page_add(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
// C or CUDA text as coloured markup. No element of it spans two lines.
const char *page_code(const char *text);
void svg_open(GString *page, int width, int height, const char *style, const char *label);
void svg_label(GString *page, double x, double y, const char *anchor, const char *style,
               const char *text);
// "" and 0 for what is missing.
const char *fact_text(const json_t *object, const char *key);
double fact_number(const json_t *object, const char *key);
bool fact_holds(const json_t *object, const char *key);
List *fact_list(const json_t *object, const char *key);
// The texts or integers of a list, with a separator between them.
const char *fact_joined(const json_t *object, const char *key, const char *separator);

// page_source.c

// The file's lines, as markup.
List *page_source_lines(const Unit *unit);
void page_add_source(GString *page, const json_t *facts, const List *lines);

// graph.c: how data flows through a region's nests, or through its kernels.
void chart_flow(GString *page, const List *steps, bool are_kernels);

// charts.c
void chart_slices(GString *page, const json_t *array);
void chart_schemes(GString *page, const json_t *split);
void chart_occupancy(GString *page, const json_t *occupancy);
void chart_times(GString *page, const List *records);
void chart_roofline(GString *page, const List *records);

#endif
