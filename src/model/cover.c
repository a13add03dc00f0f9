// Needs accesses; gives loops over the elements of an array that they may write.
#include "model/footprint.h"

#include "model/affine.h"

static isl_set *give_written(Model *model, const List *accesses, const Array *array)
{
    isl_set *written = NULL;
    FOR_EACH (const Access, access, accesses) {
        if (access->object != array || !access->writes)
            continue;
        isl_set *own = set_forget_counters(model, isl_set_copy(access->elements), access->counters);
        written = written ? isl_set_coalesce(isl_set_union(written, own)) : own;
    }
    return written;
}

List *model_loops_over_writes(Scope scope, const List *accesses, const Array *array)
{
    isl_set *written = model_keep(scope.model, give_written(scope.model, accesses, array));
    List *loops = list_new(), *counters = list_new();
    for (int dimension = 0; dimension < array->rank; dimension++) {
        list_add(counters,
                 variable_new(dimension + 1 < array->rank ? "row" : "element", type_index));
        isl_set *points =
            isl_set_project_out(isl_set_copy(written), isl_dim_set, (unsigned)dimension + 1,
                                (unsigned)(array->rank - dimension - 1));
        Stmt *loop = loop_over_set(scope, set_lower_counters(scope.model, points, counters),
                                   list_last(counters));
        if (!loop)
            return NULL;
        list_add(loops, loop);
        scope = scope_enter_loop(scope, &loop->loop);
    }
    return loops;
}
