// Needs a loop; finds the range in which its clamps and border tests do nothing.
//
//     for (x = 0; x < w; x++)                       for (x = 1; x < w - 1; x++)
//         b[x] = a[max(x - 1, 0)]            =>         b[x] = a[x - 1] + a[x + 1];
//              + a[x + 1 < w ? x + 1 : w - 1];
//
// Which side of a test is the interior is a guess. A wrong one costs only time.
#include "cpu/loops.h"

#include "cpu/cost.h"

enum {
    // A test for equality with a constant up to this marks the near end of a loop.
    NEAR_END = 16
};

typedef struct {
    Variable *counter;
    Range range;
    List *locals;      // Variables that the body declares
    List *sizes;       // Variables in the length of a row
    List *inner_loops; // Loop: those around the statement in hand
    bool is_in_bounds; // Of an inner loop
    bool is_of_taps;   // Those bounds count the taps of a filter
    bool has_narrowed;
} Search;

// Narrows the range to where an ordering holds in every iteration of the inner loops.
static bool assume_ordering(Search *search, Expr *ordering)
{
    for (int index = list_count(search->inner_loops) - 1; index >= 0; index--) {
        const Loop *inner = list_at(search->inner_loops, index);
        int64_t slope;
        Expr *excess = expr_subtract(ordering->operands[0], ordering->operands[1]);
        if (!expr_constant_slope(excess, inner->counter, &slope))
            return false;
        bool is_less = ordering->op == OP_LESS || ordering->op == OP_LESS_EQUAL;
        excess = expr_extreme(excess, inner->counter, (Range){inner->lower, inner->upper}, is_less);
        ordering = expr_binary(ordering->op, excess, expr_index(0));
        if (ordering->kind != EXPR_BINARY)
            return false;
    }
    Expr *rest;
    Range range = search->range;
    if (expr_mentions_any(ordering, search->locals) ||
        list_count(expr_find(ordering, EXPR_LOAD)) > 0 ||
        !range_narrow(&range, ordering, search->counter, &rest) || !expr_is_integer(rest, 1))
        return false;
    FOR_EACH (const Expr, part, expr_find(ordering, EXPR_BINARY))
        if ((part->op == OP_DIVIDE || part->op == OP_REMAINDER || part->op == OP_FLOOR_DIVIDE) &&
            part->operands[1]->kind != EXPR_INTEGER)
            return false; // It could trap where the source never gets to it.
    search->range = range;
    search->has_narrowed = true;
    return true;
}

// The interior lies beyond a value near the loop's start, and short of any other.
static Expr *ordering_for_inequality(const Search *search, Expr *inequality)
{
    Expr *excess = expr_subtract(inequality->operands[0], inequality->operands[1]);
    int64_t slope;
    if (!expr_constant_slope(excess, search->counter, &slope))
        return NULL;
    Expr *start = expr_simplify(expr_replace(excess, search->counter, expr_index(0)));
    bool is_near = start->kind == EXPR_INTEGER && ABS(start->integer) <= NEAR_END;
    return expr_binary(is_near == (slope > 0) ? OP_GREATER : OP_LESS, excess, expr_index(0));
}

// What is left of a condition once the range makes as much of it as possible be `wanted`.
static Expr *assume(Search *search, Expr *condition, bool wanted)
{
    if (!expr_mentions(condition, search->counter))
        return condition;
    if (condition->kind == EXPR_UNARY && condition->op == OP_NOT)
        return expr_not(assume(search, condition->operands[0], !wanted));
    if (expr_is_operation(condition, wanted ? OP_AND : OP_OR)) {
        Expr *left = assume(search, condition->operands[0], wanted);
        return expr_binary(condition->op, left, assume(search, condition->operands[1], wanted));
    }
    if (condition->kind != EXPR_BINARY || !operator_is_comparison(condition->op) ||
        condition->operands[0]->type != type_index)
        return condition;
    Expr *ordering = wanted ? condition : expr_not(condition);
    if (expr_is_operation(ordering, OP_NOT_EQUAL))
        ordering = ordering_for_inequality(search, ordering);
    bool holds = ordering && ordering->kind == EXPR_BINARY && ordering->op != OP_EQUAL &&
                 assume_ordering(search, ordering);
    return holds ? expr_bool(wanted) : condition;
}

// Tests that all must pass describe the interior, and tests of which one is enough the border.
static bool guess_outcome(const Expr *condition, bool otherwise)
{
    if (condition->kind == EXPR_UNARY && condition->op == OP_NOT)
        return !guess_outcome(condition->operands[0], !otherwise);
    if (expr_is_operation(condition, OP_AND) || expr_is_operation(condition, OP_NOT_EQUAL))
        return true;
    if (expr_is_operation(condition, OP_OR) || expr_is_operation(condition, OP_EQUAL))
        return false;
    return otherwise;
}

// How much an expression looks like what the interior computes: an index that follows the counter
// as plainly as can be, or else the most work.
static int likelihood(const Search *search, Expr *expr)
{
    if (expr->type != type_index)
        return stmt_size(stmt_evaluate(expr)) + 4 * list_count(expr_find(expr, EXPR_LOAD));
    if (expr->kind == EXPR_SELECT)
        return MAX(likelihood(search, expr->operands[1]), likelihood(search, expr->operands[2]));
    if (!expr_mentions(expr, search->counter))
        return 0;
    int64_t slope;
    bool goes_up = !expr_constant_slope(expr, search->counter, &slope) || slope > 0;
    // A window that is cut off at the border runs from max(-r, -x) to min(r, w - x).
    if ((!goes_up && search->is_in_bounds) || search->is_of_taps)
        return -1;
    int symbols = 0;
    FOR_EACH (const Term, term, polynomial_from_expr(expr))
        symbols += list_count(term->factors);
    return (goes_up ? 200 : 100) - symbols;
}

// In the interior, (x + d + n) % n is x + d.
static Expr *resolve_wrap(Search *search, Expr *wrap)
{
    Expr *inside = wrap->operands[0], *length = wrap->operands[1];
    int64_t slope;
    if (!expr_constant_slope(inside, search->counter, &slope) || ABS(slope) > NEAR_END ||
        expr_mentions(length, search->counter) ||
        (length->kind == EXPR_INTEGER && length->integer <= NEAR_END))
        return wrap;
    inside = expr_without_turns(inside, length);
    Expr *is_inside = range_holds((Range){expr_index(0), length}, inside);
    return expr_is_integer(assume(search, is_inside, true), 1) ? inside : wrap;
}

static Expr *resolve(Expr *expr, void *context)
{
    Search *search = context;
    if (!expr_mentions(expr, search->counter))
        return expr;
    if (expr->kind == EXPR_SELECT) {
        Expr *condition = resolve(expr->operands[0], search);
        bool favours_true =
            likelihood(search, expr->operands[1]) >= likelihood(search, expr->operands[2]);
        condition = assume(search, condition, guess_outcome(condition, favours_true));
        if (condition->kind == EXPR_INTEGER)
            return resolve(expr->operands[condition->integer ? 1 : 2], search);
        Expr *if_true = resolve(expr->operands[1], search);
        return expr_select(condition, if_true, resolve(expr->operands[2], search));
    }
    expr = expr_map(expr, resolve, search);
    if (expr->type == type_index && expr_is_operation(expr, OP_REMAINDER))
        return resolve_wrap(search, expr);
    if (expr->type != type_index ||
        !(expr_is_operation(expr, OP_MINIMUM) || expr_is_operation(expr, OP_MAXIMUM)))
        return expr;
    int kept = likelihood(search, expr->operands[1]) > likelihood(search, expr->operands[0]);
    Expr *wins = expr_binary(expr->op == OP_MINIMUM ? OP_LESS_EQUAL : OP_GREATER_EQUAL,
                             expr->operands[kept], expr->operands[!kept]);
    return expr_is_integer(assume(search, wins, true), 1) ? expr->operands[kept] : expr;
}

static Expr *operand_with(Expr *bound, Operator op, const Variable *counter)
{
    FOR_EACH (Expr, operand, expr_operands_of(bound, op))
        if (expr_mentions(operand, counter))
            return operand;
    return NULL;
}

// As in h[k] * a[x - k], unless k runs over a window around x whose width is not the row's.
static bool counts_taps(const Search *search, const Loop *loop)
{
    bool is_subtracted = false;
    FOR_EACH (const Expr, load, stmt_find_exprs(loop->body, EXPR_LOAD))
        for (int dimension = 0; dimension < load->count; dimension++)
            is_subtracted |= expr_mentions(load->operands[dimension], search->counter) &&
                             expr_mentions(load->operands[dimension], loop->counter);
    Expr *lower = operand_with(loop->lower, OP_MAXIMUM, search->counter);
    Expr *upper = operand_with(loop->upper, OP_MINIMUM, search->counter);
    if (!is_subtracted || !lower || !upper)
        return is_subtracted;
    return expr_mentions_any(range_extent((Range){lower, upper}), search->sizes);
}

static Stmt *resolve_stmt(Stmt *stmt, void *context)
{
    Search *search = context;
    search->is_in_bounds = stmt->kind == STMT_FOR;
    search->is_of_taps = search->is_in_bounds && counts_taps(search, &stmt->loop);
    stmt = stmt_map_exprs(stmt, resolve, search);
    if (stmt->kind == STMT_IF) {
        Stmt *then = stmt->branch.then, *otherwise = stmt->branch.otherwise;
        Expr *condition = stmt->branch.condition;
        bool wanted = guess_outcome(condition, stmt_size(then) >= stmt_size(otherwise));
        condition = assume(search, condition, wanted);
        if (condition->kind == EXPR_INTEGER)
            return resolve_stmt(stmt_if(condition, then, otherwise), search);
        stmt->branch.condition = condition;
    }
    if (stmt->kind == STMT_FOR)
        list_add(search->inner_loops, &stmt->loop);
    Stmt *result = stmt_map_parts(stmt, resolve_stmt, search);
    if (stmt->kind == STMT_FOR)
        g_ptr_array_set_size(search->inner_loops, list_count(search->inner_loops) - 1);
    return result;
}

// A condition around the whole body is the same as tighter bounds.
static Stmt *tighten(Search *search, Stmt *body)
{
    while (body->kind == STMT_BLOCK && list_count(body->children) == 1)
        body = list_at(body->children, 0);
    if (body->kind != STMT_IF || !stmt_is_empty(body->branch.otherwise))
        return body;
    Expr *rest = expr_bool(true);
    FOR_EACH (Expr, part, condition_parts(body->branch.condition)) {
        bool is_bound = part->kind == EXPR_BINARY && operator_is_comparison(part->op) &&
                        part->operands[0]->type == type_index &&
                        expr_mentions(part, search->counter) && assume_ordering(search, part);
        if (!is_bound)
            rest = expr_and(rest, part);
    }
    return expr_is_integer(rest, 1) ? tighten(search, body->branch.then)
                                    : stmt_if(rest, body->branch.then, NULL);
}

// A thread's part of the last axis hides that axis's own bounds.
static List *size_variables(const Kernel *kernel)
{
    const Axis *axis = list_count(kernel->axes) > 0 ? list_last(kernel->axes) : NULL;
    return axis ? expr_uses(range_extent((Range){axis->lower, axis->upper})).variables_read : NULL;
}

bool loop_find_interior(const Kernel *kernel, const Loop *loop, Interior *interior)
{
    Search search = {.counter = loop->counter,
                     .range = {loop->lower, loop->upper},
                     .locals = changing_variables(loop->body),
                     .sizes = size_variables(kernel),
                     .inner_loops = list_new()};
    Stmt *body = tighten(&search, loop->body);
    bool is_tightened = search.has_narrowed;
    search.has_narrowed = false;
    body = resolve_stmt(body, &search);
    *interior = (Interior){search.range, body, search.has_narrowed};
    return is_tightened || search.has_narrowed;
}
