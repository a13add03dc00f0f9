// Needs a loop; moves out of it what stays the same, where the host compiler would not.
#include "cpu/loops.h"

List *declared_scalars(Stmt *body)
{
    List *variables = list_new();
    FOR_EACH (const Stmt, declaration, stmt_find(body, STMT_DECLARE))
        list_add(variables, declaration->declare.variable);
    return variables;
}

List *changing_variables(Stmt *body)
{
    List *variables = declared_scalars(body);
    list_add_all(variables, stmt_uses(body).variables_written);
    return variables;
}

typedef struct {
    List *varying;
    List *written; // Arrays
    Expr *has_trips;
    Stmt *block;
} Hoisting;

static Expr *hoisted(Hoisting *hoisting, const char *name, Expr *value)
{
    FOR_EACH (const Stmt, known, hoisting->block->children)
        if (expr_equal(known->declare.value, value))
            return expr_variable(known->declare.variable);
    return stmt_let(hoisting->block, name, value);
}

static Expr *hoist_clamp(Expr *expr, void *context)
{
    Hoisting *hoisting = context;
    bool is_clamp = expr->kind == EXPR_SELECT || expr_is_operation(expr, OP_MINIMUM) ||
                    expr_is_operation(expr, OP_MAXIMUM) || expr_is_operation(expr, OP_REMAINDER) ||
                    expr_is_operation(expr, OP_BIT_AND);
    if (!is_clamp || expr->type != type_index || expr_mentions_any(expr, hoisting->varying) ||
        list_count(expr_find(expr, EXPR_LOAD)) > 0)
        return expr_map(expr, hoist_clamp, hoisting);
    return hoisted(hoisting, "line", expr_without_traps(expr));
}

static Expr *hoist_from_load(Expr *expr, void *hoisting)
{
    return expr->kind == EXPR_LOAD ? expr_map(expr, hoist_clamp, hoisting) : expr;
}

// It stays out of whatever a condition guards.
static Expr *hoist_dear_operation(Expr *expr, void *context)
{
    Hoisting *hoisting = context;
    if (expr->kind == EXPR_SELECT || expr_is_operation(expr, OP_AND) ||
        expr_is_operation(expr, OP_OR))
        return expr;
    expr = expr_map(expr, hoist_dear_operation, hoisting);
    bool is_dear = type_is_float(expr->type) &&
                   (expr->kind == EXPR_MATH || expr_is_operation(expr, OP_DIVIDE));
    if (!is_dear || expr_mentions_any(expr, hoisting->varying) ||
        arrays_may_meet(expr_uses(expr).arrays_read, hoisting->written))
        return expr;
    return hoisted(hoisting, "factor",
                   expr_select(hoisting->has_trips, expr, expr_number(expr->type, 0)));
}

Stmt *loop_hoist_fixed_values(const Loop *loop, Stmt *block)
{
    Hoisting hoisting = {changing_variables(loop->body), stmt_uses(loop->body).arrays_written,
                         expr_less(loop->lower, loop->upper), block};
    list_add(hoisting.varying, loop->counter);
    list_add_all(hoisting.varying, declared_variables(loop->body));
    FOR_EACH (const Stmt, declaration, stmt_find(loop->body, STMT_DECLARE_ARRAY))
        list_add(hoisting.written, declaration->array);
    Stmt *body = stmt_block(NULL);
    FOR_EACH (Stmt, child,
              stmt_children(stmt_rewrite_exprs(loop->body, hoist_from_load, &hoisting)))
        stmt_append(body, stmt_map_exprs(child, hoist_dear_operation, &hoisting));
    return loop_remade(loop, (Range){loop->lower, loop->upper}, body);
}
