// Needs assignments over arrays; frees fmax and fmin of their order where the start may be a NaN.
//
//     m = a[0];                    first = a[0]; seen = first == first; m = seen ? first : -inf;
//     for (...)                    for (...) { v = a[i]; m max= v; seen |= v == v; }
//         m = fmax(m, a[i]);       m = seen ? m : first;
#include <math.h>

#include "normal/draft.h"

#include "support/words.h"

typedef struct {
    Expr *best, *seen;
    Operator op;
} Extreme;

static Expr *as_type(Expr *value, const Type *type)
{
    return value->kind == EXPR_CAST && value->operands[0]->type == type ? value->operands[0]
                                                                        : value;
}

const Expr *extreme_call(const Expr *target, Expr *value, Expr **other)
{
    const Expr *call = as_type(value, type_double);
    for (int side = 0;
         side < 2 && call->kind == EXPR_MATH && word_is_among(call->name, "fmin fmax"); side++) {
        *other = as_type(call->operands[!side], target->type);
        if (expr_equal(as_type(call->operands[side], target->type), target))
            return call;
    }
    return NULL;
}

// For `best = fmax(best, value)`, the value; else NULL. It sets the operator if there is none yet.
static Expr *folded_value(const Stmt *stmt, Extreme *extreme)
{
    Expr *value = NULL, *best = extreme->best;
    bool sets_best = stmt->kind == STMT_ASSIGN && expr_equal(stmt->assign.target, best);
    const Expr *call = sets_best ? extreme_call(best, stmt->assign.value, &value) : NULL;
    if (!call)
        return NULL;
    Operator op = g_str_equal(call->name, "fmin") ? OP_MINIMUM : OP_MAXIMUM;
    extreme->op = extreme->op == OP_NONE ? op : extreme->op;
    return op == extreme->op && value->type == best->type && !expr_mentions(value, best->variable)
               ? value
               : NULL;
}

static Expr *is_number(Expr *value)
{
    return expr_cast(type_int, expr_binary(OP_EQUAL, value, value));
}

static Stmt *drop_fold(Stmt *stmt, void *extreme)
{
    return folded_value(stmt, extreme) ? stmt_block(NULL) : stmt;
}

static Stmt *spell_fold(Stmt *stmt, void *context)
{
    Extreme *extreme = context;
    Expr *value = folded_value(stmt, extreme);
    if (!value)
        return stmt;
    Expr *next = expr_variable(variable_new("value", value->type));
    Stmt *block = stmt_block(list_of(stmt_assign(next, value)));
    stmt_append(block, stmt_assign(extreme->best, expr_binary(extreme->op, extreme->best, next)));
    stmt_append(block,
                stmt_assign(extreme->seen, expr_binary(OP_BIT_OR, extreme->seen, is_number(next))));
    return block;
}

// find_updates has the guard test a start that is fixed.
static bool starts_from_data(const Draft *draft, const Stmt *block, Extreme *extreme)
{
    FOR_EACH (const Stmt, stmt, block->children)
        if (stmt_variable_set(stmt) == extreme->best->variable && stmt->kind == STMT_ASSIGN &&
            !draft_is_invariant(draft, stmt->assign.value))
            return true;
    return false;
}

static Stmt *free_extreme(Stmt *loop, Extreme *extreme, Stmt *before, Stmt *after)
{
    Expr *best = extreme->best, *first = expr_variable(variable_new("first", best->type));
    extreme->seen = expr_variable(variable_new("has_number", type_int));
    Expr *has_number = expr_binary(OP_NOT_EQUAL, extreme->seen, expr_integer(type_int, 0));
    Expr *worst = expr_real(best->type, extreme->op == OP_MINIMUM ? INFINITY : -INFINITY);
    stmt_append(before, stmt_assign(first, best));
    stmt_append(before, stmt_assign(extreme->seen, is_number(first)));
    stmt_append(before, stmt_assign(best, expr_select(has_number, first, worst)));
    stmt_append(after, stmt_assign(best, expr_select(has_number, best, first)));
    return stmt_flattened(stmt_rewrite(loop, spell_fold, extreme));
}

static Stmt *free_in_block(Stmt *block, void *draft)
{
    if (block->kind != STMT_BLOCK)
        return block;
    Stmt *result = stmt_block(NULL);
    FOR_EACH (Stmt, stmt, block->children) {
        Stmt *after = stmt_block(NULL);
        FOR_EACH (Variable, variable, stmt->kind == STMT_FOR ? stmt_variables_set(stmt) : NULL) {
            Extreme extreme = {expr_variable(variable), NULL, OP_NONE};
            if (type_is_float(variable->type) && starts_from_data(draft, block, &extreme) &&
                !stmt_mentions(stmt_rewrite(stmt, drop_fold, &extreme), variable) &&
                extreme.op != OP_NONE)
                stmt = free_extreme(stmt, &extreme, result, after);
        }
        stmt_append(result, stmt);
        stmt_splice(result, after);
    }
    return result;
}

void free_extremes(Draft *draft)
{
    draft->body = stmt_rewrite(draft->body, free_in_block, draft);
}
