// Dependences between accesses, as sets over two copies of the counters: plain and primed.
#include "model/dependence.h"

#include "model/affine.h"

bool accesses_conflict(const Model *model, const Access *first, const Access *second)
{
    return (first->writes || second->writes) &&
           model_may_coincide(model, first->object, second->object);
}

bool accesses_commute(const Access *first, const Access *second)
{
    const Update *one = first->update, *other = second->update;
    if (!one || !other || first->object != second->object)
        return false;
    return one == other || (one->op == other->op && !one->on_win && !other->on_win);
}

static isl_set *give_primed(Model *model, const Access *access, const List *same)
{
    isl_set *elements = isl_set_copy(access->elements);
    FOR_EACH (Variable, counter, access->counters) {
        const Symbol *symbol = symbol_of_counter(model, counter);
        int position = isl_set_find_dim_by_id(elements, isl_dim_param, symbol->id);
        if (position >= 0 && !list_has(same, counter))
            elements = isl_set_set_dim_id(elements, isl_dim_param, (unsigned)position,
                                          isl_id_copy(symbol->primed));
    }
    return elements;
}

isl_set *accesses_give_meeting(Model *model, const Access *first, const Access *second,
                               const List *same, Variable *counter)
{
    isl_set *common =
        isl_set_intersect(isl_set_copy(first->elements), give_primed(model, second, same));
    if (counter) {
        const Symbol *symbol = symbol_of_counter(model, counter);
        isl_pw_aff *later = affine_give_symbol(model, &(Symbol){.id = symbol->primed});
        common = isl_set_intersect_params(
            common, isl_pw_aff_lt_set(affine_give_symbol(model, symbol), later));
    }
    return common;
}

bool accesses_meet(Model *model, const Access *first, const Access *second, const List *same,
                   Variable *counter)
{
    isl_set *common = accesses_give_meeting(model, first, second, same, counter);
    bool meets = isl_set_is_empty(common) != isl_bool_true;
    isl_set_free(common);
    return meets;
}

// The common case needs no isl: both have the counter itself as the same subscript.
static bool are_kept_apart(const Access *first, const Access *second, const Variable *counter)
{
    for (int dimension = 0; dimension < first->place->count; dimension++) {
        const Expr *subscript = first->place->operands[dimension];
        if (subscript->kind == EXPR_VARIABLE && subscript->variable == counter &&
            expr_equal(subscript, second->place->operands[dimension]))
            return true;
    }
    return false;
}

// A pragma speaks of one run of its loop, and is not believed of a scalar.
static bool is_promised_apart(const Stmt *loop, const Access *access, const List *same)
{
    if (!loop->loop.is_promised || access->place->count == 0)
        return false;
    FOR_EACH (const Variable, counter, access->counters) {
        if (counter == loop->loop.counter)
            break;
        if (!list_has(same, counter))
            return false;
    }
    return true;
}

static void note_pair(Model *model, const Access *write, const Access *other, const Stmt *loop,
                      const List *same, Carried *carried)
{
    Variable *counter = loop->loop.counter;
    bool commute = accesses_commute(write, other);
    if (are_kept_apart(write, other, counter) || (!commute && is_promised_apart(loop, write, same)))
        return;
    // A pair of writes comes here twice, once in each order.
    if (!accesses_meet(model, write, other, same, counter) &&
        (other->writes || !accesses_meet(model, other, write, same, counter)))
        return;
    if (commute) {
        list_add_once(carried->updated, write->object);
        carried->is_ordered |= write->update->is_ordered || other->update->is_ordered;
    } else {
        carried->blocker = write;
        carried->blocked = other;
    }
}

// The bounds are read before the loop starts.
static bool is_in_body(const Access *access, const Stmt *loop)
{
    return list_has(access->counters, loop->loop.counter);
}

Carried model_carried(Model *model, const List *accesses, const Stmt *loop, const List *same)
{
    Carried carried = {.updated = list_new()};
    FOR_EACH (const Access, write, accesses) {
        if (!write->writes || !is_in_body(write, loop))
            continue;
        FOR_EACH (const Access, other, accesses) {
            if (is_in_body(other, loop) && accesses_conflict(model, write, other))
                note_pair(model, write, other, loop, same, &carried);
            if (carried.blocker)
                return carried;
        }
    }
    return carried;
}

bool carried_is_nothing(Carried carried)
{
    return !carried.blocker && list_count(carried.updated) == 0;
}

// What a write has surely stored by the time that a later access runs, within their common loops.
static isl_set *give_stored_before(Model *model, const Access *write, const Access *later)
{
    List *finished = list_new();
    FOR_EACH (const Variable, counter, write->counters)
        if (!list_has(later->counters, counter))
            list_add(finished, counter);
    return set_forget_counters(model, isl_set_copy(write->elements), finished);
}

// What a write has stored in earlier iterations of one loop that is around a later access too.
static isl_set *give_stored_earlier(Model *model, const Access *write, int depth)
{
    List *same = list_copy(write->counters);
    g_ptr_array_set_size(same, depth);
    const Symbol *symbol = symbol_of_counter(model, list_at(write->counters, depth));
    isl_pw_aff *then = affine_give_symbol(model, &(Symbol){.id = symbol->primed});
    isl_set *stored =
        isl_set_intersect_params(give_primed(model, write, same),
                                 isl_pw_aff_lt_set(then, affine_give_symbol(model, symbol)));
    FOR_EACH (Variable, counter, write->counters)
        stored = isl_set_project_out_param_id(
            stored, isl_id_copy(symbol_of_counter(model, counter)->primed));
    return stored;
}

// Takes `elements`, and gives those that the write has not surely stored when `read` runs.
static isl_set *without_stored(Model *model, isl_set *elements, const Access *write,
                               const Access *read, bool is_earlier_in_text)
{
    if (!write->writes || write->reads || !write->is_exact)
        return elements;
    if (is_earlier_in_text)
        elements = isl_set_subtract(elements, give_stored_before(model, write, read));
    for (int depth = 0; depth < list_count(write->counters) &&
                        list_has(read->counters, list_at(write->counters, depth));
         depth++)
        elements = isl_set_subtract(elements, give_stored_earlier(model, write, depth));
    return elements;
}

bool accesses_write_first(Model *model, const List *accesses)
{
    for (int place = 0; place < list_count(accesses); place++) {
        const Access *read = list_at(accesses, place);
        if (!read->reads)
            continue;
        isl_set *unwritten = isl_set_copy(read->elements);
        for (int index = 0; index < list_count(accesses); index++)
            unwritten =
                without_stored(model, unwritten, list_at(accesses, index), read, index < place);
        bool is_covered = isl_set_is_empty(unwritten) == isl_bool_true;
        isl_set_free(unwritten);
        if (!is_covered)
            return false;
    }
    return true;
}
