// Needs the body of a point; decides each clamp, wrap and border test as it goes in the middle of
// the space, and notes what that assumes. A tile tests the assumptions before it uses the result,
// so a bad guess costs only time.
//
//     in[min(max(x + d, 0), w - 1)]    =>    in[x + d], where x - 2 >= 0 and w - x - 3 >= 0
#include "gpu/interior.h"

enum {
    GUESSED_SIZE = 1000,
    MAX_CONSTANT_LOOP = 64,
    MAX_INLINED_SIZE = 200,
};

static Expr *simplify_expr(Expr *expr, void *context)
{
    (void)context;
    return expr_simplify(expr);
}

static void recount(Loop *loop, Expr *length)
{
    Expr *counter = expr_add(expr_variable(loop->counter), loop->lower);
    loop->body = stmt_replace(loop->body, loop->counter, counter);
    loop->lower = expr_index(0);
    loop->upper = length;
}

static Stmt *count_from_zero(Stmt *stmt, void *context)
{
    stmt = stmt_map_exprs(stmt, simplify_expr, context);
    int64_t length;
    if (stmt->kind == STMT_FOR &&
        expr_constant_difference(stmt->loop.upper, stmt->loop.lower, &length) && length >= 1 &&
        length <= MAX_CONSTANT_LOOP)
        recount(&stmt->loop, expr_index(length));
    return stmt;
}

typedef struct {
    List *axes, *unknown; // Variable
    int limit;
    Expr *requirement;
} Limiter;

static Expr *length_of(const Loop *loop)
{
    return expr_simplify(expr_subtract(loop->upper, loop->lower));
}

static bool slides_along_axis(const Limiter *limiter, const Loop *loop, Expr *lower)
{
    Expr *counter = expr_add(expr_variable(loop->counter), lower);
    FOR_EACH (const Expr, load, stmt_find_exprs(loop->body, EXPR_LOAD))
        for (int dimension = 0; dimension < load->count; dimension++) {
            Expr *subscript =
                expr_simplify(expr_replace(load->operands[dimension], loop->counter, counter));
            if (expr_mentions(subscript, loop->counter) &&
                expr_mentions_any(subscript, limiter->axes))
                return true;
        }
    return false;
}

// The loop over just the two bounds that slide a window of one size, with a test for the others;
// or NULL.
static Stmt *as_window_loop(const Limiter *limiter, const Stmt *stmt)
{
    if (stmt->kind != STMT_FOR)
        return NULL;
    List *lowers = expr_operands_of(stmt->loop.lower, OP_MAXIMUM);
    List *uppers = expr_operands_of(stmt->loop.upper, OP_MINIMUM);
    FOR_EACH (Expr, lower, lowers)
        FOR_EACH (Expr, upper, uppers) {
            Expr *length = expr_simplify(expr_subtract(upper, lower));
            if (has_loads(length) || expr_mentions_any(length, limiter->unknown) ||
                expr_without_traps(length) != length ||
                !slides_along_axis(limiter, &stmt->loop, lower))
                continue;
            Expr *counter = expr_variable(stmt->loop.counter), *is_inside = expr_bool(true);
            FOR_EACH (Expr, other, lowers)
                if (other != lower)
                    is_inside = expr_and(is_inside, at_least(counter, other));
            FOR_EACH (Expr, other, uppers)
                if (other != upper)
                    is_inside = expr_and(is_inside, expr_less(counter, other));
            return stmt_for(stmt->loop.counter, lower, upper,
                            stmt_if(is_inside, stmt->loop.body, NULL));
        }
    return NULL;
}

static bool slides_by_parameter(const Limiter *limiter, const Stmt *stmt)
{
    const Stmt *window = as_window_loop(limiter, stmt);
    return window && length_of(&window->loop)->kind != EXPR_INTEGER;
}

static Stmt *limit_loop(Stmt *stmt, void *context)
{
    Limiter *limiter = context;
    Stmt *window = as_window_loop(limiter, stmt);
    if (!window)
        return stmt;
    Expr *length = length_of(&window->loop), *limit = expr_index(limiter->limit);
    if (length->kind != EXPR_INTEGER) {
        limiter->requirement = expr_and(limiter->requirement, at_least(limit, length));
        length = expr_minimum(length, limit);
    }
    recount(&window->loop, length);
    return window;
}

Stmt *limit_window_loops(Stmt *body, const List *ranges, Expr **requirement)
{
    // By the number of such loops: the window must still fit in shared memory.
    static const int LIMITS[] = {MAX_CONSTANT_LOOP, 33, 17, 5};
    Limiter limiter = {range_counters(ranges), declared_variables(body), 0, *requirement};
    list_add_all(limiter.unknown, limiter.axes);
    int count = 0;
    FOR_EACH (Stmt, loop, stmt_find(body, STMT_FOR))
        count += slides_by_parameter(&limiter, loop);
    limiter.limit = LIMITS[list_count(ranges) == 1 ? 0 : MIN(count, MIN(list_count(ranges), 3))];
    body = stmt_rewrite(body, limit_loop, &limiter);
    *requirement = limiter.requirement;
    return expose_subscripts(body);
}

Stmt *expose_subscripts(Stmt *body)
{
    const List *assigned = stmt_assigned(body);
    GHashTable *values = table_new();
    FOR_EACH (const Stmt, stmt, stmt_find(body, STMT_DECLARE)) {
        Variable *variable = stmt->declare.variable;
        Expr *value = expr_substitute(stmt->declare.value, values);
        if (value && variable->type == type_index && !list_has(assigned, variable) &&
            !has_loads(value) && !expr_mentions_any(value, assigned) &&
            code_size(stmt_evaluate(value)) <= MAX_INLINED_SIZE)
            g_hash_table_insert(values, variable, value);
    }
    return stmt_rewrite(stmt_substitute(body, values), count_from_zero, NULL);
}

List *constant_loops(Stmt *body)
{
    List *sides = list_new();
    FOR_EACH (const Stmt, stmt, stmt_find(body, STMT_FOR)) {
        const Loop *loop = &stmt->loop;
        const Expr *limit = loop->upper;
        if (limit->kind == EXPR_BINARY && limit->op == OP_MINIMUM)
            limit = limit->operands[1];
        if (expr_is_integer(loop->lower, 0) && limit->kind == EXPR_INTEGER && limit->integer >= 1 &&
            limit->integer <= MAX_CONSTANT_LOOP)
            list_add(sides, side_new(loop->counter, loop->lower, (int)limit->integer));
    }
    return sides;
}

typedef struct {
    const List *ranges;
    List *loops;    // Side
    List *counters; // Of both
    List *unknown;  // The body's other variables
    List *assumptions;
} Guesser;

static Expr *guess_variable(Expr *expr, void *context)
{
    (void)context;
    return expr->kind == EXPR_VARIABLE ? expr_number(expr->type, GUESSED_SIZE) : expr;
}

// The one range that a value follows, or NULL.
static const Range *range_followed(const Guesser *guesser, Expr *value)
{
    if (!is_affine(value, guesser->counters) || expr_mentions_any(value, guesser->unknown))
        return NULL;
    const Range *found = NULL;
    FOR_EACH (const Range, range, guesser->ranges) {
        if (found && expr_mentions(value, range->counter))
            return NULL;
        if (expr_mentions(value, range->counter))
            found = range;
    }
    return found;
}

// Assumes that left < right or that it is not, and gives which: 1 or 0, or -1 for neither.
static int assume_less(Guesser *guesser, Expr *left, Expr *right)
{
    Expr *margin = constraint_at_most(expr_offset(left, 1), right);
    const Range *range = range_followed(guesser, margin);
    if (!range)
        return -1;
    const Axis *axis = range->axis;
    Expr *length = expr_subtract(axis->hull_upper, axis->hull_lower);
    Expr *inside = expr_add(axis->hull_lower, divide(expr_scale(length, 2), expr_index(5)));
    Expr *worst[] = {lowest_in(constraint_at_most(right, left), guesser->loops),
                     lowest_in(margin, guesser->loops)};
    for (int outcome = 0; outcome <= 1; outcome++) {
        Expr *typical = expr_replace(worst[outcome], range->counter, inside);
        typical = expr_rewrite(typical, guess_variable, NULL);
        if (typical->kind == EXPR_INTEGER && typical->integer >= 0) {
            add_distinct(guesser->assumptions, worst[outcome]);
            return outcome;
        }
    }
    return -1;
}

// (x + w) % w is x, and x % w is too.
static Expr *resolve_wrap(Guesser *guesser, Expr *expr)
{
    Expr *size = expr->operands[1];
    if (size->kind == EXPR_INTEGER && size->integer <= MAX_CONSTANT_LOOP)
        return expr;
    for (int turns = 0; turns <= 1; turns++) {
        Expr *rest = expr_simplify(expr_subtract(expr->operands[0], expr_scale(size, turns)));
        guint before = guesser->assumptions->len;
        if (assume_less(guesser, rest, expr_index(0)) == 0 && assume_less(guesser, rest, size) == 1)
            return rest;
        g_ptr_array_set_size(guesser->assumptions, (int)before);
    }
    return expr;
}

static Expr *resolve_comparison(Guesser *guesser, Expr *expr)
{
    Expr *left = expr->operands[0], *right = expr->operands[1];
    Operator op = expr->op;
    if (op == OP_EQUAL || op == OP_NOT_EQUAL) {
        guint before = guesser->assumptions->len;
        for (int side = 0; side <= 1; side++) {
            if (assume_less(guesser, expr->operands[side], expr->operands[1 - side]) == 1)
                return expr_bool(op == OP_NOT_EQUAL);
            g_ptr_array_set_size(guesser->assumptions, (int)before);
        }
        return expr;
    }
    bool is_swapped = op == OP_GREATER || op == OP_LESS_EQUAL;
    int is_less =
        is_swapped ? assume_less(guesser, right, left) : assume_less(guesser, left, right);
    return is_less < 0 ? expr : expr_bool(is_less == (op == OP_LESS || op == OP_GREATER));
}

static Expr *resolve(Expr *expr, void *guesser)
{
    if (expr->kind != EXPR_BINARY || expr->operands[0]->type != type_index)
        return expr;
    if (operator_is_comparison(expr->op))
        return resolve_comparison(guesser, expr);
    if (expr->op == OP_REMAINDER)
        return resolve_wrap(guesser, expr);
    if (expr->op != OP_MINIMUM && expr->op != OP_MAXIMUM)
        return expr;
    int is_less = assume_less(guesser, expr->operands[0], expr->operands[1]);
    return is_less < 0 ? expr : expr->operands[is_less == (expr->op == OP_MAXIMUM)];
}

static Stmt *drop_decided_branch(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind != STMT_IF)
        return stmt;
    return stmt_if(stmt->branch.condition, stmt->branch.then, stmt->branch.otherwise);
}

Interior interior_of(Stmt *body, const List *ranges)
{
    Guesser guesser = {.ranges = ranges,
                       .loops = constant_loops(body),
                       .unknown = declared_variables(body),
                       .assumptions = list_new()};
    guesser.counters = side_counters(guesser.loops);
    FOR_EACH (Variable, counter, guesser.counters)
        g_ptr_array_remove(guesser.unknown, counter);
    list_add_all(guesser.counters, range_counters(ranges));
    body = stmt_rewrite_exprs(body, resolve, &guesser);
    body = expose_subscripts(stmt_rewrite(body, drop_decided_branch, NULL));
    return (Interior){body, guesser.assumptions};
}
