// Needs a loop body that computes on small integers in int, as C makes it; gives the same in 8 or
// 16 bits, so that a vector has more lanes.
//
// Sums, products and bitwise operations are right in their low bits whatever their operands are.
// Any other operation needs whole values, so the range of each value is followed and must fit.
#include "cpu/loops.h"

#include "cpu/cost.h"

#include <math.h>

// The low bits of a value, and the range of the source's value. Without `low`, it cannot be had.
typedef struct {
    Expr *low;
    double least, most;
} Value;

typedef struct {
    Variable *counter;
    const Type *low_type;  // Unsigned, and as wide as a lane
    GHashTable *variables; // Those of the body, to their Value so far
    List *locals;
    GHashTable *stored; // An array to the Value that covers all that was stored to it
    bool has_failed;
} Narrowing;

static Value any_value(Expr *low, const Type *type)
{
    double most = type->size == 8 ? 0x1p64 : (double)type_highest(type);
    return (Value){low, (double)type_lowest(type), most};
}

// A range that leaves the type means that the source wraps.
static Value value_in(const Type *type, Expr *low, double least, double most)
{
    bool fits = least >= (double)type_lowest(type) && most <= (double)type_highest(type);
    if (fits)
        return (Value){low, least, most};
    if (type->size < low->type->size)
        low = expr_cast(low->type, expr_cast(type, low));
    return any_value(low, type);
}

static Value fail(Narrowing *narrowing)
{
    narrowing->has_failed = true;
    return (Value){expr_integer(narrowing->low_type, 0), 0, 0};
}

// The narrow type that holds two values whole.
static const Type *whole_type(Narrowing *narrowing, Value left, Value right)
{
    double least = MIN(left.least, right.least), most = MAX(left.most, right.most);
    const Type *type = type_integer(narrowing->low_type->size, least < 0);
    narrowing->has_failed |= least < (double)type_lowest(type) || most > (double)type_highest(type);
    return type;
}

static Expr *on_whole(Narrowing *narrowing, Operator op, Value left, Value right)
{
    const Type *type = whole_type(narrowing, left, right);
    return expr_binary(op, expr_cast(type, left.low), expr_cast(type, right.low));
}

static Value narrow(Narrowing *narrowing, Expr *expr);

static Expr *narrow_condition(Narrowing *narrowing, Expr *expr)
{
    if (!expr_mentions_any(expr, narrowing->locals))
        return expr;
    if (expr->kind == EXPR_UNARY && expr->op == OP_NOT)
        return expr_not(narrow_condition(narrowing, expr->operands[0]));
    if (expr->kind != EXPR_BINARY)
        return fail(narrowing).low;
    Expr *left = expr->operands[0], *right = expr->operands[1];
    if (expr->op == OP_AND || expr->op == OP_OR)
        return expr_binary(expr->op, narrow_condition(narrowing, left),
                           narrow_condition(narrowing, right));
    if (left->type == type_index && list_count(expr_find(expr, EXPR_CAST)) == 0)
        return expr;
    narrowing->has_failed |= !operator_is_comparison(expr->op);
    return on_whole(narrowing, expr->op, narrow(narrowing, left), narrow(narrowing, right));
}

static Value narrow_product(const Type *type, Value left, Value right)
{
    double corners[] = {left.least * right.least, left.least * right.most, left.most * right.least,
                        left.most * right.most};
    return value_in(type, expr_multiply(left.low, right.low),
                    MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                    MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3])));
}

static Value narrow_by_constant(Narrowing *narrowing, const Expr *expr, Value left, Value right)
{
    bool is_shift = expr->op == OP_SHIFT_LEFT || expr->op == OP_SHIFT_RIGHT;
    if (expr->operands[1]->kind != EXPR_INTEGER || right.least < !is_shift ||
        right.most > (is_shift ? 15 : INT16_MAX) || narrowing->low_type->size == 1)
        return fail(narrowing);
    double factor = is_shift ? 1 << (int)right.least : right.least;
    if (expr->op == OP_SHIFT_LEFT)
        return value_in(expr->type, expr_binary(expr->op, left.low, right.low), left.least * factor,
                        left.most * factor);
    Expr *low = expr_cast(narrowing->low_type, on_whole(narrowing, expr->op, left, right));
    if (expr->op == OP_REMAINDER)
        return (Value){low, left.least < 0 ? -factor : 0, factor};
    return (Value){low, left.least < 0 ? left.least / factor - 1 : 0, MAX(left.most / factor, 0)};
}

static Value narrow_binary(Narrowing *narrowing, const Expr *expr)
{
    Value left = narrow(narrowing, expr->operands[0]), right = narrow(narrowing, expr->operands[1]);
    Operator op = expr->op;
    switch (op) {
    case OP_ADD:
        return value_in(expr->type, expr_add(left.low, right.low), left.least + right.least,
                        left.most + right.most);
    case OP_SUBTRACT:
        return value_in(expr->type, expr_subtract(left.low, right.low), left.least - right.most,
                        left.most - right.least);
    case OP_MULTIPLY:
        narrowing->has_failed |= narrowing->low_type->size == 1; // No instruction does it.
        return narrow_product(expr->type, left, right);
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR:
        if (op == OP_BIT_AND && right.least >= 0)
            return (Value){expr_binary(op, left.low, right.low), 0, right.most};
        if (left.least < 0 || right.least < 0)
            return any_value(expr_binary(op, left.low, right.low), expr->type);
        return value_in(expr->type, expr_binary(op, left.low, right.low), 0,
                        left.most + right.most);
    case OP_MINIMUM:
        return (Value){expr_cast(narrowing->low_type, on_whole(narrowing, op, left, right)),
                       MIN(left.least, right.least), MIN(left.most, right.most)};
    case OP_MAXIMUM:
        return (Value){expr_cast(narrowing->low_type, on_whole(narrowing, op, left, right)),
                       MAX(left.least, right.least), MAX(left.most, right.most)};
    case OP_DIVIDE:
    case OP_REMAINDER:
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        return narrow_by_constant(narrowing, expr, left, right);
    default:
        return fail(narrowing);
    }
}

static Value narrow_leaf(Narrowing *narrowing, Expr *expr)
{
    Value *known = expr->kind == EXPR_VARIABLE
                       ? g_hash_table_lookup(narrowing->variables, expr->variable)
                       : NULL;
    if (known)
        return *known;
    List *others = list_copy(narrowing->locals);
    g_ptr_array_remove(others, narrowing->counter);
    if (expr_mentions_any(expr, others))
        return fail(narrowing);
    if (expr->kind == EXPR_INTEGER && (expr->type->is_signed || expr->integer >= 0))
        return (Value){expr_cast(narrowing->low_type, expr), (double)expr->integer,
                       (double)expr->integer};
    if (expr->kind == EXPR_LOAD && expr->array->has_range)
        return (Value){expr_cast(narrowing->low_type, expr), expr->array->least, expr->array->most};
    return any_value(expr_cast(narrowing->low_type, expr), expr->type);
}

static Value narrow(Narrowing *narrowing, Expr *expr)
{
    if (expr->type == type_bool)
        return (Value){expr_cast(narrowing->low_type, narrow_condition(narrowing, expr)), 0, 1};
    if (expr->type->kind != TYPE_INTEGER)
        return fail(narrowing);
    bool is_cast = expr->kind == EXPR_CAST && type_is_integral(expr->operands[0]->type);
    if (!is_cast && (!expr_mentions_any(expr, narrowing->locals) || expr->count == 0 ||
                     expr->kind == EXPR_LOAD))
        return narrow_leaf(narrowing, expr);
    if (expr->kind == EXPR_BINARY)
        return narrow_binary(narrowing, expr);
    if (expr->kind == EXPR_SELECT) {
        Value yes = narrow(narrowing, expr->operands[1]), no = narrow(narrowing, expr->operands[2]);
        return (Value){expr_select(narrow_condition(narrowing, expr->operands[0]), yes.low, no.low),
                       MIN(yes.least, no.least), MAX(yes.most, no.most)};
    }
    if (!is_cast && expr->kind != EXPR_UNARY)
        return fail(narrowing);
    Value operand = narrow(narrowing, expr->operands[0]);
    if (is_cast)
        return value_in(expr->type, operand.low, operand.least, operand.most);
    int carry = expr->op == OP_COMPLEMENT;
    return value_in(expr->type, expr_unary(expr->op, operand.low), -operand.most - carry,
                    -operand.least - carry);
}

static void note_stored(Narrowing *narrowing, Array *array, Value value)
{
    const Value *known = g_hash_table_lookup(narrowing->stored, array);
    if (known)
        value = (Value){NULL, MIN(known->least, value.least), MAX(known->most, value.most)};
    g_hash_table_insert(narrowing->stored, array, arena_copy(&value, sizeof value));
}

// Without loops, a variable has no value but those assigned earlier in the text.
static Stmt *narrow_assignment(Narrowing *narrowing, Expr *target, Expr *expr)
{
    Value value = narrow(narrowing, expr);
    if (target->kind == EXPR_LOAD) {
        narrow_leaf(narrowing, target);
        note_stored(narrowing, target->array, value);
        narrowing->has_failed |=
            target->type->size > narrowing->low_type->size || target->type == type_bool;
        return stmt_assign(target, expr_cast(target->type, value.low));
    }
    Value *known = g_hash_table_lookup(narrowing->variables, target->variable);
    if (!known)
        return stmt_evaluate(fail(narrowing).low);
    known->least = MIN(known->least, value.least);
    known->most = MAX(known->most, value.most);
    return stmt_assign(known->low, value.low);
}

static Stmt *narrow_stmt(Stmt *stmt, void *context)
{
    Narrowing *narrowing = context;
    if (stmt->kind == STMT_EVALUATE && stmt->expr->kind == EXPR_INTRINSIC &&
        g_str_has_prefix(stmt->expr->name, "prefetch")) {
        narrowing->has_failed |= expr_mentions_any(
            expr_replace(stmt->expr, narrowing->counter, expr_index(0)), narrowing->locals);
        return stmt;
    }
    if (stmt->kind == STMT_UPDATE && stmt->update.target->kind == EXPR_VARIABLE)
        return narrow_stmt(update_spelled_out(stmt), narrowing);
    if (stmt->kind == STMT_UPDATE && expr_mentions(stmt->update.target, narrowing->counter) &&
        list_count(expr_find(stmt->update.target, EXPR_LOAD)) == 1)
        return narrow_stmt(update_spelled_out(stmt), narrowing);
    if (stmt->kind == STMT_ASSIGN)
        return narrow_assignment(narrowing, stmt->assign.target, stmt->assign.value);
    if (stmt->kind == STMT_DECLARE) {
        Variable *source = stmt->declare.variable;
        Value value = stmt->declare.value ? narrow(narrowing, stmt->declare.value) : (Value){0};
        Stmt *declaration =
            stmt_declare(variable_new(source->name, narrowing->low_type), value.low);
        value.low = expr_variable(declaration->declare.variable);
        narrowing->has_failed |= source->type->kind != TYPE_INTEGER;
        g_hash_table_insert(narrowing->variables, source, arena_copy(&value, sizeof value));
        list_add(narrowing->locals, source);
        return declaration;
    }
    narrowing->has_failed |= stmt->kind != STMT_BLOCK && stmt->kind != STMT_IF;
    Expr *condition =
        stmt->kind == STMT_IF ? narrow_condition(narrowing, stmt->branch.condition) : NULL;
    stmt = stmt_map_parts(stmt, narrow_stmt, narrowing);
    if (condition)
        stmt->branch.condition = condition;
    return stmt;
}

static Narrowing narrowing_new(Variable *counter, int size)
{
    return (Narrowing){
        counter, type_integer(size, false), table_new(), list_of(counter), table_new(), false};
}

Stmt *body_narrow(Stmt *body, Variable *counter, int size)
{
    Narrowing narrowing = narrowing_new(counter, size);
    FOR_EACH (Stmt, child, stmt_children(body))
        FOR_EACH (Expr, load,
                  child->kind == STMT_EVALUATE ? NULL : stmt_find_exprs(child, EXPR_LOAD))
            if (expr_mentions(load, counter) && load->type->size > size)
                return NULL;
    Stmt *narrowed = stmt_has_loops(body) ? NULL : narrow_stmt(body, &narrowing);
    return narrowing.has_failed ? NULL : narrowed;
}

static int count_stores(Stmt *tree, const Array *array)
{
    int count = 0;
    FOR_EACH (const Expr, target, stmt_targets(tree))
        count += place_object(target) == array;
    return count;
}

// Stages stand in the order that they feed each other, so each finds the ranges of its inputs.
void tiles_find_ranges(Stmt *tree)
{
    List *tiles = list_new();
    FOR_EACH (const Stmt, declaration, stmt_find(tree, STMT_DECLARE_ARRAY))
        if (declaration->array->element->kind == TYPE_INTEGER &&
            declaration->array->element->size <= 2)
            list_add(tiles, declaration->array);
    FOR_EACH (Stmt, loop, list_count(tiles) > 0 ? stmt_find(tree, STMT_FOR) : NULL) {
        Narrowing narrowing = narrowing_new(loop->loop.counter, 2);
        if (stmt_has_loops(loop->loop.body))
            continue;
        narrow_stmt(body_saturate(loop->loop.body), &narrowing);
        FOR_EACH (Array, tile, narrowing.has_failed ? NULL : tiles) {
            const Value *stored = g_hash_table_lookup(narrowing.stored, tile);
            if (!stored || count_stores(loop, tile) != count_stores(tree, tile))
                continue;
            tile->has_range = true;
            tile->least = (int)floor(stored->least);
            tile->most = (int)ceil(stored->most);
        }
    }
}
