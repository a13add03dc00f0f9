// Needs a loop that the plan found independent or reorderable; gives it with accumulators.
//
//     for (k) y[i] += f(k);    =>    part = 0; for (k) part += f(k); if (part != 0) y[i] += part;
#include "gpu/partials.h"

#include "gpu/access.h"

enum {
    MAX_PARTIALS = 16
};

typedef struct {
    Partials *partials;
    List *inner, *written; // The loop's own variables, and the outer arrays that it writes
    bool has_failed;
} Search;

static Expr *accumulator_for(Partials *partials, Expr *target, Operator op)
{
    for (int index = 0; index < list_count(partials->targets); index++) {
        const Accumulator *known = list_at(partials->accumulators, index);
        if (expr_equal(list_at(partials->targets, index), target) && known->op == op)
            return expr_variable(known->total);
    }
    const char *name = target->kind == EXPR_LOAD ? target->array->name : target->variable->name;
    Expr *identity = operator_identity(op, target->type);
    Accumulator accumulator = {variable_new(arena_printf("%s_part", name), target->type), identity,
                               identity, op, variable_new("other", target->type)};
    list_add(partials->targets, target);
    list_add(partials->accumulators, arena_copy(&accumulator, sizeof accumulator));
    return expr_variable(accumulator.total);
}

static Stmt *update_partial(Stmt *stmt, void *context)
{
    Search *search = context;
    if (stmt->kind != STMT_UPDATE)
        return stmt;
    Update *update = &stmt->update;
    if (expr_mentions_any(update->target, search->inner) ||
        (update->target->kind == EXPR_LOAD && !list_has(search->written, update->target->array)))
        return stmt;
    search->has_failed |= update->on_win || update->is_ordered;
    update->target = accumulator_for(search->partials, update->target, update->op);
    return stmt;
}

bool changes_own_state(Stmt *stmt)
{
    Uses uses = stmt_uses(stmt);
    FOR_EACH (const Array, array, uses.arrays_written)
        if (!is_global(array))
            return true;
    return list_count(uses.variables_written) > 0;
}

Partials *partials_of(Stmt *loop)
{
    if (loop->kind != STMT_FOR || (!loop->loop.is_independent && !loop->loop.is_reorderable))
        return NULL;
    Partials *partials = arena_copy(&(Partials){list_new(), list_new(), loop}, sizeof(Partials));
    Search search = {partials, declared_variables(loop), stmt_uses(loop).arrays_written, false};
    if (!loop->loop.is_independent)
        partials->loop = stmt_rewrite(loop, update_partial, &search);
    Stmt *closed = stmt_block(NULL);
    FOR_EACH (const Accumulator, accumulator, partials->accumulators)
        stmt_append(closed, stmt_declare(accumulator->total, NULL));
    stmt_append(closed, partials->loop);
    bool is_shareable = !search.has_failed && !changes_own_state(closed) &&
                        list_count(partials->targets) <= MAX_PARTIALS;
    return is_shareable ? partials : NULL;
}

Stmt *partials_apply(const Partials *partials, int index, Expr *total)
{
    const Accumulator *accumulator = list_at(partials->accumulators, index);
    Expr *target = list_at(partials->targets, index);
    Stmt *update = stmt_update(target, accumulator->op, total);
    if (target->kind == EXPR_VARIABLE)
        return update;
    return stmt_if(expr_binary(OP_NOT_EQUAL, total, accumulator->identity), update, NULL);
}

Stmt *partials_apply_all(const Partials *partials)
{
    Stmt *block = stmt_block(NULL);
    for (int index = 0; index < list_count(partials->targets); index++) {
        const Accumulator *accumulator = list_at(partials->accumulators, index);
        stmt_append(block, partials_apply(partials, index, expr_variable(accumulator->total)));
    }
    return block;
}

Kernel *kernel_with_row_sums(const Kernel *kernel)
{
    if (list_count(kernel->axes) != 2 || list_count(kernel->sum_axes) > 0)
        return NULL;
    const Axis *last = list_last(kernel->axes);
    Stmt *loop = stmt_for(last->counter, last->lower, last->upper, kernel->body);
    loop->loop.is_reorderable = true;
    const Partials *partials = partials_of(loop);
    if (!partials || list_count(partials->targets) == 0)
        return NULL;
    Kernel *copy = arena_copy(kernel, sizeof *kernel);
    copy->axes = list_of(list_at(kernel->axes, 0));
    copy->sum_axes = list_of(last);
    copy->body = partials->loop->loop.body;
    copy->after = partials_apply_all(partials);
    copy->accumulators = partials->accumulators;
    copy->combine = NULL;
    return copy;
}

Kernel *kernel_with_sparse_sum(const Kernel *kernel)
{
    if (list_count(kernel->sum_axes) > 0)
        return NULL;
    Kernel *copy = arena_copy(kernel, sizeof *kernel);
    copy->before = stmt_block(NULL);
    copy->after = stmt_block(NULL);
    Partials *partials = NULL;
    FOR_EACH (Stmt, child, stmt_children(kernel->body)) {
        if (!stmt_has_loops(child)) {
            stmt_append(partials ? copy->after : copy->before, child);
            continue;
        }
        if (partials || !(partials = partials_of(child)))
            return NULL;
        stmt_splice(copy->after, partials_apply_all(partials));
    }
    if (!partials || list_count(partials->targets) == 0)
        return NULL;
    const Loop *loop = &partials->loop->loop;
    Expr *length = expr_subtract(loop->upper, loop->lower);
    if (!has_loads(length) && !expr_mentions_any(length, declared_variables(copy->before)))
        return NULL;
    Axis axis = {loop->counter, loop->lower, loop->upper, loop->lower, loop->upper, NULL, NULL};
    copy->sum_axes = list_of(arena_copy(&axis, sizeof axis));
    copy->body = loop->body;
    copy->accumulators = partials->accumulators;
    copy->combine = NULL;
    return copy;
}
