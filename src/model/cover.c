// Needs accesses; gives loops over the elements of an array that they may touch.
#include "model/footprint.h"

#include "model/affine.h"

// The model keeps the set.
static isl_set *touched_elements(Model *model, const List *accesses, const Array *array,
                                 bool only_written)
{
    isl_set *all = NULL;
    FOR_EACH (const Access, access, accesses) {
        if (access->object != array || (only_written && !access->writes))
            continue;
        isl_set *own = set_forget_counters(model, isl_set_copy(access->elements), access->counters);
        all = all ? isl_set_coalesce(isl_set_union(all, own)) : own;
    }
    return model_keep(model, all);
}

// `counters` stand for the subscripts from `first` on, and the loop is over the last of them.
static Stmt *loop_over_subscript(Scope scope, isl_set *elements, int first, const List *counters)
{
    unsigned end = (unsigned)(first + list_count(counters));
    isl_set *points = isl_set_project_out(isl_set_copy(elements), isl_dim_set, end,
                                          (unsigned)isl_set_dim(elements, isl_dim_set) - end);
    points = isl_set_project_out(points, isl_dim_set, 0, (unsigned)first);
    return loop_over_set(scope, set_lower_counters(scope.model, points, counters),
                         list_last(counters));
}

List *model_loops_over_writes(Scope scope, const List *accesses, const Array *array)
{
    isl_set *written = touched_elements(scope.model, accesses, array, true);
    List *loops = list_new(), *counters = list_new();
    for (int dimension = 0; dimension < array->rank; dimension++) {
        list_add(counters,
                 variable_new(dimension + 1 < array->rank ? "row" : "element", type_index));
        Stmt *loop = loop_over_subscript(scope, written, 0, counters);
        if (!loop)
            return NULL;
        list_add(loops, loop);
        scope = scope_enter_loop(scope, &loop->loop);
    }
    return loops;
}

Stmt *model_loop_over_columns(Scope scope, const List *accesses, const Array *array)
{
    return loop_over_subscript(scope, touched_elements(scope.model, accesses, array, false),
                               array->rank - 1, list_of(variable_new("column", type_index)));
}
