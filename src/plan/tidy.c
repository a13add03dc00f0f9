// Gives a tree the form that the rest of the plan expects: flat blocks without requirements,
// conditions moved into loop bounds, and one store after a branch whose arms both make it.
#include "plan/planner.h"

#include "model/bounds.h"

// The two parts of a && b, a ? b : false, !(a || b), max(a, b) < c and their like.
static bool split_conjunction(Expr *condition, Expr *parts[2])
{
    Expr **operands = condition->operands;
    bool is_both = expr_is_operation(condition, OP_AND) ||
                   (condition->kind == EXPR_SELECT && expr_is_integer(operands[2], 0));
    bool is_neither = expr_is_operation(condition, OP_NOT) && expr_is_operation(operands[0], OP_OR);
    bool is_below =
        expr_is_operation(condition, OP_LESS) || expr_is_operation(condition, OP_LESS_EQUAL);
    bool is_above =
        expr_is_operation(condition, OP_GREATER) || expr_is_operation(condition, OP_GREATER_EQUAL);
    bool is_extreme = (is_below || is_above) && operands[0]->type == type_index &&
                      expr_is_operation(operands[0], is_below ? OP_MAXIMUM : OP_MINIMUM);
    for (int side = 0; side < 2; side++) {
        if (is_both)
            parts[side] = operands[side];
        else if (is_neither)
            parts[side] = expr_not(operands[0]->operands[side]);
        else if (is_extreme)
            parts[side] = expr_binary(condition->op, operands[0]->operands[side], operands[1]);
    }
    return is_both || is_neither || is_extreme;
}

// `if (inside) { ... }` as a loop's whole body is a bound in disguise. Each operand of && is tried.
static Stmt *absorb_condition(Scope scope, Stmt *loop, const List *inner, Expr *condition,
                              Expr **rest)
{
    Expr *parts[2];
    if (split_conjunction(condition, parts)) {
        loop = absorb_condition(scope, loop, inner, parts[0], rest);
        return absorb_condition(scope, loop, inner, parts[1], rest);
    }
    Stmt *tight = NULL;
    if (expr_mentions(condition, loop->loop.counter) && !expr_mentions_any(condition, inner) &&
        host_can_evaluate(condition) && loop_has_host_bounds(loop))
        tight = model_tighten_loop(scope, loop, condition, loop->loop.body);
    if (!tight)
        *rest = expr_and(*rest, condition);
    return tight ? tight : loop;
}

// The `if` may stand inside further loops. What it says of their counters stays there.
static Stmt *tighten(Scope scope, Stmt *loop)
{
    List *inner = perfect_band(loop);
    const Stmt *branch = stmt_only_child(band_body(inner));
    if (!branch || branch->kind != STMT_IF || branch->branch.otherwise)
        return loop;
    if (expr_mentions_any(branch->branch.condition, stmt_uses(loop).variables_written))
        return loop;
    Expr *rest = expr_bool(true);
    g_ptr_array_remove_index(inner, 0);
    Stmt *tight =
        absorb_condition(scope, loop, band_counters(inner), branch->branch.condition, &rest);
    if (tight != loop)
        tight->loop.body = flat_block(band_around(inner, stmt_if(rest, branch->branch.then, NULL)));
    return tight;
}

// The element that a block's last statement assigns, if only what is outside the block picks it.
static Expr *final_store(Stmt *block)
{
    const Stmt *last = list_count(block->children) > 0 ? list_last(block->children) : NULL;
    Expr *target = last && last->kind == STMT_ASSIGN ? last->assign.target : NULL;
    if (!target || target->kind != EXPR_LOAD || list_count(expr_find(target, EXPR_LOAD)) > 1 ||
        list_count(stmt_find(block, STMT_BREAK)) > 0 || stmt_has_loops(block))
        return NULL;
    FOR_EACH (const Stmt, child, block->children)
        if (child->kind == STMT_DECLARE && expr_mentions(target, child->declare.variable))
            return NULL;
    return target;
}

static void redirect_final_store(Stmt *block, Expr *chosen)
{
    Stmt *last = stmt_copy(list_last(block->children));
    last->assign.target = chosen;
    block->children->pdata[block->children->len - 1] = last;
}

// When data picks the branch but both store to one element, that store surely happens.
static Stmt *sink_common_store(Stmt *branch)
{
    Expr *target = final_store(branch->branch.then);
    if (!target || host_can_evaluate(branch->branch.condition) ||
        !expr_equal(target, final_store(branch->branch.otherwise)))
        return branch;
    Variable *chosen = variable_new(arena_printf("%s_value", target->array->name), target->type);
    Stmt *store = stmt_copy(list_last(branch->branch.then->children));
    store->assign.value = expr_variable(chosen);
    redirect_final_store(branch->branch.then, store->assign.value);
    redirect_final_store(branch->branch.otherwise, store->assign.value);
    Stmt *block = stmt_block(list_of(stmt_declare(chosen, NULL)));
    stmt_append(block, branch);
    stmt_append(block, store);
    return block;
}

static Expr *without_traps(Expr *expr, void *context)
{
    (void)context;
    return expr_without_traps(expr);
}

static Stmt *own_exprs_without_traps(Stmt *stmt, void *context)
{
    return stmt_map_exprs(stmt, without_traps, context);
}

Stmt *stmt_without_traps(Stmt *tree)
{
    return stmt_rewrite(tree, own_exprs_without_traps, NULL);
}

static Stmt *tidy_stmt(Stmt *stmt, void *scope)
{
    if (stmt->kind == STMT_REQUIRE)
        return NULL;
    if (stmt->kind == STMT_BLOCK)
        return flat_block(stmt);
    if (stmt->kind == STMT_FOR) {
        stmt->loop.body = flat_block(stmt->loop.body);
        return stmt_is_empty(stmt->loop.body) ? NULL : tighten(*(Scope *)scope, stmt);
    }
    // Each part of a shared search has winners of its own, which the source may pass over.
    if (stmt->kind == STMT_UPDATE && stmt->update.on_win)
        stmt->update.on_win = stmt_without_traps(stmt->update.on_win);
    if (stmt->kind != STMT_IF)
        return stmt;
    stmt->branch.then = flat_block(stmt->branch.then);
    if (!stmt_is_empty(stmt->branch.otherwise)) {
        stmt->branch.otherwise = flat_block(stmt->branch.otherwise);
        return sink_common_store(stmt);
    }
    stmt->branch.otherwise = NULL;
    return stmt_is_empty(stmt->branch.then) ? NULL : stmt;
}

Stmt *tidy_body(Scope scope, Stmt *body)
{
    return flat_block(stmt_rewrite(body, tidy_stmt, &scope));
}
