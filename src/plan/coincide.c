// People pass one buffer as both input and output. Where two arrays are always accessed at the
// same place, treating them as one costs the plan nothing, so the guard can let that through.
#include "plan/planner.h"

#include "model/dependence.h"

enum {
    MAX_ARRAYS = 48
};

static bool are_alike(const Array *first, const Array *second)
{
    if (first->storage != STORAGE_USER || second->storage != STORAGE_USER || first->rank == 0 ||
        first->element != second->element || first->rank != second->rank || first->table_depth ||
        second->table_depth || first->family || second->family || first->must_hold_numbers ||
        second->must_hold_numbers)
        return false;
    // An array that lives only for the region is nobody's argument.
    return !first->starts_undefined && !second->starts_undefined && !first->starts_zero &&
           !second->starts_zero;
}

// Two subscripts agree if they are equal, or are each the counter of a loop around only one of
// them.
static bool subscripts_agree(const Access *first, const Access *second, int dimension)
{
    Expr *one = first->place->operands[dimension], *other = second->place->operands[dimension];
    if (expr_equal(one, other))
        return list_count(expr_find(one, EXPR_LOAD)) == 0;
    return one->kind == EXPR_VARIABLE && other->kind == EXPR_VARIABLE &&
           list_has(first->counters, one->variable) && !list_has(second->counters, one->variable) &&
           list_has(second->counters, other->variable) &&
           !list_has(first->counters, other->variable);
}

static bool subscripts_all_agree(const Access *first, const Access *second)
{
    for (int dimension = 0; dimension < first->place->count; dimension++)
        if (!subscripts_agree(first, second, dimension))
            return false;
    return true;
}

static bool are_pointwise(const List *accesses, const Array *first, const Array *second)
{
    FOR_EACH (const Access, one, accesses)
        FOR_EACH (const Access, other, one->object == first ? accesses : NULL)
            if (other->object == second && !subscripts_all_agree(one, other))
                return false;
    return true;
}

// Whether each iteration has its own element, so that sharing the memory adds no tie between them.
static bool has_every_counter(const List *accesses, const Array *array)
{
    FOR_EACH (const Access, access, accesses) {
        FOR_EACH (const Variable, counter, access->object == array ? access->counters : NULL)
            if (!expr_mentions(access->place, counter))
                return false;
    }
    return true;
}

static void remove_loaded(Expr *expr, List *arrays)
{
    FOR_EACH (Array, array, expr_uses(expr).arrays_read)
        g_ptr_array_remove(arrays, array);
}

// Loads in subscripts and bounds are taken not to change when another array is stored to.
static void remove_steering(Stmt *body, List *arrays)
{
    FOR_EACH (const Expr, load, stmt_find_exprs(body, EXPR_LOAD))
        for (int dimension = 0; dimension < load->count; dimension++)
            remove_loaded(load->operands[dimension], arrays);
    FOR_EACH (const Stmt, loop, stmt_find(body, STMT_FOR))
        remove_loaded(expr_less(loop->loop.lower, loop->loop.upper), arrays);
}

static bool is_read_again(const Access *access)
{
    FOR_EACH (const Stmt, loop, access->ancestors)
        if (loop->kind == STMT_FOR && !axis_is_short(loop) &&
            !expr_mentions(access->place, loop->loop.counter))
            return true;
    return false;
}

// Tiles of a fused pipeline read their neighbours' input, so that must not be the output too.
static bool is_pipeline(const List *accesses)
{
    FOR_EACH (const Access, access, accesses)
        if (access->reads && access->place->count > 0 && access->place->array->is_dead_after)
            FOR_EACH (const Access, other, accesses)
                if (other->object == access->object &&
                    (!subscripts_all_agree(access, other) ||
                     (!access->writes && access->place->count > 1 && is_read_again(access))))
                    return true;
    return false;
}

List *find_coinciding(Scope scope, Stmt *body)
{
    Uses uses = stmt_uses(body);
    List *arrays = list_copy(uses.arrays_written), *pairs = list_new();
    FOR_EACH (const Array, array, uses.arrays_read)
        list_add_once(arrays, array);
    remove_steering(body, arrays);
    if (list_count(arrays) < 2 || list_count(arrays) > MAX_ARRAYS)
        return pairs;
    const List *accesses = model_accesses(scope, body);
    if (is_pipeline(accesses))
        return pairs;
    for (int index = 0; index < list_count(arrays); index++)
        for (int later = index + 1; later < list_count(arrays); later++) {
            ArrayPair pair = {list_at(arrays, index), list_at(arrays, later)};
            if (!list_has(uses.arrays_written, pair.first) ||
                (!list_has(uses.arrays_read, pair.second) &&
                 !list_has(uses.arrays_read, pair.first)))
                continue;
            if (!are_alike(pair.first, pair.second) || !has_every_counter(accesses, pair.first) ||
                !has_every_counter(accesses, pair.second) ||
                !are_pointwise(accesses, pair.first, pair.second))
                continue;
            pair.first->may_coincide = pair.second->may_coincide = true;
            list_add(pairs, arena_copy(&pair, sizeof pair));
            model_let_coincide(scope.model, list_last(pairs));
        }
    return pairs;
}

// Whether an earlier iteration of a loop around both may write what a later one reads.
static bool writes_ahead(Model *model, const Access *write, const Access *read)
{
    FOR_EACH (Variable, counter, write->counters)
        if (list_has(read->counters, counter) && accesses_meet(model, write, read, NULL, counter))
            return true;
    return false;
}

// Whether a read of one array could see a store to the other, if the two were one.
static bool could_see(Model *model, const List *accesses, const Array *loaded, const Array *stored)
{
    FOR_EACH (const Access, write, accesses_to(accesses, stored))
        FOR_EACH (const Access, read, write->writes ? accesses_to(accesses, loaded) : NULL)
            if (read->reads && (list_find(accesses, write) < list_find(accesses, read) ||
                                writes_ahead(model, write, read)))
                return true;
    return false;
}

List *pairs_safe_to_inspect(Scope scope, const List *pairs, const List *accesses, Stmt *inspector)
{
    const List *inspected = stmt_uses(inspector).arrays_read;
    List *safe = list_new();
    FOR_EACH (const ArrayPair, pair, pairs)
        if (!(list_has(inspected, pair->first) &&
              could_see(scope.model, accesses, pair->first, pair->second)) &&
            !(list_has(inspected, pair->second) &&
              could_see(scope.model, accesses, pair->second, pair->first)))
            list_add(safe, pair);
    return safe;
}
