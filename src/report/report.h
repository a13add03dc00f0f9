// Tells the user what became of each loop.
#ifndef HEDDLE_REPORT_REPORT_H
#define HEDDLE_REPORT_REPORT_H

#include "emit/emit.h"

typedef struct {
    const Unit *unit;
    const Module *module; // With its kernels lowered
    const List *remarks;
} Report;

// Adds a remark for each outermost loop of an accepted region.
void report_add_verdicts(const Program *program, List *remarks);

// One line for each nest, for --remarks.
const char *report_remarks(const Report *report);
const char *report_text(const Report *report);

#endif
