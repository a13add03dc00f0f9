// Saves operands that other parts of a block overwrite, so that their readers can run last.
//
// Step k of a shortest-path search reads row k, which step k + 1 changes. Once each step's row has
// been copied aside, the elements away from the block can take all its steps in one contraction.
#include "model/unit.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/dependence.h"

static bool depends(Model *model, const ScheduleUnit *from, const Access *first,
                    const ScheduleUnit *to, const Access *second)
{
    isl_map *pairs = units_give_conflicts(model, from, first, to, second);
    bool is_found = isl_map_is_empty(pairs) != isl_bool_true;
    isl_map_free(pairs);
    return is_found;
}

// Whether these units write what the access reads, both before and after it.
static bool is_between_writes(Model *model, const List *units, const ScheduleUnit *reader,
                              const Access *read)
{
    bool is_before = false, is_after = false;
    FOR_EACH (const ScheduleUnit, unit, read->writes ? NULL : units)
        FOR_EACH (const Access, write, unit->accesses) {
            if (!accesses_conflict(model, write, read))
                continue;
            is_before = is_before || depends(model, unit, write, reader, read);
            is_after = is_after || depends(model, reader, read, unit, write);
        }
    return is_before && is_after;
}

bool unit_has_passing_operand(Model *model, const List *units, const ScheduleUnit *unit)
{
    FOR_EACH (const Access, read, unit->accesses)
        if (is_between_writes(model, units, unit, read))
            return true;
    return false;
}

// The copy reads the element outside the unit's own conditions and scalars, so it may have none.
static bool is_unconditional(const ScheduleUnit *unit, const Access *read)
{
    if (!list_has(stmt_children(unit->body), read->stmt) ||
        list_count(stmt_children(unit->body)) != 1 || read->stmt->kind != STMT_UPDATE)
        return false;
    return exprs_have(expr_sure_loads(read->stmt->update.value), read->place);
}

// The place of the only counter that an operand misses, or -1.
static int missed_counter(const ScheduleUnit *unit, const Access *read)
{
    int missed = -1;
    if (!read->is_exact || !is_unconditional(unit, read))
        return -1;
    for (int index = 0; index < list_count(unit->counters); index++) {
        if (expr_mentions(read->place, list_at(unit->counters, index)))
            continue;
        if (missed >= 0)
            return -1;
        missed = index;
    }
    return missed;
}

// Takes pairs of instances, and gives those that differ at most in one counter.
static isl_map *along_counter(isl_map *pairs, int counter)
{
    for (int index = 0; index < isl_map_dim(pairs, isl_dim_in); index++)
        if (index != counter)
            pairs = isl_map_equate(pairs, isl_dim_in, index, isl_dim_out, index);
    return pairs;
}

static isl_set *give_first_along(Model *model, const ScheduleUnit *unit, int counter)
{
    isl_set *later = isl_map_range(along_counter(units_give_order(unit, unit), counter));
    return set_lower_counters(model, isl_set_subtract(isl_set_copy(unit->instances), later),
                              unit->counters);
}

// Whether nothing writes the element between the copy and the reads that the copy serves.
static bool stays_fresh(Model *model, const List *units, const ScheduleUnit *reader,
                        const Access *read, int counter)
{
    bool is_fresh = true;
    FOR_EACH (const ScheduleUnit, unit, units)
        FOR_EACH (const Access, write, unit->accesses) {
            if (!is_fresh || !accesses_conflict(model, write, read))
                continue;
            isl_map *around =
                isl_map_apply_range(units_give_conflicts(model, reader, read, unit, write),
                                    units_give_conflicts(model, unit, write, reader, read));
            around = along_counter(around, counter);
            is_fresh = isl_map_is_empty(around) == isl_bool_true &&
                       (unit != reader || !depends(model, unit, write, reader, read));
            isl_map_free(around);
        }
    return is_fresh;
}

// One row of the copy for each step of the block.
static Expr *saved_element(const ScheduleUnit *unit, const Access *read, int missed, Steps steps)
{
    List *subscripts = list_of(steps.number);
    for (int index = 0; index < list_count(unit->counters); index++)
        if (index != missed && index != steps.counter)
            list_add(subscripts, expr_variable(list_at(unit->counters, index)));
    const Array *array = read->place->array;
    Array *saved = array_new_temporary(arena_printf("%s_saved", array->name), array->element,
                                       list_count(subscripts));
    return expr_load(saved, (Expr **)subscripts->pdata);
}

List *unit_with_snapshots(Scope scope, const List *units, const ScheduleUnit *unit, Steps steps)
{
    List *result = list_new();
    Stmt *body = unit->body;
    FOR_EACH (const Access, read, unit->accesses) {
        int missed = missed_counter(unit, read);
        if (missed < 0 || missed == steps.counter ||
            !is_between_writes(scope.model, units, unit, read) ||
            !stays_fresh(scope.model, units, unit, read, missed))
            continue;
        Expr *saved = saved_element(unit, read, missed, steps);
        ScheduleUnit earlier = *unit;
        earlier.rank--;
        ScheduleUnit *copy = unit_derive(scope, &earlier, stmt_assign(saved, read->place),
                                         give_first_along(scope.model, unit, missed));
        if (!copy)
            return list_of(unit);
        list_add(result, copy);
        body = stmt_replace_expr(body, read->place, saved);
    }
    const ScheduleUnit *rest =
        body == unit->body ? NULL : unit_derive(scope, unit, body, model_universe(scope.model));
    if (!rest)
        return list_of(unit);
    list_add(result, rest);
    return result;
}
