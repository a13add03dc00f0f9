// Tells the user what became of each loop.
#ifndef HEDDLE_REPORT_REPORT_H
#define HEDDLE_REPORT_REPORT_H

#include "emit/emit.h"

typedef struct {
    const Unit *unit;
    const Module *module; // With its kernels lowered
    const List *remarks;
    const char *cuda;  // emit_cuda's text, or NULL
    int device_count;  // Of --devices, or 0
    const List *sizes; // Of --values: texts such as "n=4096"
    List *statistics;  // Set by report_read_statistics
} Report;

// Adds a remark for each outermost loop of an accepted region.
void report_add_verdicts(const Program *program, List *remarks);

// One line for each nest, for --remarks.
const char *report_remarks(const Report *report);
const char *report_text(const Report *report);
const char *report_json(const Report *report);
const char *report_html(const Report *report);
// The tables of --devices. Gives NULL, and sets `error`, if a size is of no use.
const char *report_devices(const Report *report, const char **error);
// Takes the text of a HEDDLE_STATS file. Gives NULL, or an error for the user.
const char *report_read_statistics(Report *report, const char *path, const char *text);

#endif
