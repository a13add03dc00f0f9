// Recognises a contraction: a sum whose term is built from operands that each miss one of two axes.
//
//     total += alpha * a[i][k] * b[k][j]      row operand: alpha * a[i][k]; column operand: b[k][j]
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/dependence.h"

enum {
    NARROWEST_SIDE = 4,
    MOST_OPERANDS = 4
};

typedef struct {
    Contraction contraction;
    List *counters; // Of every axis
    bool has_failed;
} Match;

static Expr *name_operand(List *operands, Expr *value)
{
    FOR_EACH (const Operand, operand, operands)
        if (expr_equal(operand->value, value))
            return expr_variable(operand->name);
    const List *loads = expr_find(value, EXPR_LOAD);
    const char *array = list_count(loads) ? ((const Expr *)list_at(loads, 0))->array->name : "term";
    Operand operand = {variable_new(arena_printf("%s_value", array), value->type), value};
    list_add(operands, arena_copy(&operand, sizeof operand));
    return expr_variable(operand.name);
}

// Operands are computed ahead for every point, so none may be a load that a condition protects.
static bool guards_a_load(Expr *expr)
{
    bool is_logic = expr->kind == EXPR_BINARY && (expr->op == OP_AND || expr->op == OP_OR);
    const List *tested = expr->count > 0 ? expr_find(expr->operands[0], EXPR_LOAD) : NULL;
    for (int index = 1; index < expr->count && (is_logic || expr->kind == EXPR_SELECT); index++) {
        if (expr_without_traps(expr->operands[index]) != expr->operands[index])
            return true;
        FOR_EACH (const Expr, load, expr_find(expr->operands[index], EXPR_LOAD))
            if (!exprs_have(tested, load))
                return true;
    }
    return false;
}

// -(a * b) is (-a) * b exactly, and the latter costs nothing in the inner loop.
static Expr *push_negation(Expr *expr)
{
    Expr *product = expr->kind == EXPR_UNARY && expr->op == OP_NEGATE ? expr->operands[0] : NULL;
    if (!product || product->kind != EXPR_BINARY || product->op != OP_MULTIPLY ||
        !type_is_float(product->type))
        return expr;
    return expr_multiply(expr_unary(OP_NEGATE, product->operands[0]), product->operands[1]);
}

static Expr *extract_operands(Expr *expr, void *context)
{
    Match *match = context;
    Contraction *contraction = &match->contraction;
    bool has_row = expr_mentions(expr, contraction->row->counter);
    bool has_column = expr_mentions(expr, contraction->column->counter);
    if (host_can_evaluate(expr) && !expr_mentions_any(expr, match->counters))
        return expr;
    if (!has_row || !has_column)
        return name_operand(has_column ? contraction->column_operands : contraction->row_operands,
                            expr);
    // A tile's unused lanes hold anything, so the term must not trap.
    bool divides = expr->kind == EXPR_BINARY && type_is_integral(expr->type) &&
                   (expr->op == OP_DIVIDE || expr->op == OP_REMAINDER) &&
                   expr->operands[1]->kind != EXPR_INTEGER;
    match->has_failed |= expr->kind == EXPR_LOAD || divides || guards_a_load(expr);
    return match->has_failed ? expr : expr_map(push_negation(expr), extract_operands, context);
}

static bool loads_along(const List *operands, const Axis *axis)
{
    int64_t extent;
    if (expr_constant_difference(axis->hull_upper, axis->hull_lower, &extent) &&
        extent < NARROWEST_SIDE)
        return false;
    bool is_found = false;
    FOR_EACH (const Operand, operand, operands)
        is_found |=
            expr_mentions(operand->value, axis->counter) && !host_can_evaluate(operand->value);
    return is_found && list_count(operands) <= MOST_OPERANDS;
}

static Contraction *match_axes(const Kernel *kernel, Expr *term, Axis *row, Axis *column)
{
    Match match = {{row, column, list_new(), list_new(), NULL}, list_new(), false};
    FOR_EACH (const Axis, axis, kernel_all_axes(kernel))
        list_add(match.counters, axis->counter);
    match.contraction.term = extract_operands(term, &match);
    if (match.has_failed || !loads_along(match.contraction.row_operands, row) ||
        !loads_along(match.contraction.column_operands, column))
        return NULL;
    return arena_copy(&match.contraction, sizeof(Contraction));
}

// The body as one update, with its scalars and those of `before` folded in; or NULL.
static Stmt *single_update(const Kernel *kernel)
{
    Stmt *body = inline_block_scalars(kernel->body), *merged = NULL;
    FOR_EACH (const Stmt, child, body->children) {
        if (child->kind != STMT_UPDATE || child->update.target->kind != EXPR_VARIABLE ||
            child->update.on_win || (merged && kernel->is_ordered))
            return NULL;
        if (merged)
            merged->update.value =
                expr_binary(child->update.op, merged->update.value, child->update.value);
        else
            merged = stmt_copy(child);
    }
    if (!merged)
        return NULL;
    FOR_EACH (const Stmt, child, kernel->before->children)
        if (stmt_declared(child) &&
            (expr_mentions(merged->update.value, stmt_declared(child)) ||
             list_has(expr_uses(merged->update.value).arrays_read, stmt_declared(child))))
            return NULL;
    return merged;
}

// The scope holds the axes fixed, so this looks at one point; other points share no written
// element.
static bool reads_own_writes(Scope scope, const Kernel *kernel)
{
    const List *reads = model_accesses(scope, axes_as_loops(kernel->sum_axes, kernel->body));
    FOR_EACH (const Access, write, model_accesses(scope, kernel_point(kernel)))
        FOR_EACH (const Access, read, write->writes ? reads : NULL)
            if (accesses_conflict(scope.model, write, read) &&
                accesses_meet(scope.model, write, read, NULL, NULL))
                return true;
    return false;
}

bool kernel_match_contraction(Scope scope, Kernel *kernel)
{
    if (list_count(kernel->axes) < 2 || list_count(kernel->accumulators) != 1 ||
        list_count(kernel->scattered) > 0)
        return false;
    Stmt *update = single_update(kernel);
    Contraction *found = NULL;
    for (int column = list_count(kernel->axes) - 1; update && !found && column > 0; column--)
        for (int row = column - 1; !found && row >= 0; row--)
            found = match_axes(kernel, update->update.value, list_at(kernel->axes, row),
                               list_at(kernel->axes, column));
    if (!found || reads_own_writes(scope, kernel))
        return false;
    kernel->body = stmt_block(list_of(update));
    kernel->contraction = found;
    return true;
}
