// Finds the loops that can run in lockstep, and what the guard must test for that. See lockstep.h.
#include "model/lockstep.h"

#include "ir/walk.h"
#include "model/affine.h"
#include "model/dependence.h"

enum {
    // A condition that allows no more iterations than this is of no use.
    FEWEST_TRIPS = 64
};

typedef struct {
    Model *model;
    const List *accesses;
    const Access *store; // The last thing that an iteration does
} Lockstep;

// NULL unless the last access is a store that stands in no loop inside `innermost`.
static const Access *final_store(const List *accesses, const Stmt *innermost)
{
    const Access *last = list_count(accesses) > 0 ? list_last(accesses) : NULL;
    bool is_final = last && last->writes && last->place->count > 0 &&
                    list_last(last->counters) == innermost->loop.counter &&
                    !(last->update && last->update->on_win) &&
                    list_count(stmt_find(innermost->loop.body, STMT_WHILE)) == 0;
    return is_final ? last : NULL;
}

// The values of the parameters for which an iteration of the loop needs an earlier one's store.
static isl_set *give_clashes(const Lockstep *lockstep, const Stmt *loop, const List *same)
{
    Model *model = lockstep->model;
    isl_set *clashes = isl_set_empty(isl_space_params_alloc(model->context, 0));
    FOR_EACH (const Access, earlier, lockstep->accesses)
        FOR_EACH (const Access, later, lockstep->accesses) {
            if ((later == lockstep->store && !earlier->writes) ||
                !accesses_conflict(model, earlier, later))
                continue;
            isl_set *common =
                accesses_give_meeting(model, earlier, later, same, loop->loop.counter);
            clashes = isl_set_union(clashes, isl_set_params(common));
        }
    return clashes;
}

bool band_runs_in_lockstep(Model *model, const List *accesses, const List *band)
{
    const Stmt *innermost = list_last(band);
    Lockstep lockstep = {model, accesses, final_store(accesses, innermost)};
    bool holds = lockstep.store != NULL;
    List *same = list_new();
    FOR_EACH (const Stmt, loop, band) {
        if (holds && !(loop->loop.is_lockstep && !stmt_has_loops(loop->loop.body))) {
            isl_set *clashes = give_clashes(&lockstep, loop, same);
            holds = isl_set_is_empty(clashes) == isl_bool_true;
            isl_set_free(clashes);
        }
        list_add(same, loop->loop.counter);
    }
    return holds;
}

typedef struct {
    Scope region, scope;
    List *counters; // Of the loops around
    List *clauses;
} Assuming;

// Whether the loop can be long under a condition, which is kept.
static bool leaves_long_loop(const Assuming *assuming, const Loop *loop, isl_set *condition)
{
    Scope scope = assuming->scope;
    scope.holds = model_keep(scope.model,
                             isl_set_intersect(isl_set_copy(scope.holds), isl_set_copy(condition)));
    return !scope_implies(scope, expr_less(loop->upper, expr_offset(loop->lower, FEWEST_TRIPS)));
}

// Over the values of the region's entry; or NULL.
static Expr *lockstep_condition(const Assuming *assuming, const Lockstep *lockstep, Stmt *loop)
{
    Model *model = lockstep->model;
    List *counters = list_copy(assuming->counters);
    list_add(counters, loop->loop.counter);
    isl_set *clashes = set_forget_counters(model, give_clashes(lockstep, loop, NULL), counters);
    isl_id *later = symbol_of_counter(model, loop->loop.counter)->primed;
    clashes = isl_set_remove_divs(isl_set_project_out_param_id(clashes, isl_id_copy(later)));
    bool is_needed = isl_set_is_empty(clashes) == isl_bool_false;
    isl_set *safe = model_keep(model, isl_set_complement(isl_set_coalesce(clashes)));
    if (!is_needed || !leaves_long_loop(assuming, &loop->loop, safe))
        return NULL;
    Expr *condition = expr_from_set(assuming->region.holds, isl_set_copy(safe));
    bool is_of_entry = condition && !expr_mentions_any(condition, counters) &&
                       list_count(expr_find(condition, EXPR_LOAD)) == 0;
    return is_of_entry ? condition : NULL;
}

static Stmt *assume_of_innermost(const Assuming *assuming, Stmt *loop)
{
    const List *accesses = model_accesses(assuming->scope, loop);
    Lockstep lockstep = {assuming->scope.model, accesses, final_store(accesses, loop)};
    Expr *condition = lockstep.store ? lockstep_condition(assuming, &lockstep, loop) : NULL;
    if (!condition)
        return loop;
    const char *reason = arena_printf("an iteration needs what an earlier one stored in '%s'",
                                      access_name(lockstep.store));
    list_add(assuming->clauses, clause_new(condition, reason));
    loop = stmt_copy(loop);
    loop->loop.is_lockstep = true;
    return loop;
}

// It goes only through loops and tests, since a clause cannot name a variable of the body.
static Stmt *assume_within(Stmt *stmt, void *context)
{
    Assuming inside = *(const Assuming *)context;
    if (!stmt_has_loops(stmt) || stmt->kind == STMT_WHILE)
        return stmt;
    if (stmt->kind == STMT_FOR && !stmt_has_loops(stmt->loop.body))
        return assume_of_innermost(&inside, stmt);
    FOR_EACH (const Stmt, child, stmt->kind == STMT_BLOCK ? stmt->children : NULL)
        if (child->kind == STMT_DECLARE)
            return stmt;
    if (stmt->kind == STMT_FOR) {
        if (list_count(expr_find(expr_add(stmt->loop.lower, stmt->loop.upper), EXPR_LOAD)) > 0)
            return stmt;
        inside.scope = scope_enter_loop(inside.scope, &stmt->loop);
        inside.counters = list_copy(inside.counters);
        list_add(inside.counters, stmt->loop.counter);
    }
    return stmt_map_parts(stmt, assume_within, &inside);
}

Stmt *model_assume_lockstep(Scope scope, Stmt *tree, List *clauses)
{
    int known = list_count(clauses);
    tree = assume_within(tree, &(Assuming){scope, scope, list_new(), clauses});
    return list_count(clauses) > known ? tree : NULL;
}
