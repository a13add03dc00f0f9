// Builds statements; see stmt.h.
#include "ir/stmt.h"

Stmt *stmt_new(StmtKind kind)
{
    Stmt *stmt = ARENA_NEW(Stmt);
    stmt->kind = kind;
    return stmt;
}

Stmt *stmt_copy(const Stmt *stmt)
{
    return arena_copy(stmt, sizeof *stmt);
}

Stmt *stmt_block(List *children)
{
    Stmt *block = stmt_new(STMT_BLOCK);
    block->children = children ? children : list_new();
    return block;
}

void stmt_append(Stmt *block, Stmt *child)
{
    g_assert(block->kind == STMT_BLOCK);
    if (child && !(child->kind == STMT_BLOCK && list_count(child->children) == 0))
        list_add(block->children, child);
}

void stmt_splice(Stmt *block, Stmt *children)
{
    FOR_EACH (Stmt, child, stmt_children(children))
        stmt_append(block, child);
}

List *stmt_children(const Stmt *stmt)
{
    if (!stmt)
        return list_new();
    return stmt->kind == STMT_BLOCK ? stmt->children : list_of(stmt);
}

Stmt *stmt_only_child(const Stmt *stmt)
{
    const List *children = stmt_children(stmt);
    return list_count(children) == 1 ? list_at(children, 0) : NULL;
}

bool stmt_is_empty(const Stmt *stmt)
{
    if (!stmt)
        return true;
    if (stmt->kind != STMT_BLOCK)
        return false;
    FOR_EACH (const Stmt, child, stmt->children)
        if (!stmt_is_empty(child))
            return false;
    return true;
}

Stmt *stmt_declare(Variable *variable, Expr *value)
{
    Stmt *stmt = stmt_new(STMT_DECLARE);
    stmt->declare.variable = variable;
    stmt->declare.value = value;
    return stmt;
}

Stmt *stmt_declare_array(Array *array)
{
    Stmt *stmt = stmt_new(STMT_DECLARE_ARRAY);
    stmt->array = array;
    return stmt;
}

Stmt *stmt_assign(Expr *target, Expr *value)
{
    Stmt *stmt = stmt_new(STMT_ASSIGN);
    stmt->assign.target = target;
    stmt->assign.value = value;
    return stmt;
}

Stmt *stmt_update(Expr *target, Operator op, Expr *value)
{
    Stmt *stmt = stmt_new(STMT_UPDATE);
    stmt->update = (Update){.target = target, .op = op, .value = value};
    return stmt;
}

Stmt *stmt_if(Expr *condition, Stmt *then, Stmt *otherwise)
{
    if (condition->kind == EXPR_INTEGER) {
        Stmt *taken = condition->integer ? then : otherwise;
        return taken ? taken : stmt_block(NULL);
    }
    Stmt *stmt = stmt_new(STMT_IF);
    stmt->branch.condition = condition;
    stmt->branch.then = then;
    stmt->branch.otherwise = otherwise;
    return stmt;
}

Stmt *stmt_for(Variable *counter, Expr *lower, Expr *upper, Stmt *body)
{
    return stmt_for_step(counter, lower, upper, expr_integer(counter->type, 1), body);
}

Stmt *stmt_for_step(Variable *counter, Expr *lower, Expr *upper, Expr *step, Stmt *body)
{
    Stmt *stmt = stmt_new(STMT_FOR);
    stmt->loop =
        (Loop){.counter = counter, .lower = lower, .upper = upper, .step = step, .body = body};
    return stmt;
}

Stmt *stmt_while(Expr *condition, Stmt *body)
{
    Stmt *stmt = stmt_new(STMT_WHILE);
    stmt->repeat.condition = condition;
    stmt->repeat.body = body;
    return stmt;
}

Stmt *stmt_evaluate(Expr *expr)
{
    Stmt *stmt = stmt_new(STMT_EVALUATE);
    stmt->expr = expr;
    return stmt;
}

Stmt *stmt_comment(const char *text)
{
    Stmt *stmt = stmt_new(STMT_COMMENT);
    stmt->text = text;
    return stmt;
}

Expr *stmt_let(Stmt *block, const char *name, Expr *value)
{
    Variable *variable = variable_new(name, value->type);
    stmt_append(block, stmt_declare(variable, value));
    return expr_variable(variable);
}

void *stmt_declared(const Stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE)
        return stmt->declare.variable;
    if (stmt->kind == STMT_DECLARE_ARRAY)
        return stmt->array;
    return stmt->kind == STMT_FOR ? stmt->loop.counter : NULL;
}

Expr *stmt_target(const Stmt *stmt)
{
    if (stmt->kind == STMT_ASSIGN)
        return stmt->assign.target;
    return stmt->kind == STMT_UPDATE ? stmt->update.target : NULL;
}

Stmt *update_spelled_out(const Stmt *stmt)
{
    const Update *update = &stmt->update;
    Expr *value = update->value;
    Stmt *store = stmt_assign(
        update->target, update->on_win ? value : expr_binary(update->op, update->target, value));
    store->origin = stmt->origin;
    if (!update->on_win)
        return store;
    Operator strictly = update->op == OP_MINIMUM ? OP_LESS : OP_GREATER;
    Operator loosely = update->op == OP_MINIMUM ? OP_LESS_EQUAL : OP_GREATER_EQUAL;
    Stmt *won = stmt_block(list_of(store));
    stmt_splice(won, update->on_win);
    return stmt_if(expr_binary(update->wins_ties ? loosely : strictly, value, update->target), won,
                   NULL);
}
