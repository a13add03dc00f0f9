// Drops stores that nothing will read, and whatever only served them.
#include "plan/planner.h"

static bool is_unread(const Stmt *stmt, const List *read)
{
    const Expr *target = stmt->kind == STMT_ASSIGN ? stmt->assign.target : NULL;
    if (!target || target->kind != EXPR_LOAD || target->array->storage == STORAGE_PRIVATE)
        return false;
    return target->array->is_dead_after && !target->array->may_coincide &&
           !list_has(read, target->array);
}

static Stmt *drop_if_empty(Stmt *stmt)
{
    if (stmt->kind == STMT_FOR && stmt_is_empty(stmt->loop.body))
        return NULL;
    if (stmt->kind == STMT_IF && stmt_is_empty(stmt->branch.then) &&
        stmt_is_empty(stmt->branch.otherwise))
        return NULL;
    return stmt;
}

// The variable or private array that a statement does nothing but give a value to, or NULL.
static const void *local_served(const Stmt *stmt)
{
    const Expr *target = stmt_target(stmt);
    if (!target)
        return stmt->kind == STMT_FOR ? NULL : stmt_declared(stmt);
    bool is_local = target->kind == EXPR_VARIABLE || target->array->storage == STORAGE_PRIVATE;
    return is_local && !(stmt->kind == STMT_UPDATE && stmt->update.on_win) ? place_object(target)
                                                                           : NULL;
}

static bool note_needed_place(Expr *expr, void *needed)
{
    if (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_LOAD)
        list_add_once(needed, place_object(expr));
    return true;
}

static bool note_needs(Stmt *stmt, void *needed)
{
    if (!local_served(stmt) || list_has(needed, local_served(stmt)))
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            expr_visit(expr, note_needed_place, needed);
    return true;
}

static Stmt *drop_unneeded(Stmt *stmt, void *needed)
{
    return local_served(stmt) && !list_has(needed, local_served(stmt)) ? NULL : drop_if_empty(stmt);
}

// Whatever the tree assigns but does not declare is taken to be needed.
static Stmt *drop_unused_once(Stmt *tree)
{
    Uses uses = stmt_uses(tree);
    List *needed = list_copy(uses.variables_written);
    list_add_all(needed, uses.arrays_written);
    for (int count = -1; count < list_count(needed);) {
        count = list_count(needed);
        stmt_visit(tree, note_needs, needed);
    }
    return stmt_rewrite(tree, drop_unneeded, needed);
}

Stmt *without_unused_scalars(Stmt *block)
{
    // The second pass takes what only steered the loops and branches that the first emptied.
    return drop_unused_once(drop_unused_once(block));
}

typedef struct {
    const List *read;
    bool has_changed;
} Sweep;

static Stmt *drop_unread_store(Stmt *stmt, void *context)
{
    Sweep *sweep = context;
    if (!is_unread(stmt, sweep->read))
        return drop_if_empty(stmt);
    sweep->has_changed = true;
    return NULL;
}

static Stmt *sweep_launch(Stmt *stmt, void *context)
{
    if (stmt->kind != STMT_LAUNCH)
        return drop_if_empty(stmt);
    Kernel *kernel = arena_copy(stmt->kernel, sizeof(Kernel));
    stmt->kernel = kernel;
    kernel->before = stmt_rewrite(kernel->before, drop_unread_store, context);
    kernel->body = without_unused_scalars(stmt_rewrite(kernel->body, drop_unread_store, context));
    kernel->after = stmt_rewrite(kernel->after, drop_unread_store, context);
    return list_count(stmt_uses(kernel_as_loops(kernel)).arrays_written) > 0 ? stmt : NULL;
}

static Stmt *launch_as_loops(Stmt *stmt, void *context)
{
    (void)context;
    return stmt->kind == STMT_LAUNCH ? kernel_as_loops(stmt->kernel) : stmt;
}

Stmt *host_as_loops(Stmt *host)
{
    return stmt_rewrite(host, launch_as_loops, NULL);
}

Stmt *without_dead_stores(Stmt *host)
{
    Sweep sweep;
    do {
        sweep = (Sweep){stmt_uses(host_as_loops(host)).arrays_read, false};
        host = stmt_rewrite(host, sweep_launch, &sweep);
    } while (sweep.has_changed);
    return host;
}
