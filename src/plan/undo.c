// Needs a region whose one nest marks the steps that the source would not have got past; gives a
// body that saves what the nest may write, and puts it back if there is a mark. A cell then tells
// the runtime to run the original.
#include "plan/planner.h"

#include "model/footprint.h"

// Past a mark the data may be anything, so they must not decide how far the nest goes or make it
// trap. Subscripts in variables are the guard's to bound.
static bool can_run_on(Stmt *nest)
{
    FOR_EACH (const Stmt, loop, stmt_find(nest, STMT_FOR)) {
        Expr *bounds = expr_less(loop->loop.lower, loop->loop.upper);
        if (!host_can_evaluate(bounds))
            return false;
        FOR_EACH (const Stmt, local, stmt_find(nest, STMT_DECLARE))
            if (expr_mentions(bounds, local->declare.variable))
                return false;
        if (expr_mentions_any(bounds, stmt_assigned(nest)))
            return false;
    }
    FOR_EACH (Expr, operation, stmt_find_exprs(nest, EXPR_BINARY))
        if (expr_without_traps(operation) != operation)
            return false;
    FOR_EACH (Expr, load, stmt_find_exprs(nest, EXPR_LOAD))
        if (list_count(expr_find(load, EXPR_LOAD)) > 1 || load->array->storage == STORAGE_PRIVATE)
            return false;
    return list_count(stmt_find(nest, STMT_WHILE)) == 0;
}

static Expr *add_veto(Region *region)
{
    Capture capture = {.variable = variable_new("leaves_early", type_int),
                       .text = "",
                       .is_written = true,
                       .veto = OP_BIT_OR};
    list_add(region->captures, arena_copy(&capture, sizeof capture));
    Array *cell = array_new_local(capture.variable->name, type_int, STORAGE_USER, 0, NULL);
    cell->variable = capture.variable;
    cell->veto = capture.veto;
    cell->starts_undefined = true;
    return expr_load(cell, NULL);
}

static Stmt *for_each_step(const Stmt *nest, Stmt *body)
{
    return stmt_clone(stmt_for(nest->loop.counter, nest->loop.lower, nest->loop.upper,
                               stmt_block(list_of(body))));
}

// Adds the copying of one array's elements to `save`, and the way back to `restore`.
static bool add_copies(List *loops, Array *array, Expr *has_left, Stmt *save, Stmt *restore)
{
    if (!loops)
        return false;
    Array *copy =
        array_new_temporary(arena_printf("%s_before", array->name), array->element, array->rank);
    Expr *element = band_element(loops, array), *saved = band_element(loops, copy);
    stmt_append(save, stmt_clone(band_around(loops, stmt_assign(saved, element))));
    // One test for each row costs next to nothing where there is no mark.
    const List *outer = array->rank > 0 ? list_of(g_ptr_array_steal_index(loops, 0)) : NULL;
    Stmt *back = stmt_block(list_of(band_around(loops, stmt_assign(element, saved))));
    stmt_append(restore, band_around(outer, stmt_if(has_left, back, NULL)));
    return true;
}

Stmt *with_undo(Scope scope, Region *region, Stmt *body)
{
    Stmt *nest = only_nest(body);
    if (!nest || loop_depth(nest) != 3 || !can_run_on(nest))
        return NULL;
    Expr *veto = add_veto(region), *zero = expr_integer(type_int, 0);
    Expr *step = expr_variable(nest->loop.counter), *mark = expr_load(region->exits, &step);
    Stmt *save = stmt_block(list_of(for_each_step(nest, stmt_assign(mark, zero))));
    Stmt *restore = stmt_block(list_of(stmt_assign(veto, zero)));
    stmt_append(restore, for_each_step(nest, stmt_update(veto, OP_BIT_OR, mark)));
    Uses uses = stmt_uses(body);
    const List *accesses = model_accesses(scope, body);
    FOR_EACH (Array, array, uses.arrays_read)
        array->is_read_ahead |= array->storage == STORAGE_USER && !array->variable;
    FOR_EACH (Array, array, uses.arrays_written) {
        if (array->storage != STORAGE_USER || array->variable)
            continue;
        array->is_read_ahead = true;
        if (!array->starts_undefined &&
            !add_copies(model_loops_over_writes(scope, accesses, array), array,
                        expr_binary(OP_NOT_EQUAL, veto, zero), save, restore))
            return NULL;
    }
    stmt_splice(save, body);
    stmt_splice(save, restore);
    return save;
}

bool plan_repays_undo(const Plan *plan)
{
    FOR_EACH (const Kernel, kernel, plan->kernels)
        if (kernel->shape == SHAPE_CONTRACT && kernel->optimisation)
            return true;
    return false;
}
