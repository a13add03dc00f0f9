// Passes values along straight-line code: from a store to later loads, and from a scalar's
// definition to its uses.
#include "plan/planner.h"

#include "ir/polynomial.h"

enum {
    LARGEST_INLINED = 40
};

static bool touches(const List *arrays, const Array *array)
{
    return arrays_may_meet(arrays, list_of(array));
}

typedef struct {
    Expr *place, *value;
    int count;
} Forwarding;

static Expr *forward_load(Expr *expr, void *context)
{
    Forwarding *forwarding = context;
    if (!expr_equal(expr, forwarding->place))
        return expr;
    forwarding->count++;
    return forwarding->value;
}

// A plain store reads before it writes; anything larger that writes the array is left alone.
static Stmt *forward_into(Stmt *stmt, Forwarding *forwarding)
{
    if (stmt->kind == STMT_UPDATE && !stmt->update.on_win &&
        expr_equal(stmt->update.target, forwarding->place))
        stmt = update_spelled_out(stmt);
    if (!touches(stmt_uses(stmt).arrays_written, forwarding->place->array))
        return stmt_rewrite_exprs(stmt, forward_load, forwarding);
    if (stmt->kind != STMT_ASSIGN && (stmt->kind != STMT_UPDATE || stmt->update.on_win))
        return stmt;
    stmt = stmt_copy(stmt);
    Expr **value = stmt->kind == STMT_ASSIGN ? &stmt->assign.value : &stmt->update.value;
    *value = expr_rewrite(*value, forward_load, forwarding);
    return stmt;
}

static bool is_plainly_read(const List *children, int first, const Expr *place)
{
    for (int index = first; index < list_count(children); index++) {
        Stmt *child = list_at(children, index);
        FOR_EACH (const Expr, load, stmt_find_exprs(child, EXPR_LOAD))
            if (child->kind == STMT_DECLARE && expr_equal(load, place))
                return true;
    }
    return false;
}

// Updates that follow each other may be part of a reduction, and must stay updates.
static bool is_forwardable(const List *children, int at, const List *written)
{
    const Stmt *store = list_at(children, at);
    Expr *place = stmt_target(store);
    if (!place || place->kind != EXPR_LOAD || list_count(expr_find(place, EXPR_LOAD)) > 1 ||
        expr_mentions_any(place, written))
        return false;
    return store->kind == STMT_ASSIGN ||
           (!store->update.on_win && is_plainly_read(children, at + 1, place));
}

static bool are_other_elements(const Expr *first, const Expr *second)
{
    for (int dimension = 0; first->array == second->array && dimension < first->count;
         dimension++) {
        int64_t difference;
        if (expr_constant_difference(first->operands[dimension], second->operands[dimension],
                                     &difference) &&
            difference != 0)
            return true;
    }
    return false;
}

static bool may_overwrite(Stmt *stmt, const Expr *place)
{
    const Expr *target = stmt_target(stmt);
    return touches(stmt_uses(stmt).arrays_written, place->array) &&
           !(target && target->kind == EXPR_LOAD && are_other_elements(target, place));
}

// Gives the children with the store at this place forwarded, or the same list if nothing gains.
static List *forward_one(List *children, int at)
{
    Stmt *store = list_at(children, at);
    store = store->kind == STMT_UPDATE ? update_spelled_out(store) : stmt_copy(store);
    Expr *place = store->assign.target;
    Variable *kept = variable_new(arena_printf("%s_value", place->array->name), place->type);
    Forwarding forwarding = {place, expr_variable(kept), 0};
    List *result = list_copy(children);
    bool is_read = false, is_dead = false;
    for (int index = at + 1; index < list_count(result); index++) {
        Stmt *next = forward_into(list_at(result, index), &forwarding);
        result->pdata[index] = next;
        Uses uses = stmt_uses(next);
        is_read |=
            touches(uses.arrays_read, place->array) || list_count(stmt_find(next, STMT_BREAK)) > 0;
        is_dead = !is_read && next->kind == STMT_ASSIGN && expr_equal(next->assign.target, place);
        if (may_overwrite(next, place))
            break;
    }
    if (forwarding.count == 0 && !is_dead)
        return children;
    Stmt *declaration = stmt_declare(kept, store->assign.value);
    declaration->origin = store->origin;
    result->pdata[at] = declaration;
    store->assign.value = forwarding.value;
    if (!is_dead)
        g_ptr_array_insert(result, at + 1, store);
    return result;
}

Stmt *forward_stores(Stmt *block)
{
    const List *written = stmt_assigned(block);
    List *children = stmt_children(block);
    for (int at = 0; at < list_count(children); at++) {
        if (!is_forwardable(children, at, written))
            continue;
        int count = list_count(children);
        children = forward_one(children, at);
        at += list_count(children) - count;
    }
    return stmt_block(list_copy(children));
}

// Whether the statements touch the array again, and only at this place.
static bool only_revisit(Stmt *rest, const Expr *place)
{
    bool revisits = false;
    FOR_EACH (const Expr, load, stmt_find_exprs(rest, EXPR_LOAD)) {
        if (!touches(list_of(load->array), place->array) || are_other_elements(load, place))
            continue;
        if (!expr_equal(load, place))
            return false;
        revisits = true;
    }
    return revisits && list_count(stmt_find(rest, STMT_BREAK)) == 0;
}

static Stmt *keep_in_scalar(Stmt *block, void *context)
{
    (void)context;
    if (block->kind != STMT_BLOCK)
        return block;
    List *children = list_copy(block->children);
    for (int at = 0; at < list_count(children); at++) {
        Stmt *store = list_at(children, at);
        if (store->kind != STMT_ASSIGN || !is_forwardable(children, at, stmt_assigned(block)))
            continue;
        Stmt *rest = stmt_block(list_copy(children));
        g_ptr_array_remove_range(rest->children, 0, (guint)at + 1);
        Expr *place = store->assign.target;
        if (!only_revisit(rest, place))
            continue;
        Variable *kept = variable_new(arena_printf("%s_value", place->array->name), place->type);
        g_ptr_array_set_size(children, at);
        list_add(children, stmt_declare(kept, store->assign.value));
        list_add_all(children, stmt_replace_expr(rest, place, expr_variable(kept))->children);
        store = stmt_copy(store);
        store->assign.value = expr_variable(kept);
        list_add(children, store);
    }
    return stmt_block(children);
}

Stmt *keep_in_scalars(Stmt *tree)
{
    return stmt_rewrite(tree, keep_in_scalar, NULL);
}

static bool can_inline(const Stmt *declaration, const List *written)
{
    if (declaration->kind != STMT_DECLARE || !declaration->declare.value ||
        list_has(written, declaration->declare.variable))
        return false;
    Expr *value = declaration->declare.value;

    FOR_EACH (const Array, array, expr_uses(value).arrays_read)
        if (list_has(written, array) || array->may_coincide)
            return false;
    return !expr_size_exceeds(value, LARGEST_INLINED) && !expr_mentions_any(value, written);
}

Stmt *inline_block_scalars(Stmt *block)
{
    List *changing = stmt_assigned(block);
    GHashTable *values = table_new();
    Stmt *result = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(block)) {
        if (g_hash_table_size(values) > 0)
            child = stmt_substitute(child, values);
        if (can_inline(child, changing))
            g_hash_table_insert(values, child->declare.variable, child->declare.value);
        else
            stmt_append(result, child);
    }
    return result;
}

static Stmt *inline_around_loops(Stmt *stmt, void *has_changed)
{
    if (stmt->kind != STMT_BLOCK || !stmt_has_loops(stmt))
        return stmt;
    Stmt *inlined = inline_block_scalars(stmt);
    *(bool *)has_changed |= list_count(inlined->children) < list_count(stmt->children);
    return inlined;
}

Stmt *inline_scalars(Stmt *tree)
{
    bool has_changed = false;
    Stmt *inlined = stmt_rewrite(tree, inline_around_loops, &has_changed);
    return has_changed ? inlined : tree;
}
