// The facts that every form of the report gives, sorted by loop nest.
#ifndef HEDDLE_REPORT_NESTS_H
#define HEDDLE_REPORT_NESTS_H

#include "report/report.h"

typedef struct {
    const Remark *verdict;
    const Program *program; // If this is the first nest of a region
    List *decisions;        // Remark
} Nest;

// In the order of the source.
List *report_nests(const Report *report);
// The loops of a body that stand side by side. A lone loop around several gives those instead.
List *report_sibling_nests(Stmt *body);
// Whether it is a CUDA kernel as written, which runs only when its raised form cannot.
bool report_is_fallback(const Report *report, const Program *program);
// The distinct reasons for which a region's guard may fail.
List *report_guard_reasons(const Program *program);

#endif
