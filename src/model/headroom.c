// Leaves room for arithmetic on the 64-bit values that a region only compares with its counters.
//
// `i <= last` becomes a bound of last + 1, and LONG_MAX often stands for no limit. The guard tests
// the values that it can see, and the others are clamped.
#include "model/footprint.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/affine.h"

// A sum of three such values fits in an index, and a time in nanoseconds is less.
static const int64_t LARGEST_BOUND = INT64_C(1) << 61;

// Whether a 64-bit load or constant, or one of these variables, may take it to the end of its
// range.
static bool may_be_huge(const Expr *value, const List *variables)
{
    if (value->type->size < type_index->size)
        return false;
    if (value->kind == EXPR_LOAD)
        return true;
    if (value->kind == EXPR_INTEGER)
        return value->integer != (int32_t)value->integer;
    for (int index = 0; index < value->count; index++)
        if (may_be_huge(value->operands[index], variables))
            return true;
    return value->kind == EXPR_VARIABLE && list_has(variables, value->variable);
}

// Adds the parts of a bound that may be huge, and that the guard can evaluate.
static void add_huge_parts(Expr *bound, const List *inputs, List *parts)
{
    if (bound->kind == EXPR_INTEGER || !may_be_huge(bound, inputs) || exprs_have(parts, bound))
        return;
    bool is_of_inputs = list_count(expr_find(bound, EXPR_LOAD)) == 0;
    FOR_EACH (const Variable, variable, expr_uses(bound).variables_read)
        is_of_inputs &= list_has(inputs, variable);
    if (is_of_inputs) {
        list_add(parts, bound);
        return;
    }
    bool passes_on = bound->kind == EXPR_SELECT || expr_is_operation(bound, OP_ADD) ||
                     expr_is_operation(bound, OP_SUBTRACT) ||
                     expr_is_operation(bound, OP_MINIMUM) || expr_is_operation(bound, OP_MAXIMUM);
    for (int index = 0; passes_on && index < bound->count; index++)
        add_huge_parts(bound->operands[index], inputs, parts);
}

static bool compares_indices(const Expr *test)
{
    return test->kind == EXPR_BINARY && operator_is_comparison(test->op) &&
           test->operands[0]->type == type_index;
}

// A loop may be cut where a test of such a value changes.
static bool follows_a_counter(Expr *value, const List *loops)
{
    FOR_EACH (const Stmt, loop, loops) {
        const Expr *slope = expr_slope(value, loop->loop.counter);
        if (slope && slope->kind == EXPR_INTEGER && slope->integer != 0)
            return true;
    }
    return false;
}

void model_add_headroom(Scope scope, Stmt *tree, List *clauses)
{
    const List *inputs = stmt_uses(tree).variables_read, *loops = stmt_find(tree, STMT_FOR);
    List *parts = list_new();
    FOR_EACH (isl_id, id, scope.model->kept_ids) {
        const Symbol *symbol = isl_id_get_user(id);
        if (symbol->is_computed_with)
            add_huge_parts(symbol->value, inputs, parts);
    }
    FOR_EACH (const Expr, test, stmt_find_exprs(tree, EXPR_BINARY)) {
        if (!compares_indices(test) || (!follows_a_counter(test->operands[0], loops) &&
                                        !follows_a_counter(test->operands[1], loops)))
            continue;
        add_huge_parts(test->operands[0], inputs, parts);
        add_huge_parts(test->operands[1], inputs, parts);
    }
    Expr *has_room = expr_bool(true);
    FOR_EACH (Expr, part, parts) {
        Expr *value = expr_without_traps(part);
        has_room = expr_and(has_room, expr_and(expr_less(expr_index(-LARGEST_BOUND), value),
                                               expr_less(value, expr_index(LARGEST_BOUND))));
    }
    if (!expr_is_integer(has_room, true))
        g_ptr_array_insert(clauses, 0,
                           clause_new(has_room, "a bound is too near the end of its type's range"));
}

typedef struct {
    const List *inputs, *loops;
    List *huge; // Variable: the tree's own that may be
} Limits;

static bool note_huge_variable(Stmt *stmt, void *context)
{
    const Limits *limits = context;
    const Expr *target = stmt_target(stmt);
    const void *object = target ? place_object(target) : stmt_declared(stmt);
    // A counter is as large as its start, and the guard tests the inputs in that.
    bool is_loop = stmt->kind == STMT_FOR;
    FOR_EACH (const Expr, value, is_loop ? list_of(stmt->loop.lower) : stmt_own_exprs(stmt))
        if (object &&
            (may_be_huge(value, limits->huge) || (!is_loop && may_be_huge(value, limits->inputs))))
            list_add_once(limits->huge, object);
    return true;
}

// The model would take a minimum apart, and add to its operands.
static Expr *clamped(Expr *limit)
{
    Expr *highest = expr_index(3 * LARGEST_BOUND), *lowest = expr_index(-3 * LARGEST_BOUND);
    Expr *is_within = expr_and(expr_less(lowest, limit), expr_less(limit, highest));
    return expr_select(is_within, limit,
                       expr_select(expr_less(limit, expr_index(0)), lowest, highest));
}

static Expr *clamp_limit(Expr *test, void *context)
{
    const Limits *limits = context;
    for (int side = 0; side < 2 && compares_indices(test); side++) {
        Expr *limit = test->operands[side], *moving = test->operands[!side];
        // The limit of `i < end` is a bound as it stands.
        bool is_end = moving->kind == EXPR_VARIABLE && limit->kind == EXPR_VARIABLE &&
                      test->op == (side ? OP_LESS : OP_GREATER);
        if (is_end || !may_be_huge(limit, limits->huge) ||
            list_count(expr_find(test, EXPR_LOAD)) > 0 || may_be_huge(moving, limits->huge) ||
            !follows_a_counter(moving, limits->loops))
            continue;
        limit = clamped(limit);
        return side ? expr_binary(test->op, moving, limit) : expr_binary(test->op, limit, moving);
    }
    return test;
}

Stmt *with_clamped_limits(Stmt *tree)
{
    Limits limits = {stmt_uses(tree).variables_read, stmt_find(tree, STMT_FOR), list_new()};
    stmt_visit(tree, note_huge_variable, &limits);
    return list_count(limits.huge) > 0 ? stmt_rewrite_exprs(tree, clamp_limit, &limits) : tree;
}

static Expr *let_sum_wrap(Expr *expr, void *inputs)
{
    bool is_sum = expr_is_operation(expr, OP_ADD) || expr_is_operation(expr, OP_SUBTRACT);
    if (!is_sum || expr->type != type_index || !may_be_huge(expr, inputs))
        return expr;
    const Type *wrapping = type_integer(type_index->size, false);
    return expr_cast(type_index, expr_binary(expr->op, expr_cast(wrapping, expr->operands[0]),
                                             expr_cast(wrapping, expr->operands[1])));
}

Expr *with_wrapping_sums(Expr *estimate)
{
    return expr_rewrite(estimate, let_sum_wrap, expr_uses(estimate).variables_read);
}
