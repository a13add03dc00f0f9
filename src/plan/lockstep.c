// Plans loops that work in place and read only what later iterations overwrite. One CPU thread runs
// them in vectors. A GPU sets the new values aside, and stores them in a second kernel.
//
//     for (i) v[i] = v[i] + v[i + 1];    =>    for (i) v_new[i] = v[i] + v[i + 1];
//                                              for (i) v[i] = v_new[i];
#include "plan/planner.h"

#include "model/lockstep.h"
#include "model/schedule.h"

// The loops that can run in lockstep, from this one inwards, and their store; or NULL.
static const Access *find_store(Scope scope, Stmt *loop, List **band)
{
    if (loop->kind != STMT_FOR || loop_is_short(loop))
        return NULL;
    const List *accesses = model_accesses(scope, loop);
    *band = perfect_band(loop);
    FOR_EACH (const Stmt, member, *band)
        if (!loop_has_host_bounds(member))
            return NULL;
    if (list_count(*band) >= MAX_KERNEL_AXES ||
        !band_runs_in_lockstep(scope.model, accesses, *band))
        return NULL;
    const Access *store = list_last(accesses);
    // The host compiler makes a loop that only moves its array into memmove.
    bool only_moves =
        store->stmt->kind == STMT_ASSIGN && store->stmt->assign.value->kind == EXPR_LOAD;
    bool is_plain = host_can_evaluate(expr_new(EXPR_LIST, type_void, store->place->count,
                                               store->place->operands)) &&
                    !expr_mentions_any(store->place, declared_variables(band_body(*band)));
    return is_plain && !only_moves ? store : NULL;
}

static Expr *element_aside(const List *band, const Array *array, const char *suffix,
                           const Type *type)
{
    const char *name = arena_printf("%s_%s", array->name, suffix);
    return band_element(band, array_new_temporary(name, type, list_count(band)));
}

typedef struct {
    const Stmt *from;
    Stmt *to;
} Replacement;

static Stmt *replace_store(Stmt *stmt, void *context)
{
    const Replacement *replacement = context;
    if (stmt == replacement->from)
        return replacement->to;
    if (stmt->kind != STMT_BLOCK)
        return stmt_map_parts(stmt, replace_store, context);
    Stmt *block = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt->children)
        stmt_splice(block, replace_store(child, context));
    return block;
}

static Stmt *with_store_set_aside(const List *band, const Access *store)
{
    const Array *array = store->place->array;
    Expr *aside = element_aside(band, array, "new", store->place->type);
    Stmt *later = stmt_copy(store->stmt), *body = stmt_block(NULL);
    Expr **value = later->kind == STMT_UPDATE ? &later->update.value : &later->assign.value;
    Stmt *now = stmt_block(list_of(stmt_assign(aside, *value)));
    *value = aside;
    if (!list_has(stmt_children(band_body(band)), store->stmt)) {
        Expr *is_new = element_aside(band, array, "is_new", type_integer(1, false));
        Expr *no = expr_number(is_new->type, 0);
        stmt_append(body, stmt_assign(is_new, no));
        stmt_append(now, stmt_assign(is_new, expr_number(is_new->type, 1)));
        later = stmt_if(expr_binary(OP_NOT_EQUAL, is_new, no), stmt_block(list_of(later)), NULL);
    }
    stmt_splice(body, replace_store(band_body(band), &(Replacement){store->stmt, now}));
    Stmt *both = stmt_block(list_of(band_around(band, body)));
    stmt_append(both, stmt_clone(band_around(band, later)));
    FOR_EACH (Stmt, loop, stmt_find(both, STMT_FOR))
        loop->loop.is_lockstep = false;
    return both;
}

static Piece *piece_in_vectors(Stmt *loop)
{
    Stmt *launch = launch_in_one_thread(loop);
    launch->kernel->shape = SHAPE_GENERAL;
    return piece_on_host(loop, stmt_block(list_of(launch)));
}

List *plan_lockstep(Planner *planner, Scope scope, Stmt *loop)
{
    List *band = NULL;
    const Access *store = planner_allows(planner, "lockstep") && !planner->is_rescheduled
                              ? find_store(scope, loop, &band)
                              : NULL;
    if (!store)
        return NULL;
    List *pieces = planner->is_gpu || planner->is_for_ranks
                       ? plan_block(planner, scope, stmt_clone(with_store_set_aside(band, store)))
                       : list_of(piece_in_vectors(loop));
    FOR_EACH (Kernel, kernel, pieces_kernels(pieces))
        kernel->optimisation = "lockstep";
    return pieces;
}

bool has_steps_in_lockstep(const Planner *planner, Scope scope, Stmt *loop)
{
    if (!planner_allows(planner, "lockstep") || planner->is_rescheduled || loop_depth(loop) != 2)
        return false;
    scope = scope_enter_loop(scope, &loop->loop);
    const List *inner = stmt_find(loop->loop.body, STMT_FOR);
    List *band = NULL;
    return list_count(inner) == 1 && find_store(scope, list_at(inner, 0), &band) &&
           !piece_from_nest(planner, scope, list_at(inner, 0));
}
