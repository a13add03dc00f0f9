// Needs remarks and programs; gives one verdict for each nest, with its decisions.
#include "report/nests.h"

#include "ir/walk.h"

static const SourceLoop *outermost_loop(const Region *region, const SourceLoop *loop)
{
    while (loop->parent && list_has(region->loops, loop->parent))
        loop = loop->parent;
    return loop;
}

static bool covers_nest(const Program *program, const Plan *plan, const SourceLoop *nest)
{
    FOR_EACH (const SourceLoop, loop, plan->covers)
        if (outermost_loop(program->region, loop) == nest)
            return true;
    return false;
}

void report_add_verdicts(const Program *program, List *remarks)
{
    FOR_EACH (const SourceLoop, loop, program->region->loops) {
        if (outermost_loop(program->region, loop) != loop)
            continue;
        bool on_cpu = covers_nest(program, program->cpu, loop);
        bool on_gpu = covers_nest(program, program->gpu, loop);
        if (on_cpu || on_gpu)
            remark_add(remarks, REMARK_ACCELERATED, loop->location, "in region %s%s", program->name,
                       on_cpu && on_gpu ? ""
                       : on_cpu         ? ", on the CPU only"
                                        : ", on GPUs only");
        else
            remark_add(remarks, REMARK_LEFT_ALONE, loop->location,
                       "it has no parallel work, and runs in sequence inside region %s",
                       program->name);
    }
}

static int compare_locations(Location left, Location right)
{
    int order = g_strcmp0(left.file, right.file);
    if (order != 0)
        return order;
    return left.line != right.line ? left.line - right.line : left.column - right.column;
}

static int compare_nests(const void *left, const void *right)
{
    return compare_locations((*(Nest *const *)left)->verdict->location,
                             (*(Nest *const *)right)->verdict->location);
}

// The last nest that starts at or before a place in its file, or else the first one after it.
static Nest *nest_at(const List *nests, Location location)
{
    int low = 0;
    for (int high = list_count(nests); low < high;) {
        int middle = (low + high) / 2;
        if (compare_locations(((Nest *)list_at(nests, middle))->verdict->location, location) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return list_at(nests, MAX(low - 1, 0));
}

static bool has_text(const List *remarks, const char *text)
{
    FOR_EACH (const Remark, remark, remarks)
        if (g_str_equal(remark->text, text))
            return true;
    return false;
}

List *report_nests(const Report *report)
{
    List *nests = list_new();
    GHashTable *seen = table_new_by_name();
    FOR_EACH (const Remark, remark, report->remarks) {
        Location place = remark->location;
        if (remark->kind == REMARK_DECISION ||
            !g_hash_table_add(seen, arena_printf("%s:%d:%d %s", place.file, place.line,
                                                 place.column, remark->text)))
            continue;
        Nest nest = {remark, NULL, list_new()};
        list_add(nests, arena_copy(&nest, sizeof nest));
    }
    if (!list_count(nests))
        return nests;
    g_ptr_array_sort(nests, compare_nests);
    FOR_EACH (const Remark, remark, report->remarks) {
        Nest *nest = nest_at(nests, remark->location);
        if (remark->kind == REMARK_DECISION && !has_text(nest->decisions, remark->text))
            list_add(nest->decisions, remark);
    }
    FOR_EACH (const Program, program, report->module->programs) {
        const SourceLoop *first = list_at(program->region->loops, 0);
        Nest *nest = nest_at(nests, outermost_loop(program->region, first)->location);
        nest->program = nest->program ? nest->program : program;
    }
    return nests;
}

List *report_guard_reasons(const Program *program)
{
    List *reasons = list_new();
    FOR_EACH (const Clause, clause, program->clauses)
        if (!g_ptr_array_find_with_equal_func(reasons, clause->reason, g_str_equal, NULL))
            list_add(reasons, clause->reason);
    return reasons;
}

static bool note_loop(Stmt *stmt, void *loops)
{
    if (stmt->kind == STMT_FOR && stmt->origin)
        list_add(loops, stmt);
    return stmt->kind != STMT_FOR;
}

List *report_sibling_nests(Stmt *body)
{
    List *outer = list_new(), *inner = list_new();
    stmt_visit(body, note_loop, outer);
    if (list_count(outer) == 1)
        stmt_visit(((Stmt *)list_at(outer, 0))->loop.body, note_loop, inner);
    return list_count(inner) > 1 ? inner : outer;
}

bool report_is_fallback(const Report *report, const Program *program)
{
    FOR_EACH (const Program, other,
              region_is_as_written(program->region) ? report->module->programs : NULL)
        if (!region_is_as_written(other->region) &&
            g_str_equal(other->region->function, program->region->function))
            return true;
    return false;
}
