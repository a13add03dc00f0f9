// Solves conjunctions of linear inequalities for one counter at a time, on trees.
#include "cpu/range.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

Expr *range_extent(Range range)
{
    return expr_simplify(expr_subtract(range.upper, range.lower));
}

bool range_is_constant(Range range, int64_t *extent)
{
    return expr_constant_difference(range.upper, range.lower, extent);
}

Expr *range_holds(Range range, Expr *value)
{
    return expr_and(expr_binary(OP_GREATER_EQUAL, value, range.lower),
                    expr_less(value, range.upper));
}

static Expr *let_unless_plain(Stmt *block, const char *name, Expr *value)
{
    value = expr_simplify(value);
    bool is_plain = value->kind == EXPR_INTEGER || value->kind == EXPR_VARIABLE;
    return is_plain ? value : stmt_let(block, name, value);
}

Range range_let(Stmt *block, const char *name, Range range)
{
    Expr *lower = let_unless_plain(block, arena_printf("%s_first", name), range.lower);
    int64_t extent;
    if (range_is_constant(range, &extent))
        return (Range){lower, expr_offset(lower, extent)};
    return (Range){lower, let_unless_plain(block, arena_printf("%s_end", name), range.upper)};
}

Stmt *range_loop(Variable *counter, Range range, int64_t step, Stmt *body)
{
    return stmt_for_step(counter, range.lower, range.upper, expr_index(step), body);
}

Range range_piece(Expr *first, Expr *count, Expr *end)
{
    return (Range){first, expr_minimum(expr_add(first, count), end)};
}

Expr *quotient_up(Expr *dividend, Expr *divisor)
{
    return expr_binary(OP_DIVIDE, expr_simplify(expr_offset(expr_add(dividend, divisor), -1)),
                       divisor);
}

Range range_shortest_cover(Range range)
{
    Range cover = {NULL, NULL};
    int64_t least = INT64_MAX, extent;
    FOR_EACH (Expr, lower, expr_operands_of(range.lower, OP_MAXIMUM))
        FOR_EACH (Expr, upper, expr_operands_of(range.upper, OP_MINIMUM))
            if (expr_constant_difference(upper, lower, &extent) && extent < least) {
                cover = (Range){lower, upper};
                least = extent;
            }
    return cover;
}

int64_t range_most(Range range)
{
    Range cover = range_shortest_cover(range);
    int64_t extent;
    return cover.lower && range_is_constant(cover, &extent) ? MAX(extent, 0) : -1;
}

List *condition_parts(Expr *condition)
{
    return expr_operands_of(condition, OP_AND);
}

bool expr_constant_slope(Expr *expr, const Variable *counter, int64_t *slope)
{
    Expr *found = expr->type == type_index ? expr_slope(expr, counter) : NULL;
    *slope = found && found->kind == EXPR_INTEGER ? found->integer : 0;
    return found && found->kind == EXPR_INTEGER;
}

bool load_constant_slope(const Expr *load, const Variable *counter, int64_t *slope)
{
    Expr *found = load_slope(load, counter);
    *slope = found && found->kind == EXPR_INTEGER ? found->integer : 0;
    return found && found->kind == EXPR_INTEGER;
}

// What a conjunction says of one counter.
typedef struct {
    Variable *counter;
    List *lowers, *uppers;
    Expr *rest;
} Solution;

static void add_bound(List *bounds, Expr *bound, bool is_lower)
{
    bound = expr_simplify(bound);
    for (int index = 0; index < list_count(bounds); index++) {
        int64_t difference;
        if (!expr_constant_difference(bound, list_at(bounds, index), &difference))
            continue;
        if ((difference > 0) == is_lower)
            bounds->pdata[index] = bound;
        return;
    }
    list_add(bounds, bound);
}

static bool solve_not_negative(Solution *solution, Expr *expr);

// A sum with one minimum in it is not negative if that holds with either operand in its place.
static bool solve_around_extreme(Solution *solution, Expr *expr)
{
    FOR_EACH (const Term, term, polynomial_from_expr(expr)) {
        Expr *factor = list_count(term->factors) == 1 ? list_at(term->factors, 0) : NULL;
        if (!factor || !expr_mentions(factor, solution->counter) ||
            !expr_is_operation(factor, term->coefficient > 0 ? OP_MINIMUM : OP_MAXIMUM))
            continue;
        for (int side = 0; side < 2; side++) {
            Expr *change = expr_subtract(factor->operands[side], factor);
            if (!solve_not_negative(solution,
                                    expr_add(expr, expr_scale(change, term->coefficient))))
                return false;
        }
        return true;
    }
    return false;
}

static bool solve_not_negative(Solution *solution, Expr *expr)
{
    expr = expr_simplify(expr);
    int64_t slope;
    if (!expr_constant_slope(expr, solution->counter, &slope))
        return solve_around_extreme(solution, expr);
    Expr *start = expr_simplify(expr_replace(expr, solution->counter, expr_index(0)));
    if (slope == 0)
        solution->rest =
            expr_and(solution->rest, expr_binary(OP_GREATER_EQUAL, start, expr_index(0)));
    else if (slope > 0)
        add_bound(solution->lowers, expr_divide_up(expr_unary(OP_NEGATE, start), slope), true);
    else
        add_bound(solution->uppers,
                  expr_offset(expr_binary(OP_FLOOR_DIVIDE, start, expr_index(-slope)), 1), false);
    return true;
}

static bool solve_comparison(Solution *solution, Expr *comparison)
{
    if (comparison->kind != EXPR_BINARY || comparison->operands[0]->type != type_index)
        return false;
    Expr *excess = expr_subtract(comparison->operands[0], comparison->operands[1]);
    Expr *lack = expr_unary(OP_NEGATE, excess);
    switch (comparison->op) {
    case OP_LESS:
        return solve_not_negative(solution, expr_offset(lack, -1));
    case OP_LESS_EQUAL:
        return solve_not_negative(solution, lack);
    case OP_GREATER:
        return solve_not_negative(solution, expr_offset(excess, -1));
    case OP_GREATER_EQUAL:
        return solve_not_negative(solution, excess);
    case OP_EQUAL:
        return solve_not_negative(solution, excess) && solve_not_negative(solution, lack);
    default:
        return false;
    }
}

static bool solve(Solution *solution, Expr *condition, Variable *counter, Range range)
{
    *solution = (Solution){counter, list_of(range.lower), list_of(range.upper), expr_bool(true)};
    FOR_EACH (Expr, part, condition_parts(condition)) {
        if (!expr_mentions(part, counter))
            solution->rest = expr_and(solution->rest, part);
        else if (!solve_comparison(solution, part))
            return false;
    }
    return true;
}

// The tightest of some bounds.
static Expr *join(const List *bounds, Operator op)
{
    List *needed = list_new();
    FOR_EACH (Expr, bound, bounds)
        FOR_EACH (Expr, part, expr_operands_of(bound, op))
            add_bound(needed, part, op == OP_MAXIMUM);
    if (list_count(bounds) == 1)
        return list_at(bounds, 0);
    Expr *joined = NULL;
    FOR_EACH (Expr, bound, needed)
        joined = joined ? expr_binary(op, joined, bound) : bound;
    return joined;
}

bool range_narrow(Range *range, Expr *condition, Variable *counter, Expr **rest)
{
    Solution solution;
    if (!solve(&solution, condition, counter, *range))
        return false;
    *range = (Range){join(solution.lowers, OP_MAXIMUM), join(solution.uppers, OP_MINIMUM)};
    *rest = solution.rest;
    return true;
}

Expr *condition_for_some(Expr *condition, Variable *counter, Range range)
{
    Solution solution;
    if (!condition || !solve(&solution, condition, counter, range))
        return NULL;
    Expr *result = solution.rest;
    FOR_EACH (Expr, lower, solution.lowers)
        FOR_EACH (Expr, upper, solution.uppers)
            if (lower != range.lower || upper != range.upper)
                result = expr_and(result, expr_simplify(expr_less(lower, upper)));
    return result;
}

Expr *condition_for_all(Expr *condition, Variable *counter, Range range)
{
    Expr *result = expr_bool(true);
    FOR_EACH (Expr, part, condition_parts(condition)) {
        Solution solution;
        bool is_solved = solve(&solution, part, counter, range);
        bool bounds_below = !is_solved || list_count(solution.lowers) > 1 ||
                            list_at(solution.lowers, 0) != range.lower;
        bool bounds_above = !is_solved || list_count(solution.uppers) > 1 ||
                            list_at(solution.uppers, 0) != range.upper;
        if (bounds_below || !bounds_above)
            result = expr_and(result, expr_simplify(expr_replace(part, counter, range.lower)));
        if (bounds_above || !bounds_below) {
            Expr *at_last =
                expr_simplify(expr_replace(part, counter, expr_offset(range.upper, -1)));
            if (expr_mentions(part, counter))
                result = expr_and(result, at_last);
        }
    }
    return result;
}

Expr *expr_extreme(Expr *expr, Variable *counter, Range range, bool is_highest)
{
    int64_t slope;
    if (expr_constant_slope(expr, counter, &slope)) {
        Expr *end = (slope > 0) == is_highest ? expr_offset(range.upper, -1) : range.lower;
        return expr_simplify(expr_replace(expr, counter, end));
    }
    if (expr->kind != EXPR_BINARY || expr->type != type_index)
        return NULL;
    Expr *left = expr->operands[0], *right = expr->operands[1];
    bool is_scaled = expr->op == OP_MULTIPLY && left->kind == EXPR_INTEGER && left->integer > 0;
    bool is_divided = (expr->op == OP_DIVIDE || expr->op == OP_FLOOR_DIVIDE) &&
                      right->kind == EXPR_INTEGER && right->integer > 0;
    if (!is_scaled && !is_divided && expr->op != OP_ADD && expr->op != OP_SUBTRACT &&
        expr->op != OP_MINIMUM && expr->op != OP_MAXIMUM)
        return NULL;
    left = expr_extreme(left, counter, range, is_highest);
    right = expr_extreme(right, counter, range, is_highest != (expr->op == OP_SUBTRACT));
    return left && right ? expr_simplify(expr_binary(expr->op, left, right)) : NULL;
}
