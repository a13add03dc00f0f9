// Builds remarks and clauses; see region.h.
#include "ir/region.h"

Remark *remark_add(List *remarks, RemarkKind kind, Location location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_adopt(g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    Remark *remark = ARENA_NEW(Remark);
    *remark = (Remark){.kind = kind, .location = location, .text = text};
    list_add(remarks, remark);
    return remark;
}

Clause *clause_new(Expr *condition, const char *reason)
{
    return arena_copy(&(Clause){condition, reason}, sizeof(Clause));
}

bool region_is_as_written(const Region *region)
{
    return stmt_is_empty(region->body);
}
