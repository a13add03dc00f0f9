// Gives each iteration its own copy of a scalar or scratch array, which frees the loops that shared
// it.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/dependence.h"
#include "model/footprint.h"
#include "model/schedule.h"

enum {
    // A copy for each point of more loops than this would outweigh the data.
    MOST_EXPANDED_LOOPS = 2
};

static bool has_long_loop(const Stmt *block)
{
    FOR_EACH (const Stmt, child, block->children)
        if (child->kind == STMT_FOR && !loop_is_short(child))
            return true;
    return false;
}

// The assignment that last uses a declared scalar, if it stores to an element that is known by
// then. `range` receives the statements after the declaration, up to that one.
static const Stmt *find_final_store(const List *children, int at, Stmt *range)
{
    const Stmt *declaration = list_at(children, at);
    int last = list_count(children) - 1;
    while (last > at && !stmt_mentions(list_at(children, last), declaration->declare.variable))
        last--;
    for (int index = at + 1; index <= last; index++)
        stmt_append(range, list_at(children, index));
    const Stmt *store = list_at(children, last);
    Expr *target = store->kind == STMT_ASSIGN ? store->assign.target : NULL;
    if (!target || target->kind != EXPR_LOAD || list_count(expr_find(target, EXPR_LOAD)) > 1 ||
        expr_without_traps(target) != target || expr_mentions_any(target, stmt_assigned(range)))
        return NULL;
    FOR_EACH (const Stmt, local, stmt_find(stmt_block(list_copy(children)), STMT_DECLARE))
        if (expr_mentions(target, local->declare.variable))
            return NULL;
    return store;
}

static bool mentions_all(Expr *expr, const List *counters)
{
    FOR_EACH (const Variable, counter, counters)
        if (!expr_mentions(expr, counter))
            return false;
    return true;
}

// Copies are laid out like the element that the scalar ends in, so that both are blocked alike.
static Expr *copy_of_scalar(const Variable *variable, const List *counters, const Stmt *store)
{
    Expr *like = store ? store->assign.target : NULL, *subscripts[MAX_RANK];
    if (like && like->count <= MOST_EXPANDED_LOOPS && mentions_all(like, counters))
        return expr_load(array_new_temporary(variable->name, variable->type, like->count),
                         like->operands);
    for (int index = 0; index < list_count(counters); index++)
        subscripts[index] = expr_variable(list_at(counters, index));
    return expr_load(array_new_temporary(variable->name, variable->type, list_count(counters)),
                     subscripts);
}

// A scalar that steers a loop or picks an element is worth more to analysis as it is.
static bool only_holds_data(Stmt *block, const Variable *variable)
{
    FOR_EACH (Expr, load, stmt_find_exprs(block, EXPR_LOAD))
        if (expr_mentions(load, variable))
            return false;
    FOR_EACH (const Stmt, loop, stmt_find(block, STMT_FOR))
        if (loop_bounds_mention(loop, list_of(variable)))
            return false;
    return true;
}

// `w = ...; ...; a[i][j] = w / p;` can work in that element itself, if nothing else looks at it.
static bool can_work_in_place(Scope scope, const Variable *variable, const Stmt *store, Stmt *range)
{
    if (store->assign.target->type != variable->type)
        return false;
    const List *accesses = model_accesses(scope, range);
    const Access *own = list_count(accesses) > 0 ? list_last(accesses) : NULL;
    if (!own || own->place != store->assign.target)
        return false;
    FOR_EACH (const Access, other, accesses)
        if (other != own && accesses_conflict(scope.model, own, other) &&
            accesses_meet(scope.model, own, other, NULL, NULL))
            return false;
    return true;
}

static Expr *find_place(Scope scope, const List *children, int at, const List *counters,
                        bool is_first)
{
    const Variable *variable = ((const Stmt *)list_at(children, at))->declare.variable;
    Stmt *range = stmt_block(NULL);
    const Stmt *store = find_final_store(children, at, range);
    if (store && is_first && mentions_all(store->assign.target, counters) &&
        can_work_in_place(scope, variable, store, range))
        return store->assign.target;
    return copy_of_scalar(variable, counters, store);
}

static bool copies_to_itself(const Stmt *stmt)
{
    return stmt && stmt->kind == STMT_ASSIGN && expr_equal(stmt->assign.target, stmt->assign.value);
}

static Stmt *expand_in_loop(Scope scope, Stmt *loop, List *counters, bool *has_changed)
{
    Stmt *block = loop->loop.body;
    if (!has_long_loop(block) || list_count(counters) == MOST_EXPANDED_LOOPS ||
        !loop_has_host_bounds(loop))
        return loop;
    counters = list_copy(counters);
    list_add(counters, loop->loop.counter);
    GHashTable *copies = table_new();
    Stmt *body = stmt_block(NULL);
    scope = scope_enter_loop(scope, &loop->loop);
    for (int at = 0; at < list_count(block->children); at++) {
        Stmt *child = stmt_substitute(list_at(block->children, at), copies);
        if (child->kind == STMT_DECLARE && only_holds_data(block, child->declare.variable)) {
            Expr *place =
                find_place(scope, block->children, at, counters, g_hash_table_size(copies) == 0);
            child = declaration_as_store(child, place, copies);
        } else if (child->kind == STMT_FOR) {
            child = expand_in_loop(scope, child, counters, has_changed);
        }
        if (!copies_to_itself(child))
            stmt_append(body, child);
    }
    *has_changed |= g_hash_table_size(copies) > 0;
    return band_around(list_of(loop), body);
}

Stmt *expand_scalars(Scope scope, Stmt *loop)
{
    bool has_changed = false;
    Stmt *expanded = expand_in_loop(scope, loop, list_new(), &has_changed);
    return has_changed ? expanded : loop;
}

typedef struct {
    const Array *scratch;
    Array *copies;
    List *iteration; // Expr: the subscripts that pick a copy
} Expansion;

static Expr *load_from_copy(Expr *expr, void *context)
{
    const Expansion *expansion = context;
    if (expr->kind != EXPR_LOAD || expr->array != expansion->scratch)
        return expr;
    List *subscripts = list_copy(expansion->iteration);
    for (int dimension = 0; dimension < expr->count; dimension++)
        list_add(subscripts, expr->operands[dimension]);
    return expr_load(expansion->copies, (Expr **)subscripts->pdata);
}

static Expr *copy_number(const Loop *loop, Expr *iteration)
{
    return loop->lower->kind == EXPR_INTEGER ? iteration
                                             : expr_simplify(expr_subtract(iteration, loop->lower));
}

// The program may look at the scratch array afterwards, and must find the last iteration's values.
static Stmt *copy_back(Expansion expansion, const List *band, Array *array, const Box *written)
{
    Expr *has_run = written->is_touched;
    expansion.iteration = list_new();
    FOR_EACH (const Stmt, loop, band) {
        list_add(expansion.iteration, copy_number(&loop->loop, expr_offset(loop->loop.upper, -1)));
        has_run = expr_and(has_run, expr_less(loop->loop.lower, loop->loop.upper));
    }
    List *loops = list_new();
    for (int dimension = 0; dimension < array->rank; dimension++)
        list_add(loops, stmt_for(variable_new("element", type_index), written->lower[dimension],
                                 written->upper[dimension], NULL));
    Expr *element = band_element(loops, array);
    Stmt *copy = band_around(loops, stmt_assign(element, load_from_copy(element, &expansion)));
    return stmt_if(has_run, stmt_block(list_of(copy)), NULL);
}

// What a value of the band's counters is in its last pass.
static Expr *in_last_pass(Expr *value, const List *band)
{
    FOR_EACH (const Stmt, loop, band)
        value = expr_replace(value, loop->loop.counter, expr_offset(loop->loop.upper, -1));
    return expr_simplify(value);
}

// The box of the last pass, if that holds the box of every other; else NULL.
static Box *last_box(Scope scope, const List *band, const Box *box, int rank)
{
    Box last = {.is_touched = in_last_pass(box->is_touched, band)};
    scope = scope_assume(scope, box->is_touched);
    bool holds_all =
        expr_equal(last.is_touched, box->is_touched) || scope_implies(scope, last.is_touched);
    for (int dimension = 0; dimension < rank; dimension++) {
        last.lower[dimension] = in_last_pass(box->lower[dimension], band);
        last.upper[dimension] = in_last_pass(box->upper[dimension], band);
        holds_all &=
            scope_implies(scope,
                          expr_not(expr_less(box->lower[dimension], last.lower[dimension]))) &&
            scope_implies(scope, expr_not(expr_less(last.upper[dimension], box->upper[dimension])));
    }
    return holds_all ? arena_copy(&last, sizeof last) : NULL;
}

// Every pass of the body must read only what it wrote, and the last must overwrite all of that.
// Gives what the last writes, or NULL.
static const Box *scratch_box(Scope scope, const List *band, const Array *array)
{
    const List *counters = band_counters(band);
    FOR_EACH (const Stmt, loop, band) {
        Expr *has_trips = expr_less(loop->loop.lower, loop->loop.upper);
        if (!host_can_evaluate(has_trips) || expr_mentions_any(has_trips, counters))
            return NULL;
        scope = scope_enter_loop(scope, &loop->loop);
    }
    const List *own = accesses_to(model_accesses(scope, band_body(band)), array);
    if (list_count(own) == 0 || !accesses_write_first(scope.model, own))
        return NULL;
    const Footprint *footprint = list_at(model_footprints(scope, own), 0);
    if (footprint->is_unbounded || !expr_is_integer(footprint->fills_written, true))
        return NULL;
    return last_box(scope, band, footprint->written, array->rank);
}

// Copies gain nothing if the iterations must keep their order anyway, as steps in time do.
static bool is_tied_only_by_scratch(Scope scope, Stmt *loop)
{
    const List *accesses = model_accesses(scope, loop);
    for (;;) {
        const Access *blocker = model_carried(scope.model, accesses, loop, NULL).blocker;
        if (!blocker)
            return true;
        if (blocker->place->count == 0 ||
            !scratch_box(scope, perfect_band(loop), blocker->place->array))
            return false;
        List *others = list_new();
        FOR_EACH (const Access, access, accesses)
            if (access->object != blocker->object)
                list_add(others, access);
        accesses = others;
    }
}

Stmt *expand_scratch(Scope scope, Stmt *loop)
{
    const Access *blocker =
        model_carried(scope.model, model_accesses(scope, loop), loop, NULL).blocker;
    const List *band = perfect_band(loop);
    if (!blocker || blocker->place->count == 0 || list_count(band) > MOST_EXPANDED_LOOPS)
        return NULL;
    Array *array = blocker->place->array;
    if (array->may_coincide || array->rank + list_count(band) > MAX_KERNEL_AXES)
        return NULL;
    const Box *written = scratch_box(scope, band, array);
    if (!written)
        return NULL;
    Expansion expansion = {
        array, array_new_temporary(array->name, array->element, array->rank + list_count(band)),
        list_new()};
    FOR_EACH (const Stmt, member, band)
        list_add(expansion.iteration,
                 copy_number(&member->loop, expr_variable(member->loop.counter)));
    Stmt *freed = stmt_rewrite_exprs(loop, load_from_copy, &expansion);
    if (!is_tied_only_by_scratch(scope, freed))
        return NULL;
    Stmt *expanded = stmt_block(list_of(freed));
    stmt_splice(expanded, copy_back(expansion, band, array, written));
    return expanded;
}
